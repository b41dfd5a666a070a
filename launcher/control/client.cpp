#include "control/client.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "base/text.hpp"
#include "control/peer.hpp"
#include "run/signals.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::control {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

time_t start_time_of(const std::string& process) {
  constexpr size_t kFieldAfterName = 19;
  const std::string line = read_small_file(process + "/stat").value_or("");
  const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), " ");
  const auto ticks = fields.size() > kFieldAfterName ? parse_number(fields[kFieldAfterName], INT64_MAX) : std::nullopt;
  timespec up{};
  clock_gettime(CLOCK_BOOTTIME, &up);
  return time(nullptr) - up.tv_sec + static_cast<time_t>(ticks.value_or(0)) / sysconf(_SC_CLK_TCK);
}

// Only who may control it can read the link.
std::optional<Listed> describe_from_outside(const Client& client, Listed::State state) {
  const std::string process = text_of("/proc/{}", client.pid());
  Listed listed{{client.address().name, client.pid(), link_target_at(AT_FDCWD, process + "/cwd")}, {}, state};
  if (listed.directory.empty() || filters_in(read_small_file(process + "/status").value_or("")) < own_filters())
    return std::nullopt;
  listed.projects = {listed.directory};
  if (listed.directory == "/") listed.projects.clear();
  listed.command = words_in(read_small_file(process + "/cmdline").value_or(""));
  listed.started = start_time_of(process);
  return listed;
}

std::optional<Listed> describe(Client& client) {
  constexpr int kPatience = 1000;
  // Waking it would make its shell say that it has stopped again.
  if (client.is_stopped()) return describe_from_outside(client, Listed::State::stopped);
  try {
    client.send({Request::Verb::describe}, -1, kPatience);
    if (const auto answer = client.next(kPatience); answer && !answer->words.empty()) {
      Listed listed{Description::parse(std::span(answer->words).subspan(1))};
      listed.name = client.address().name;
      listed.pid = client.pid();
      return listed;
    }
  } catch (const Error&) {  // it is stuck, of an unknown release, or not this process's business
  }
  return describe_from_outside(client, Listed::State::silent);
}

std::string names_of(const std::vector<Listed>& sandboxes) {
  std::vector<std::string> names;
  std::ranges::transform(sandboxes, std::back_inserter(names), &Listed::name);
  return some_of(names, 10);
}

}  // namespace

Client::Client(Address address, Fd socket, pid_t pid)
    : address_(std::move(address)),
      socket_(std::move(socket)),
      pid_(pid),
      pidfd_(kernel::call(SYS_pidfd_open, pid, 0)) {
  address_.owner = pid;
}

std::optional<Client> Client::connect(const Address& address) {
  pid_t pid = 0;
  Fd socket = connect_to(address, pid);
  return socket.valid() ? std::optional(Client(address, std::move(socket), pid)) : std::nullopt;
}

Client::~Client() {
  constexpr int kMostPauses = 100;
  if (!has_knocked_ || !socket_.valid()) return;
  socket_ = {};
  pollfd ended{pidfd_.get(), POLLIN, 0};
  for (int pauses = 0; pauses < kMostPauses && !is_stopped() && poll(&ended, 1, 2) == 0;) ++pauses;
}

std::string Client::status() const { return read_small_file(text_of("/proc/{}/status", pid_)).value_or(""); }

bool Client::is_stopped() const { return status().find("\nState:\tT") != std::string::npos; }

bool Client::is_confined() const { return filters_in(status()) > own_filters(); }

void Client::send(const Request& request, int descriptor, int patience) {
  const auto greeting = next(patience);
  if (!greeting) fail("the sandbox {} does not answer; its supervisor is process {}", address_.name, pid_);
  if (greeting->words.empty()) fail("the sandbox {} has ended", address_.name);
  if (greeting->word(0) != kGreeting) fail("process {} listens as the sandbox {}, but is none", pid_, address_.name);
  if (greeting->word(1) != std::to_string(kProtocolVersion)) {
    fail(
        "the sandbox {} was started by sbx {}, which this release, {}, cannot talk to; use that release's command, or "
        "start the sandbox again",
        address_.name, in_quotes(greeting->word(2)), SBX_VERSION);
  }
  const Fd proof = obtain_proof(pid_, greeting->word(3));
  if (!proof.valid()) {
    fail(
        "cannot control the sandbox {} from here, as this process may not inspect its supervisor ({}); no sandbox can "
        "control one",
        address_.name, error_text(proof.error()));
  }
  Words words = request.words();
  words.insert(words.begin(), greeting->word(4));
  const int descriptors[] = {proof.get(), descriptor};
  require(check(send_packet(socket_.get(), words, std::span(descriptors).first(descriptor >= 0 ? 2 : 1)),
                "reach the sandbox", address_.name.c_str()));
}

std::optional<Packet> Client::next(int patience) {
  constexpr int kPause = 20;
  const auto deadline = Clock::now() + milliseconds(patience);
  for (;;) {
    std::optional<Packet> packet = await_packet(socket_.get(), patience < 0 ? -1 : std::min(patience, kPause));
    if (packet && packet->word(0) == reply::kError) fail("{}", packet->word(1));
    if (packet || (patience >= 0 && Clock::now() >= deadline)) return packet;
    if (is_stopped() && run::knock(pidfd_.get()) == 0) has_knocked_ = true;
  }
}

std::optional<Packet> Client::ask(const Request& request, const std::function<void(const Packet&)>& take) {
  send(request);
  // A stream is paused along with its supervisor, and must not keep waking it.
  const int patience = request.is_marked ? -1 : 1000;
  for (;;) {
    std::optional<Packet> packet = next(patience);
    if (packet && packet->words.empty()) return std::nullopt;
    if (packet && packet->word(0) == reply::kDone) return packet;
    if (packet && take) take(*packet);
  }
}

void Client::wait_for_end() const {
  pollfd ended{pidfd_.get(), POLLIN, 0};
  while (pidfd_.valid() && poll(&ended, 1, 100) <= 0) {
    if (is_stopped()) run::knock(pidfd_.get());
  }
}

std::vector<Listed> list_sandboxes() {
  std::vector<Listed> sandboxes;
  for (const Address& address : listed_addresses()) {
    std::optional<Client> client = Client::connect(address);
    std::optional<Listed> listed = client ? describe(*client) : std::nullopt;
    if (!listed) continue;
    listed->address = client->address();
    listed->is_confined = client->is_confined();
    sandboxes.push_back(std::move(*listed));
  }
  std::ranges::stable_sort(sandboxes, {}, [](const Listed& listed) { return std::pair(listed.started, listed.pid); });
  return sandboxes;
}

Client find_sandbox(std::optional<std::string_view> name) {
  if (name) require_valid_name(*name);
  if (auto usual = name ? Client::connect(usual_address(std::string(*name))) : std::nullopt) return std::move(*usual);
  const std::vector<Listed> all = list_sandboxes();
  const auto those = [&](auto matches) {
    std::vector<Listed> found;
    std::ranges::copy_if(all, std::back_inserter(found), matches);
    return found;
  };
  const std::string here = name ? "" : working_directory();
  std::vector<Listed> found =
      those([&](const Listed& one) { return name ? one.name == *name : !one.is_confined && one.is_of(here); });
  if (name && found.empty()) found = those([&](const Listed& one) { return !one.is_confined && one.box == *name; });
  if (found.size() > 1) fail("several sandboxes could be meant: {}; choose one with -s NAME", names_of(found));
  if (auto client = found.empty() ? std::nullopt : Client::connect(found[0].address)) return std::move(*client);
  const std::string which = name ? text_of("named {}", *name) : "of this project";
  if (!all.empty()) fail("no sandbox {} runs; choose one of these with -s NAME: {}", which, names_of(all));
  fail("no sandbox {} runs{}; one that is started with --name can always be found", which,
       own_filters() > 0 ? " that this confined process may control" : "");
}

}  // namespace sbx::control
