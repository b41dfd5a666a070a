// The commands that apply and discard what kept overlays hold.
#include <algorithm>

#include "changes/conflicts.hpp"
#include "changes/discard.hpp"
#include "changes/folding.hpp"
#include "changes/inventory.hpp"
#include "changes/saving.hpp"
#include "changes/slot_notes.hpp"
#include "changes/stale_builds.hpp"
#include "cli/change_selection.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

using changes::Change;
using changes::Slot;
using changes::SlotChoice;

size_t count_files(const std::vector<Change>& changes) {
  size_t count = 0;
  for (size_t index = 0; index < changes.size(); ++index) count += is_evident(changes, index) ? 0U : 1U;
  return count;
}

// Whoever names nothing thinks of the project, and may not know that the home has an overlay too.
bool may_touch(const SlotChoice& choice, std::string_view verb, const Arguments& arguments, const PathNames& names) {
  if (!names.is_home(choice.slot.target) || !arguments.operands().empty() || arguments.has("--overlay")) return true;
  std::set<std::string> tops;
  for (const Change& change : choice.chosen.files) tops.insert("~/" + change.path.substr(0, change.path.find('/')));
  for (const auto& git : choice.chosen.repositories) tops.insert("~/" + git.path.substr(0, git.path.find('/')));
  if (verb == "discard") std::ranges::copy(changes::kept_beside(choice.slot), std::inserter(tops, tops.end()));
  if (tops.empty() || confirmed(text_of("also {} the changes in your home, to {}?", verb, some_of(tops)))) return true;
  print_note("the changes in your home stay pending");
  return false;
}

[[noreturn]] void fail_for_collision(const Slot& one, const Slot& other, const std::string& path,
                                     const PathNames& names) {
  const auto flag = [&](const Slot& slot) {
    if (one.box != other.box && !slot.box.empty()) return "-s " + slot.box;
    return one.target != other.target ? "--overlay " + shell_word(names.of(slot.target))
                                      : text_of("--slot {}", slot.number);
  };
  fail("two overlays have changed {}; apply or discard one of them first, with {} or {}", names.of(path), flag(one),
       flag(other));
}

void refuse_collisions(const std::vector<SlotChoice>& choices, const PathNames& names) {
  std::map<std::string, const Slot*, PathOrder> taken;  // files, and the directories that go
  std::map<std::string, const Slot*, PathOrder> touched;
  for (const SlotChoice& choice : choices.size() > 1 ? std::span(choices) : std::span<const SlotChoice>()) {
    std::vector<std::pair<std::string, bool>> own;
    for (const Change& change : choice.chosen.files) {
      const auto& [path, is_exclusive] = own.emplace_back(
          join_path(choice.slot.target, change.path), !change.is_directory() || change.kind == Change::Kind::deleted);
      if (const auto above = find_enclosing(taken, path); above != taken.end())
        fail_for_collision(*above->second, choice.slot, path, names);
      if (const auto beneath = touched.lower_bound(path);
          is_exclusive && beneath != touched.end() && is_within(beneath->first, path))
        fail_for_collision(*beneath->second, choice.slot, path, names);
    }
    for (const auto& [path, is_exclusive] : own) {
      touched.emplace(path, &choice.slot);
      if (is_exclusive) taken.emplace(path, &choice.slot);
    }
  }
}

void refuse_conflicts(const std::vector<SlotChoice>& choices, const changes::Records& interrupted,
                      const PathNames& names) {
  bool has_any = false;
  for (const SlotChoice& choice : choices) {
    for (const auto& [path, reason] : conflicts_of(choice.slot, choice.chosen.files, interrupted)) {
      print_error(text_of("{}: {}", names.of(path), reason));
      has_any = true;
    }
  }
  const auto has_repository = [](const SlotChoice& choice) { return !choice.chosen.repositories.empty(); };
  if (has_any && std::any_of(choices.begin(), choices.end(), has_repository))
    print_note(
        "if the sandbox has committed them, `sbx-launch changes apply .git` brings over just the commits, for you to "
        "merge");
  if (has_any)
    fail(
        "nothing was applied; discard those changes, or replace the originals with --force, which saves them for "
        "`sbx-launch undo`");
}

// Returns whether it said anything.
bool report(const SlotChoice& choice, const changes::Applied& applied, const PathNames& names) {
  const size_t files = count_files(choice.chosen.files);
  const size_t done = files - std::min(files, applied.kept.size());
  if (files > 0) {
    print_note(text_of("applied the changes to {} in {}{}", counted(done, "file"), names.place(choice.slot.target),
                       slot_remark(choice.slot)));
  }
  bool has_spoken = files > 0;
  for (const auto& [path, items, failure] : applied.repositories) {
    for (const git::Item& item : items) {
      const std::string line = lines_for(item, path == names.project() ? "." : names.of(path))[0];
      item.kind == git::Item::Kind::left_out ? print_warning(line) : print_note(line);
    }
    has_spoken = has_spoken || !items.empty() || failure;
    if (failure)
      print_error(
          text_of("the repository {} stays pending, until this works or you discard its .git: {}", path, *failure));
  }
  if (applied.rest) print_note(text_of("what was left out is in {}, until ten more steps are made", *applied.rest));
  for (const auto& [path, reason] : applied.kept)
    print_error(
        text_of("{}: conflict: the original {}, so it stays, and the change is still pending", names.of(path), reason));
  return has_spoken;
}

bool has_failed(const changes::Applied& applied) {
  return !applied.kept.empty() || std::any_of(applied.repositories.begin(), applied.repositories.end(),
                                              [](const auto& report) { return report.failure.has_value(); });
}

std::string summary_of(const SlotChoice& choice) {
  const size_t files = count_files(choice.chosen.files);
  const auto& repositories = choice.chosen.repositories;
  const bool has_git_work = std::any_of(repositories.begin(), repositories.end(), [&](const changes::GitPath& git) {
    return !review_repository(choice.slot, git).is_empty();
  });
  if (files == 0) return has_git_work ? "the git work" : "";
  return text_of("the changes to {}{}", counted(files, "file"), has_git_work ? " and the git work" : "");
}

}  // namespace

int changes_apply(const Arguments& arguments) {
  ChangeSelection selection(arguments, true);
  selection.pass_over_stranded();
  const PathNames& names = selection.names();
  changes::History history(changes::project_at(names.project(), changes::Area::history));
  const auto interrupted = interrupted_step(history);
  if (interrupted) clear_drafts(*interrupted, print_warning);
  std::vector<SlotChoice> choices;
  for (const Slot& slot : selection.slots()) {
    if (SlotChoice choice = selection.choice_in(slot); may_touch(choice, "apply", arguments, names))
      choices.push_back(std::move(choice));
  }
  refuse_collisions(choices, names);
  if (!arguments.has("--force"))
    refuse_conflicts(choices, interrupted ? interrupted->records : changes::Records(), names);
  std::set<std::string> built;
  for (const SlotChoice& choice : choices) {
    for (const std::string& path : built_since(choice.slot, choice.chosen.files)) built.insert(names.of(path));
  }
  const std::vector<changes::Applied> results = apply_changes(history, choices);
  bool has_spoken = false;
  for (size_t index = 0; index < results.size(); ++index) has_spoken |= report(choices[index], results[index], names);
  if (!has_spoken) print_note("there was nothing to apply");
  if (!built.empty())
    print_warning(
        text_of("the applied files keep their times, and are older than {}; a build may take that for up to date, so "
                "clean first",
                some_of(built)));
  const auto keeps_repository = [](const SlotChoice& choice) {
    // Tools keep repositories of their own in the home.
    const auto is_of_what_was_applied = [&](const std::string& path) {
      const std::string work_tree(parent_of('/' + path.substr(0, path.size() - 1)));
      return path.ends_with('/') && std::ranges::any_of(choice.chosen.files, [&](const changes::Change& change) {
               return is_within('/' + change.path, work_tree);
             });
    };
    return std::ranges::any_of(choice.others, is_of_what_was_applied);
  };
  if (std::any_of(choices.begin(), choices.end(), keeps_repository))
    print_note("any commits stay pending, until you apply the whole work tree or its .git");
  return std::any_of(results.begin(), results.end(), has_failed) ? kExitRefused : 0;
}

int changes_discard(const Arguments& arguments) {
  const ChangeSelection selection(arguments, true);
  if (selection.is_in_subdirectory() && arguments.operands().empty() && !confirmed("discard all its changes?"))
    return 1;
  for (const Slot& slot : selection.slots()) {
    SlotChoice choice{slot};
    std::string summary;
    try {
      if (!changes::is_fresh(slot)) summary = summary_of(choice = selection.choice_in(slot));
    } catch (const Error&) {  // the original is gone, or a file cannot be read
      choice.chosen.files = {{Change::Kind::changed, "..."}};
      summary = "the changes";
    }
    if (!may_touch(choice, "discard", arguments, selection.names())) continue;
    for (const std::string& path : selection.paths_in(slot))
      path.empty() ? discard_everything(slot) : discard_changes(slot, path);
    if (!summary.empty())
      print_note(text_of("discarded {} in {}{}", summary, selection.names().place(slot.target), slot_remark(slot)));
  }
  return 0;
}

}  // namespace sbx::cli
