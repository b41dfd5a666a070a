#include "policy/path_text.hpp"

#include "base/text.hpp"
#include "util/error.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

bool starts_at_home(std::string_view text) { return text == "~" || text.starts_with("~/"); }

}  // namespace

std::optional<std::string> PathExpander::value_of(const std::string& name, bool optional) {
  if (name == "POLICY_DIR") {
    if (file_.empty()) fail("${{POLICY_DIR}} has no meaning here, as this policy is not a file");
    return std::string(parent_of(make_absolute(file_)));
  }
  if (!is_plain_word(name) || name.find_first_of("-.") != std::string::npos) {
    fail("{} is not the name of a variable", in_quotes(name));
  }
  auto value = name == "HOME" ? machine_.home_directory() : machine_.variable(name);
  if (!value && !optional) fail("the variable {} is not set; set it, or mark the rule with ?", name);
  return value;
}

std::optional<std::string> PathExpander::expand(std::string_view text, bool optional) {
  if (text.empty()) fail("a path is empty");
  std::string path;
  for (bool home = starts_at_home(text); !text.empty(); home = false) {
    if (take_prefix(text, "$${")) {
      path += "${";
    } else if (take_prefix(text, home ? "~" : "${")) {
      if (!home && text.find('}') == std::string_view::npos) fail("a ${{ has no closing }}");
      const auto value = value_of(std::string(home ? "HOME" : take_field(text, "}")), optional);
      if (!value) return std::nullopt;
      path += *value;
    } else {
      path += text.front();
      text.remove_prefix(1);
    }
  }
  return path;
}

std::string PathExpander::make_absolute(std::string_view path) {
  if (!path.starts_with('/') && working_directory_.empty()) working_directory_ = machine_.working_directory();
  return join_path(working_directory_, path);
}

std::optional<std::string> PathExpander::from_file(std::string_view text, bool optional) {
  const auto path = expand(text, optional);
  return path ? std::optional(make_absolute(*path)) : std::nullopt;
}

std::string PathExpander::beside_file(std::string_view text) {
  const std::string path = expand(text, false).value();
  return file_.empty() ? make_absolute(path) : join_path(parent_of(make_absolute(file_)), path);
}

std::string PathExpander::from_flag(std::string_view text) {
  if (text.empty()) fail("a path is empty");
  if (!starts_at_home(text) || machine_.link_status_of("~")) return make_absolute(text);
  return make_absolute(value_of("HOME", false).value().append(text.substr(1)));
}

std::string escape_path(std::string_view path) { return replace_all(path, "${", "$${"); }

}  // namespace sbx
