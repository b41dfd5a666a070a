#include "host/accounts.hpp"

#include "base/text.hpp"
#include "host/helper.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

constexpr size_t kIdField = 2;
constexpr size_t kGroupField = 3;

std::optional<uint32_t> parse_id(std::string_view digits) {
  const auto id = parse_number(digits, UINT32_MAX - 1);  // to the kernel, -1 means "no change"
  return id ? std::optional(static_cast<uint32_t>(*id)) : std::nullopt;
}

std::vector<std::string> find_in(std::string_view database, const std::string& key) {
  for (const std::string_view line : split(database, "\n")) {
    const auto fields = split(line, ":", true);
    if (fields.size() > kGroupField && fields[parse_id(key) ? kIdField : 0] == key && parse_id(fields[kIdField])) {
      return {fields.begin(), fields.end()};
    }
  }
  return {};
}

// A static program cannot load the name service's modules, so getent asks them.
std::vector<std::string> ask_getent(const std::string& database, const std::string& key) {
  return find_in(run_helper({"/usr/bin/getent", database, "--", key}).output, key);
}

std::vector<std::string> look_up(const std::string& database, const std::string& key) {
  auto fields = find_in(read_small_file("/etc/" + database).value_or(""), key);
  return fields.empty() ? ask_getent(database, key) : fields;
}

}  // namespace

bool lists_id(std::string_view database, uint32_t id) { return !find_in(database, std::to_string(id)).empty(); }

std::string ask_name_service(const std::string& database, uint32_t id) {
  std::vector<std::string> fields = ask_getent(database, std::to_string(id));
  if (fields.empty()) return "";
  fields[1] = "x";
  return join(fields, ":") + '\n';
}

Account find_user(const std::string& name_or_number) {
  const auto fields = look_up("passwd", name_or_number);
  if (!fields.empty() && parse_id(fields[kGroupField]))
    return {*parse_id(fields[kIdField]), *parse_id(fields[kGroupField])};
  if (const auto id = parse_id(name_or_number)) return {*id, *id};
  fail("there is no user {}", in_quotes(name_or_number));
}

gid_t find_group(const std::string& name_or_number) {
  if (const auto id = parse_id(name_or_number)) return *id;
  const auto fields = look_up("group", name_or_number);
  if (fields.empty()) fail("there is no group {}", in_quotes(name_or_number));
  return *parse_id(fields[kIdField]);
}

}  // namespace sbx
