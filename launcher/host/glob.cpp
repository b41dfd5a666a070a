#include "host/glob.hpp"

#include <cerrno>
#include <span>

#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

using Names = std::span<const std::string_view>;

class Expansion {
 public:
  Expansion(const Machine& machine, bool is_strict) : machine_(machine), is_strict_(is_strict) {}

  void walk(const std::string& path, Names rest) {
    if (rest.empty()) return found_.push_back(path);
    if (rest[0].find('*') == std::string_view::npos) return step_to(path, rest);
    const auto entries = machine_.list_entries(path);
    if (!entries) return note_failure(path);
    walk_entries(path, *entries, rest);
  }

  std::vector<std::string> found() && { return std::move(found_); }

 private:
  bool admits(mode_t type) const { return !is_strict_ || !S_ISLNK(type); }

  void note_failure(const std::string& directory) {
    if (!is_strict_ && errno != ENOENT && errno != ENOTDIR && errno != ELOOP) found_.push_back(directory);
  }

  void step_to(const std::string& directory, Names rest) {
    const std::string path = join_path(directory, rest[0]);
    const auto status = machine_.link_status_of(path);
    if (!status) return note_failure(directory);
    if (admits(status->st_mode)) walk(path, rest.subspan(1));
  }

  void walk_entries(const std::string& directory, const std::vector<DirectoryEntry>& entries, Names rest) {
    // At the end, ** is *: what it would match further down lies within those matches.
    const bool any_depth = rest[0] == "**" && rest.size() > 1;
    if (any_depth) walk_entries(directory, entries, rest.subspan(1));
    for (const auto& [name, type] : entries) {
      if (matches_entry(rest[0], name) && admits(type) && (!any_depth || S_ISDIR(type)))
        walk(join_path(directory, name), rest.subspan(any_depth ? 0 : 1));
    }
  }

  const Machine& machine_;
  const bool is_strict_;
  std::vector<std::string> found_;
};

std::vector<std::string> expand(Expansion expansion, const std::string& base, std::string_view pattern) {
  std::vector<std::string_view> names;
  for (const std::string_view name : split(pattern, "/")) {
    if (name != "." && (name != "**" || names.empty() || names.back() != "**")) names.push_back(name);
  }
  expansion.walk(base, names);
  return std::move(expansion).found();
}

}  // namespace

bool matches_entry(std::string_view pattern, std::string_view name) {
  return (!name.starts_with('.') || pattern.starts_with('.')) && matches(pattern, name);
}

std::vector<std::string> expand_pattern(const Machine& machine, const std::string& base, std::string_view pattern) {
  return expand({machine, false}, base, pattern);
}

std::vector<std::string> certain_matches(const Machine& machine, const std::string& base, std::string_view pattern) {
  return expand({machine, true}, base, pattern);
}

}  // namespace sbx
