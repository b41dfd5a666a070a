#include "cli/path_names.hpp"

#include "host/local.hpp"
#include "util/error.hpp"
#include "util/path.hpp"

namespace sbx::cli {

PathNames::PathNames(std::string project)
    : project_(std::move(project)), home_(resolve_path(home_directory().value_or("/")).path) {}

std::string PathNames::of(const std::string& path) const {
  std::string up;
  for (std::string_view above = here_; is_within(above, project_); above = parent_of(above), up += "../") {
    if (path == above) return up.empty() ? "." : up.substr(0, up.size() - 1);
    if (is_beneath(path, above)) return up.append(relative_to(path, above));
    if (above == "/") break;
  }
  return home_ != "/" && is_beneath(path, home_) ? text_of("~/{}", relative_to(path, home_)) : path;
}

std::string PathNames::place(const std::string& directory) const {
  return is_home(directory) ? text_of("your home ({})", directory) : directory;
}

std::string path_for_operand(const std::string& operand) {
  if (operand.empty()) fail("a path is empty");
  const std::string typed = absolute(operand);
  const bool ends_plainly = base_name(typed) != ".." && typed != home_directory();
  return ends_plainly ? join_path(resolve_path(parent_of(typed)).path, base_name(typed)) : resolve_path(typed).path;
}

}  // namespace sbx::cli
