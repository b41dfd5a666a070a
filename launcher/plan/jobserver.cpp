#include "plan/jobserver.hpp"

#include <climits>

#include "base/text.hpp"
#include "util/format.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

// The last one counts. After `--` come variables.
std::string_view address_in(std::string_view flags) {
  std::string_view address;
  for (std::string_view word : split(flags, " ")) {
    if (word == "--") break;
    if (take_prefix(word, "--jobserver-auth=") || take_prefix(word, "--jobserver-fds=")) address = word;
  }
  return address;
}

// Make closes them for a command without a +, and leaves the variable, so the numbers may be anything's by now.
std::vector<int> ends_of_one_pipe(std::string_view address, const Machine& machine) {
  std::vector<int> ends;
  std::set<std::string> pipes;
  for (const mode_t access : {mode_t{S_IRUSR}, mode_t{S_IWUSR}}) {
    const auto fd = static_cast<int>(parse_number(take_field(address, ","), INT_MAX).value_or(0));
    const std::string link = text_of("/proc/self/fd/{}", fd);
    const auto status = fd > 2 && machine.is_inherited(fd) ? machine.link_status_of(link) : std::nullopt;
    if (!status || (status->st_mode & (S_IRUSR | S_IWUSR)) != access) return {};
    ends.push_back(fd);
    pipes.insert(machine.read_link(link));
  }
  return pipes.size() == 1 && pipes.begin()->starts_with("pipe:") ? ends : std::vector<int>();
}

bool is_fifo_of_make(const std::string& path, const Machine& machine) {
  const auto status =
      path.starts_with('/') && base_name(path).starts_with("GMfifo") ? machine.link_status_of(path) : std::nullopt;
  return status && S_ISFIFO(status->st_mode) && status->st_uid == machine.own_account().uid;
}

}  // namespace

Jobserver find_jobserver(const Policy& policy, const Environment& environment, const Machine& machine) {
  if (policy.promises && !policy.promises->has(Promise::proc)) return {};
  std::string_view address = address_in(environment.get("MAKEFLAGS").value_or(""));
  if (address.empty()) address = address_in(environment.get("CARGO_MAKEFLAGS").value_or(""));
  if (!take_prefix(address, "fifo:")) return {ends_of_one_pipe(address, machine)};
  return is_fifo_of_make(std::string(address), machine) ? Jobserver{{}, std::string(address)} : Jobserver{};
}

}  // namespace sbx
