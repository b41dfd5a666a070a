// The commands that show and tidy the store.
#include <unistd.h>

#include <algorithm>

#include "changes/inventory.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "policy/json.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

using changes::StoredOverlay;
using changes::StoredStep;

struct Stored {
  std::vector<StoredOverlay> overlays;
  std::vector<StoredStep> steps;
};

void print_row(uint64_t size, time_t time, const std::string& changes, const std::string& project, bool is_found,
               const std::string& what) {
  print_line(text_of("{:>8}  {:>8}  {:>7}  {}{}: {}", size_text(size), age_text(time), changes, project,
                     is_found ? "" : " (not found)", what));
}

void print_table(const Stored& stored) {
  if (!stored.overlays.empty() || !stored.steps.empty()) print_line("    SIZE       AGE  CHANGES  PROJECT");
  for (const auto& [slot, is_found, size, last_used, changes] : stored.overlays) {
    print_row(size, last_used, std::to_string(changes), slot.project, is_found,
              text_of("overlay of {}{}{}", slot.target == slot.project ? "." : slot.target,
                      slot.box.empty() ? "" : ", box " + slot.box,
                      slot.number == 1 ? "" : text_of(", slot {}", slot.number)));
  }
  for (const auto& [project, is_found, step, size] : stored.steps)
    print_row(size, step.time, "-", project.path, is_found, text_of("{} {}", name_of(step.kind), step.id));
}

json::Value as_json(const Stored& stored) {
  using json::Value;
  Value list = Value::array();
  const auto add = [&](std::string_view kind, const std::string& project, bool is_found, uint64_t size, time_t time,
                       size_t changes) -> Value& {
    return list.children.emplace_back(Value::object())
        .add("kind", Value::string(kind))
        .add("project", Value::lossy_string(project))
        .add("found", Value::boolean(is_found))
        .add("size", Value::number(size))
        .add("age_seconds", Value::number(seconds_since(time)))
        .add("changes", Value::number(changes));
  };
  for (const auto& [slot, is_found, size, last_used, changes] : stored.overlays) {
    add("overlay", slot.project, is_found, size, last_used, changes)
        .add("overlay", Value::lossy_string(slot.target))
        .add("slot", Value::number(slot.number))
        .add("box", slot.box.empty() ? Value() : Value::lossy_string(slot.box))
        .add("files", Value::lossy_string(slot.upper()));
  }
  for (const auto& [project, is_found, step, size] : stored.steps)
    add(name_of(step.kind), project.path, is_found, size, step.time, 0).add("id", Value::number(step.id));
  return list;
}

Stored read_store(int& status) {
  const auto complain = [&](const Error& error) {
    print_error(error.what());
    status = kExitRefused;
  };
  return {changes::stored_overlays(complain), changes::stored_steps(complain)};
}

// Returns how many steps are gone.
size_t remove_steps(const std::vector<StoredStep>& steps) {
  std::map<std::string, bool> is_removed;
  return static_cast<size_t>(std::count_if(steps.begin(), steps.end(), [&](const StoredStep& stored) {
    const auto [place, is_new] = is_removed.try_emplace(stored.project.directory);
    if (is_new) place->second = changes::remove_history(stored.project);
    return place->second;
  }));
}

}  // namespace

int store_list(const Arguments& arguments) {
  reject_operands(arguments);
  int status = 0;
  const Stored stored = read_store(status);
  arguments.has("--json") ? print_raw(json::write(as_json(stored))) : print_table(stored);
  return status;
}

int store_prune(const Arguments& arguments) {
  reject_operands(arguments);
  int status = 0;
  Stored orphans = read_store(status);
  std::vector<StoredOverlay> doomed;
  std::erase_if(orphans.steps, [](const StoredStep& stored) { return stored.is_project_found; });
  std::erase_if(orphans.overlays, [&](const StoredOverlay& overlay) {
    if (overlay.changes == 0) doomed.push_back(overlay);
    return overlay.changes == 0 || overlay.is_project_found;
  });
  size_t removed_steps = 0;
  if (arguments.has("--force") && (!orphans.overlays.empty() || !orphans.steps.empty())) {
    print_table(orphans);
    if (!confirmed("these projects may only have been moved or unmounted; delete all this for good?")) return 1;
    doomed.insert(doomed.end(), orphans.overlays.begin(), orphans.overlays.end());
    removed_steps = remove_steps(std::exchange(orphans, {}).steps);
  }
  const auto removed = static_cast<size_t>(std::count_if(doomed.begin(), doomed.end(), changes::remove_overlay));
  changes::remove_remnants();
  std::string summary = "Removed " + counted(removed, "overlay");
  if (removed_steps > 0) summary += text_of(" and {} of history", counted(removed_steps, "step"));
  if (removed < doomed.size()) summary += text_of("; kept {} in use", doomed.size() - removed);
  if (!orphans.overlays.empty())
    summary += text_of("; kept {} with changes whose project is not found", orphans.overlays.size());
  if (!orphans.steps.empty())
    summary += text_of("; kept {} of history whose project is not found", counted(orphans.steps.size(), "step"));
  print_line(summary);
  if (!orphans.overlays.empty() || !orphans.steps.empty())
    print_line("A renamed project is found by running `sbx-launch store list` in it. --force removes the rest.");
  return status;
}

}  // namespace sbx::cli
