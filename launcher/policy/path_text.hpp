// From a path as it was written to an absolute one, and back.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "host/machine.hpp"

namespace sbx {

class PathExpander {
 public:
  // `file` is the policy file as it was named; it is empty for a policy that has none.
  explicit PathExpander(const Machine& machine, std::string file = {}) : machine_(machine), file_(std::move(file)) {}

  // Expands ~, ${VAR} and sbx's own variables. A missing one is an error, unless `optional`: then there is no result.
  std::optional<std::string> from_file(std::string_view text, bool optional);

  // The same, except that a relative path starts at the policy file's directory.
  std::string beside_file(std::string_view text);

  // The shell has had its turn, so this is plain text, except for a ~ that the shell leaves alone, as in rw:~/x.
  std::string from_flag(std::string_view text);

  // The two halves of from_file().
  std::optional<std::string> expand(std::string_view text, bool optional);
  std::string make_absolute(std::string_view path);

  // A variable that moves a program's files leaves the earlier ones behind. So for a rule that protects, this is what
  // the text would mean with each ${VAR:-DEFAULT} unset, if that is another path. Expand the text first.
  std::optional<std::string> left_behind(std::string_view text);

 private:
  std::optional<std::string> value_of(std::string_view name, bool optional);
  std::optional<std::string> substitute(std::string_view braced, bool optional);
  std::string work_tree();
  const std::optional<std::string>& home();

  const Machine& machine_;
  std::string file_;
  bool prefers_defaults_ = false;
  bool has_passed_default_ = false;  // some variable was set that has a default
  // Each is asked for once, and only if needed.
  std::string working_directory_;
  std::optional<std::string> home_;
};

// How a policy file has to spell an absolute path for it to stay as it is.
std::string escape_path(std::string_view path);

// The same where a * would be a wildcard, with a pattern for the names beneath the path if there is one.
std::string pattern_text(std::string_view path, std::string_view pattern = {});

}  // namespace sbx
