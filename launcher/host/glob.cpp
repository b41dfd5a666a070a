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
  explicit Expansion(const Machine& machine) : machine_(machine) {}

  void walk(const std::string& path, Names rest) {
    if (rest.empty()) return found_.push_back(path);
    if (rest[0].find('*') == std::string_view::npos) return step_to(path, rest);
    const auto entries = machine_.list_entries(path);
    if (!entries) return note_failure(path);
    walk_entries(path, *entries, rest);
  }

  std::vector<std::string> found() && { return std::move(found_); }

 private:
  void note_failure(const std::string& directory) {
    if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) found_.push_back(directory);
  }

  void step_to(const std::string& directory, Names rest) {
    const std::string path = join_path(directory, rest[0]);
    machine_.link_status_of(path) ? walk(path, rest.subspan(1)) : note_failure(directory);
  }

  void walk_entries(const std::string& directory, const std::vector<DirectoryEntry>& entries, Names rest) {
    // At the end, ** is *: what it would match further down lies within those matches.
    const bool any_depth = rest[0] == "**" && rest.size() > 1;
    if (any_depth) walk_entries(directory, entries, rest.subspan(1));
    for (const auto& [name, type] : entries) {
      if (matches_entry(rest[0], name) && (!any_depth || S_ISDIR(type)))
        walk(join_path(directory, name), rest.subspan(any_depth ? 0 : 1));
    }
  }

  const Machine& machine_;
  std::vector<std::string> found_;
};

}  // namespace

bool matches_entry(std::string_view pattern, std::string_view name) {
  return (!name.starts_with('.') || pattern.starts_with('.')) && matches(pattern, name);
}

std::vector<std::string> expand_pattern(const Machine& machine, const std::string& base, std::string_view pattern) {
  std::vector<std::string_view> names;
  for (const std::string_view name : split(pattern, "/")) {
    if (name != "." && (name != "**" || names.empty() || names.back() != "**")) names.push_back(name);
  }
  Expansion expansion(machine);
  expansion.walk(base, names);
  return std::move(expansion).found();
}

}  // namespace sbx
