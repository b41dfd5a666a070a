// The commands that record a project and return it to an earlier state.
#include "changes/undo.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "changes/snapshot.hpp"
#include "changes/snapshots.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/patch_printer.hpp"
#include "git/layout.hpp"
#include "host/local.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

using changes::History;
using changes::Step;

std::string title_of(const Step& step) { return text_of("{} {}", name_of(step.kind), step.id); }

// For "as it was ...".
std::string moment_of(const Step& step) {
  return text_of("{} {}, {} ago", step.kind == Step::Kind::snapshot ? "at" : "before", title_of(step),
                 age_text(step.time));
}

void list_steps(const History& history) {
  print_line("  ID       AGE     FILES  STEP");
  for (auto id = history.ids().rbegin(); id != history.ids().rend(); ++id) {
    const Step step = history.read_heading(*id);
    std::string what(name_of(step.kind));
    if (!step.command.empty()) what += " before " + step.command;
    if (step.kind == Step::Kind::undo) what += text_of(" to {}", step.other);
    print_line(text_of("{:>4}  {:>8}  {:>8}  {}{}", *id, age_text(step.time), step.files, what,
                       history.is_unfinished(*id) ? " (interrupted)" : ""));
  }
}

unsigned chosen_step(const Arguments& arguments, const History& history, const changes::Paths& paths) {
  const auto word = arguments.value("--to");
  const auto id = word ? parse_number(*word, UINT32_MAX) : std::optional<uint64_t>(step_to_undo(history, paths));
  if (id && std::find(history.ids().begin(), history.ids().end(), *id) != history.ids().end())
    return static_cast<unsigned>(*id);
  if (word) fail("there is no step {}; `sbx-launch undo --list` shows those that are kept", in_quotes(*word));
  fail("no step that is kept has to do with those paths; see `sbx-launch undo --list`");
}

std::vector<std::string> named(const changes::Paths& paths, const PathNames& names) {
  std::vector<std::string> typed;
  typed.reserve(paths.size());
  for (const std::string& path : paths) typed.push_back(names.of(path));
  return typed;
}

void name_what_stays(const changes::UndoPlan& plan, const PathNames& names) {
  changes::Paths there;
  changes::Paths gone;
  for (const std::string& path : plan.not_recorded) {
    if (!link_status_of(path))
      gone.push_back(path);
    else if (base_name(path) != ".git")
      there.push_back(path);
  }
  if (!there.empty()) print_note("not in the snapshot, and left as it is: " + some_of(named(there, names)));
  if (!gone.empty()) print_warning("not in the snapshot, and gone: " + some_of(named(gone, names)));
  if (!plan.repositories.empty())
    print_warning("a repository is never touched, so this new one stays; git will obey its settings and hooks: " +
                  some_of(named(plan.repositories, names)));
  if (!plan.closed.empty()) print_warning("cannot look into " + some_of(named(plan.closed, names)));
}

// From then to now, as that is what the run did.
void show(const changes::UndoPlan& plan, const changes::Paths& paths, const PathNames& names, bool is_summary) {
  PatchPrinter printer(names, paths, is_summary, true);
  for (const changes::Batch& batch : plan.batches) printer.print(batch);
  printer.finish();
  name_what_stays(plan, names);
}

// A directory that was only to go may well stay, for the files that the user has put in it.
bool is_needed(const std::string& path, const changes::UndoPlan& plan) {
  const changes::Batch& batch = plan.batches[is_within(path, plan.batches[0].root) ? 0 : 1];
  return std::any_of(batch.changes.begin(), batch.changes.end(), [&](const changes::Change& change) {
    return change.path == relative_to(path, batch.root) &&
           !(change.kind == changes::Change::Kind::deleted && change.is_directory());
  });
}

int report(const changes::Undone& undone, const Step& step, bool is_partial, const PathNames& names) {
  for (const changes::Batch& batch : undone.plan.batches) {
    std::set<std::string> restored;
    std::set<std::string> removed;
    for (const changes::Line& line : plain_lines(batch))
      (line.kind == changes::Change::Kind::deleted ? removed : restored).insert(line.path);
    for (const changes::Conflict& conflict : undone.kept) {
      restored.erase(conflict.path);
      removed.erase(conflict.path);
    }
    std::erase_if(removed, [&](const std::string& path) { return restored.contains(path); });
    if (batch.changes.empty()) continue;
    const bool is_project = batch.root == names.project();
    print_note(text_of("restored {} and removed {} {}", counted(restored.size(), "file"), removed.size(),
                       is_project ? "in " + batch.root : "outside the project"));
  }
  if (undone.saved_as) {
    print_note(text_of("that is how it was {}; what was replaced is saved as step {}, which another undo brings back",
                       moment_of(step), *undone.saved_as));
  } else {
    print_note(
        text_of("no file differs from how it was {}; `sbx-launch undo --list` shows the other steps", moment_of(step)));
  }
  if (undone.saved_as && is_partial) print_note(text_of("for the other files, use `sbx-launch undo --to {}`", step.id));
  if (!undone.plan.edited.empty())
    print_warning("this also took back later edits to " + some_of(named(undone.plan.edited, names)));
  if (step.kind == Step::Kind::apply && git::work_tree_around(names.project()))
    print_note("undo never touches a repository, so any commits stay");
  name_what_stays(undone.plan, names);
  for (const auto& [path, reason] : undone.kept) {
    const std::string message = text_of("{}: it {}, so it stays", names.of(path), reason);
    is_needed(path, undone.plan) ? print_error(message) : print_warning(message);
  }
  const auto matters = [&](const changes::Conflict& conflict) { return is_needed(conflict.path, undone.plan); };
  return std::any_of(undone.kept.begin(), undone.kept.end(), matters) ? kExitRefused : 0;
}

// A run may have removed the project's very directory. The new one does not inherit the history, but can ask for it.
changes::Project find_project(const Arguments& arguments) {
  const std::string here = working_directory();
  if (auto project = History::find_around(here)) return std::move(*project);
  auto earlier = History::find_earlier(here);
  if (!earlier) fail("there is nothing to undo here; --snapshot records a project before a launch");
  if (!arguments.has("--list") && !arguments.has("--to")) {
    fail(
        "{} is a new directory, with nothing to undo; to fill it from the history of the one before it, see "
        "`sbx-launch undo --list` and use --to ID",
        here);
  }
  print_note(text_of("this is the history of an earlier directory at {}", here));
  return std::move(*earlier);
}

}  // namespace

int snapshot_command(const Arguments& arguments) {
  if (arguments.operands().size() > 1) fail("unexpected argument {}", in_quotes(arguments.operands()[1]));
  const std::string typed = arguments.operands().empty() ? "." : arguments.operands()[0];
  const ResolvedPath project = resolve_path(absolute(typed));
  if (!project.is_directory()) fail("{}: {}", typed, project.exists() ? "not a directory" : error_text(project.error));
  changes::require_project(project.path);
  print_line(
      text_of("{} is recorded as snapshot {}", project.path, changes::take_snapshot(project.path, "", print_warning)));
  return 0;
}

int undo_command(const Arguments& arguments) {
  const bool shows = arguments.has("--diff") || arguments.has("--stat");
  const bool takes_nothing = arguments.has("--list") || arguments.has("--clear");
  if (takes_nothing && (shows || arguments.has("--to") || !arguments.operands().empty() ||
                        arguments.has("--list") == arguments.has("--clear")))
    fail("--list and --clear each go alone");
  if (arguments.has("--list") && !History::find_around(working_directory()) &&
      !History::find_earlier(working_directory()))
    return 0;
  const changes::Project project = find_project(arguments);
  const PathNames names(project.path);
  if (names.here() != project.path && !shows) print_note("the project is " + project.path);
  if (arguments.has("--clear") && !confirmed("delete all its snapshots and saved files for good?")) return 1;
  History history(project);
  if (takes_nothing) {
    arguments.has("--list") ? list_steps(history) : history.remove();
    return 0;
  }
  changes::Paths paths;
  for (const std::string& operand : arguments.operands()) paths.push_back(path_for_operand(operand));
  const Step step = history.read_heading(chosen_step(arguments, history, paths));
  if (shows) {
    print_note(text_of("what has changed from how it was {}; undo would take it back", moment_of(step)));
    show(plan_undo(history, step.id, paths), paths, names, arguments.has("--stat"));
    return 0;
  }
  const changes::Project own = changes::project_at(project.path, changes::Area::history);
  std::optional<History> new_history;
  if (own.directory != project.directory) new_history.emplace(own);
  return report(undo(history, step.id, paths, new_history ? *new_history : history, print_warning), step,
                !paths.empty(), names);
}

}  // namespace sbx::cli
