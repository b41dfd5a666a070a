#include "policy/path_text.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "util/error.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

bool starts_at_home(std::string_view text) { return text == "~" || text.starts_with("~/"); }

// As Claude Code names a project's directory: a dash for each UTF-16 unit that is no ASCII letter or digit.
std::string slug_of(std::string_view path) {
  constexpr size_t kSurrogatePair = 4;
  std::string slug;
  while (!path.empty()) {
    const size_t length = std::max<size_t>(utf8_length(path), 1);
    const bool is_kept = length == 1 && std::isalnum(static_cast<unsigned char>(path[0])) != 0;
    slug.append(length == kSurrogatePair ? 2 : 1, is_kept ? path[0] : '-');
    path.remove_prefix(length);
  }
  return slug;
}

}  // namespace

const std::optional<std::string>& PathExpander::home() {
  if (!home_) home_ = machine_.home_directory();
  return home_;
}

// Outside a repository, the working directory.
std::string PathExpander::work_tree() {
  std::string here = make_absolute(".");
  for (std::string_view path = here; !is_within(home().value_or("/"), path); path = parent_of(path)) {
    if (machine_.link_status_of(join_path(path, ".git"))) return std::string(path);
  }
  return here;
}

std::optional<std::string> PathExpander::substitute(std::string_view braced, bool optional) {
  const size_t mark = braced.find(":-");
  const bool has_default = mark != std::string_view::npos;
  auto value = value_of(braced.substr(0, mark), optional || has_default);
  if (!has_default) return value;
  has_passed_default_ = has_passed_default_ || value;
  return value && !prefers_defaults_ ? value : expand(braced.substr(mark + 2), optional);
}

std::optional<std::string> PathExpander::left_behind(std::string_view text) {
  if (!has_passed_default_ || text.find(":-") == std::string_view::npos) return std::nullopt;
  const auto chosen = from_file(text, true);
  prefers_defaults_ = true;
  auto usual = from_file(text, true);
  prefers_defaults_ = false;
  return usual != chosen ? usual : std::nullopt;
}

std::optional<std::string> PathExpander::value_of(std::string_view name, bool optional) {
  if (name == "HOME" && home()) return home();
  if (name == "POLICY_DIR") {
    if (file_.empty()) fail("${{POLICY_DIR}} has no meaning here, as this policy is not a file");
    return std::string(parent_of(make_absolute(file_)));
  }
  if (name == "CWD_SLUG") return slug_of(make_absolute("."));
  if (name == "WORK_TREE_SLUG") return slug_of(work_tree());
  if (!is_plain_word(name) || name.find_first_of("-.") != std::string::npos) {
    fail("{} is not the name of a variable", in_quotes(name));
  }
  auto value = name == "HOME" ? std::nullopt : machine_.variable(std::string(name));
  if (!value && !optional) fail("the variable {} is not set; set it, or mark the rule with ?", name);
  return value;
}

std::optional<std::string> PathExpander::expand(std::string_view text, bool optional) {
  if (text.empty()) fail("a path is empty");
  std::string path;
  for (bool tilde = starts_at_home(text); !text.empty(); tilde = false) {
    if (take_prefix(text, "$${")) {
      path += "${";
    } else if (take_prefix(text, tilde ? "~" : "${")) {
      if (!tilde && text.find('}') == std::string_view::npos) fail("a ${{ has no closing }}");
      const auto value = tilde ? value_of("HOME", optional) : substitute(take_field(text, "}"), optional);
      if (!value) return std::nullopt;
      path.reserve(path.size() + value->size() + text.size());
      path += *value;
    } else {
      const std::string_view plain = text.substr(0, text.find('$', 1));
      path += plain;
      text.remove_prefix(plain.size());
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

std::string pattern_text(std::string_view path, std::string_view pattern) {
  std::string text = replace_all(escape_path(path), "*", "\\*");
  return pattern.empty() ? text : text.append(text.ends_with('/') ? "" : "/").append(pattern);
}

}  // namespace sbx
