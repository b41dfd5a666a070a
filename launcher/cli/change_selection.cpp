#include "cli/change_selection.hpp"

#include <algorithm>

#include "cli/output.hpp"
#include "host/local.hpp"
#include "util/error.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::cli {

using changes::Change;
using changes::Slot;

namespace {

void point_to_projects_beneath(const PathNames& names) {
  std::set<std::string> projects;
  for (const Slot& slot : changes::slots_with_content()) {
    if (is_beneath(slot.project, names.project()) && !names.is_home(slot.target) && changes::is_project_in_place(slot))
      projects.insert(names.of(slot.project));
  }
  if (!projects.empty())
    print_warning(text_of("launches in {} have overlays of their own; run this there to see those", some_of(projects)));
}

}  // namespace

ChangeSelection::ChangeSelection(const Arguments& arguments, bool locks)
    : slots_(changes::slots_around(working_directory())),
      names_(slots_.empty() ? working_directory() : slots_.front().project) {
  if (slots_.empty()) {
    const changes::Project here = changes::project_at(names_.here());
    if (!changes::slots_of_predecessors(here).empty()) print_warning(changes::warning_of_predecessors(here));
  }
  if (!locks || slots_.empty()) point_to_projects_beneath(names_);
  narrow(arguments);
  if (locks && is_in_subdirectory()) print_note("the project is " + names_.project());
  for (const std::string& operand : arguments.operands()) add_path(operand);
  std::erase_if(slots_, [&](const Slot& slot) { return paths_in(slot).empty(); });
  for (const Slot& slot : locks ? slots_ : std::vector<Slot>()) {
    if (locks_.emplace_back(changes::lock_slot(slot)).valid()) continue;
    fail("the overlay of {} in slot {} is in use; wait for that sandbox to end", slot.target, slot.number);
  }
}

void ChangeSelection::narrow(const Arguments& arguments) {
  const auto keep = [&](std::string_view flag, std::string_view how, const auto& is_meant) {
    const auto value = arguments.value(flag);
    if (!value) return;
    std::erase_if(slots_, [&](const Slot& slot) { return !is_meant(slot, std::string(*value)); });
    if (slots_.empty()) fail("this directory has no overlay {} {}", how, in_quotes(*value));
  };
  keep("-s", "of the box", [](const Slot& slot, const std::string& name) { return slot.box == name; });
  keep("--overlay", "of",
       [](const Slot& slot, const std::string& path) { return slot.target == resolve_path(absolute(path)).path; });
  keep("--slot", "in slot",
       [](const Slot& slot, const std::string& text) { return std::to_string(slot.number) == text; });
}

void ChangeSelection::pass_over_stranded() {
  std::erase_if(slots_, [&](const Slot& slot) {
    if (slot.has_original()) return false;
    if (list_directory(slot.upper()).value_or(std::vector<std::string>(1)).empty()) return true;
    print_warning(
        text_of("{0} is gone or was replaced, so its changes are left out; bring it back to see them, or run "
                "`sbx-launch changes discard {0}`",
                shell_word(names_.of(slot.target))));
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

changes::SlotChoice ChangeSelection::choice_in(const Slot& slot) const {
  const std::vector<std::string> wanted = paths_in(slot);
  const auto is_wanted = [&](const std::string& path, bool also_on_the_way) {
    return std::any_of(wanted.begin(), wanted.end(), [&](const std::string& named) {
      return named.empty() || is_within(path, named) || (also_on_the_way && is_beneath(named, path));
    });
  };
  changes::SlotChoice choice{slot, changes::differences_in(slot)};
  std::erase_if(choice.chosen.files, [&](const Change& change) {
    if (is_wanted(change.path, change.is_directory() == (change.kind == Change::Kind::added))) return false;
    choice.others.insert(change.path);
    return true;
  });
  std::erase_if(choice.chosen.repositories, [&](const changes::GitPath& git) {
    if (is_wanted(git.outermost, false)) return false;
    choice.others.insert(git.outermost + '/');
    return true;
  });
  for (changes::GitPath& git : choice.chosen.repositories) {
    git.comes_with_files = std::none_of(choice.others.begin(), choice.others.end(), [&](const std::string& path) {
      return !path.ends_with('/') && is_within('/' + path, parent_of('/' + git.outermost));
    });
  }
  return choice;
}

void ChangeSelection::add_path(const std::string& operand) {
  const std::string& path = paths_.emplace_back(path_for_operand(operand));
  const auto concerns = [&](const Slot& slot) { return is_within(path, slot.target) || is_within(slot.target, path); };
  if (std::none_of(slots_.begin(), slots_.end(), concerns)) fail("{} is in no kept overlay of this directory", operand);
  const auto is_in = [&](const Slot& slot) {
    return is_beneath(path, slot.target) && link_status_of(join_path(slot.upper(), relative_to(path, slot.target)));
  };
  if (!link_status_of(path) && std::none_of(slots_.begin(), slots_.end(), is_in))
    print_warning(text_of("there is no {}, here or in an overlay", operand));
  if (path.find("/.git/") != std::string::npos) fail("{}: a repository's changes go together; name its .git", operand);
}

std::string slot_remark(const Slot& slot) {
  if (slot.box.empty()) return slot.number == 1 ? "" : text_of("  (slot {})", slot.number);
  return text_of("  (box {}{})", slot.box, slot.number == 1 ? "" : text_of(", slot {}", slot.number));
}

std::vector<std::string> lines_for(const git::Item& item, const std::string& repository) {
  constexpr size_t kShortId = 10;
  std::vector<std::string> lines{
      text_of("{:<8} {}{}", name_of(item.kind), item.text, repository == "." ? "" : text_of("  (in {})", repository))};
  for (const auto& [id, subject] : item.commits.newest)
    lines.push_back(text_of("commit   {} {}", id.substr(0, kShortId), subject));
  if (item.commits.count > item.commits.newest.size())
    lines.push_back(text_of("commit   and {} more", item.commits.count - item.commits.newest.size()));
  return lines;
}

}  // namespace sbx::cli
