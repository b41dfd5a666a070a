#include "cli/change_selection.hpp"

#include <algorithm>

#include "cli/output.hpp"
#include "host/local.hpp"
#include "host/resolver.hpp"
#include "util/environment.hpp"
#include "util/error.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::cli {

using changes::Change;
using changes::Slot;

ChangeSelection::ChangeSelection(const Arguments& arguments, bool locks) {
  find_project();
  if (const auto number = arguments.value("--slot")) {
    std::erase_if(slots_, [&](const Slot& slot) { return std::to_string(slot.number) != *number; });
    if (slots_.empty()) fail("this directory has no overlay in slot {}", in_quotes(*number));
  }
  if (locks && is_in_subdirectory()) print_note("the project is " + project_);
  for (const std::string& operand : arguments.operands()) add_path(operand);
  for (const Slot& slot : locks ? slots_ : std::vector<Slot>()) {
    if (paths_in(slot).empty() || locks_.emplace_back(changes::lock_slot(slot)).valid()) continue;
    fail("the overlay of {} in slot {} is in use; wait for that sandbox to end", slot.target, slot.number);
  }
}

void ChangeSelection::find_project() {
  slots_ = changes::slots_around(here_);
  if (!slots_.empty()) {
    project_ = slots_.front().project;
    return;
  }
  const changes::Project here = changes::project_at(here_);
  if (!changes::slots_of_predecessors(here).empty()) print_warning(changes::warning_of_predecessors(here));
}

void ChangeSelection::pass_over_stranded() {
  std::erase_if(slots_, [&](const Slot& slot) {
    if (slot.has_original()) return false;
    if (paths_in(slot).empty() || list_directory(slot.upper()).value_or(std::vector<std::string>(1)).empty())
      return true;
    print_warning(
        text_of("{0} is gone or was replaced, so its changes are left out; bring it back to see them, or run "
                "`sbx-launch changes discard {0}`",
                shell_word(name_of(slot.target))));
    return true;
  });
}

std::vector<std::string> ChangeSelection::paths_in(const Slot& slot) const {
  std::vector<std::string> inside;
  for (const std::string& path : paths_) {
    if (is_within(slot.target, path)) return {""};
    if (is_beneath(path, slot.target)) inside.emplace_back(relative_to(path, slot.target));
  }
  return paths_.empty() ? std::vector<std::string>{""} : inside;
}

std::vector<Change> ChangeSelection::changes_in(const Slot& slot) const {
  const std::vector<std::string> wanted = paths_in(slot);
  std::vector<Change> changes = wanted.empty() ? std::vector<Change>() : changes::changes_in(slot);
  std::erase_if(changes, [&](const Change& change) {
    return std::none_of(wanted.begin(), wanted.end(), [&](const std::string& path) {
      const bool leads_there =
          change.is_directory() == (change.kind == Change::Kind::added) && is_beneath('/' + path, '/' + change.path);
      return is_within('/' + change.path, '/' + path) || leads_there;
    });
  });
  return changes;
}

std::string ChangeSelection::name_from(const std::string& directory, const std::string& path) const {
  std::string up;
  for (std::string_view above = directory; is_within(above, project_); above = parent_of(above), up += "../") {
    if (is_beneath(path, above)) return up.append(relative_to(path, above));
    if (above == "/") break;
  }
  const std::string home = resolve_path(home_directory().value_or("/")).path;
  return home != "/" && is_beneath(path, home) ? text_of("~/{}", relative_to(path, home)) : path;
}

// The last name may be a symlink that the sandbox changed.
void ChangeSelection::add_path(const std::string& operand) {
  const std::string typed = absolute(operand);
  const bool ends_plainly = base_name(typed) != ".." && typed != home_directory();
  paths_.push_back(ends_plainly ? join_path(resolve_path(parent_of(typed)).path, base_name(typed))
                                : resolve_path(typed).path);
  const auto concerns = [&](const Slot& slot) {
    return is_within(paths_.back(), slot.target) || is_within(slot.target, paths_.back());
  };
  if (std::none_of(slots_.begin(), slots_.end(), concerns)) fail("{} is in no kept overlay of this directory", operand);
}

}  // namespace sbx::cli
