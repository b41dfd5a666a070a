// The commands that show and tidy the store.
#include <unistd.h>

#include <algorithm>

#include "changes/inventory.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "policy/json.hpp"

namespace sbx::cli {
namespace {

using changes::StoredOverlay;

uint64_t age_of(const StoredOverlay& overlay) {
  return static_cast<uint64_t>(std::max<time_t>(time(nullptr) - overlay.last_used, 0));
}

// In the largest unit of which there are at least two.
std::string amount(uint64_t value, std::initializer_list<std::pair<uint64_t, std::string_view>> units) {
  const auto* unit =
      std::find_if(units.begin(), units.end() - 1, [&](const auto& row) { return value >= 2 * row.first; });
  return text_of("{} {}", value / unit->first, unit->second);
}

std::string line_for(const StoredOverlay& overlay) {
  const changes::Slot& slot = overlay.slot;
  return text_of("{:>8}  {:>8}  {:>7}  {}{}: overlay of {}{}",
                 amount(overlay.size, {{1 << 30, "GiB"}, {1 << 20, "MiB"}, {1 << 10, "KiB"}}),
                 amount(age_of(overlay), {{86400, "days"}, {3600, "h"}, {60, "min"}, {1, "s"}}), overlay.changes,
                 slot.project, overlay.is_project_found ? "" : " (not found)",
                 slot.target == slot.project ? "." : slot.target,
                 slot.number == 1 ? "" : text_of(", slot {}", slot.number));
}

void print_overlays(const std::vector<StoredOverlay>& overlays) {
  if (!overlays.empty()) print_line("    SIZE       AGE  CHANGES  PROJECT");
  for (const StoredOverlay& overlay : overlays) print_line(line_for(overlay));
}

json::Value as_json(const StoredOverlay& overlay) {
  using json::Value;
  return Value::object()
      .add("kind", Value::string("overlay"))
      .add("project", Value::lossy_string(overlay.slot.project))
      .add("found", Value::boolean(overlay.is_project_found))
      .add("overlay", Value::lossy_string(overlay.slot.target))
      .add("slot", Value::number(overlay.slot.number))
      .add("size", Value::number(overlay.size))
      .add("age_seconds", Value::number(age_of(overlay)))
      .add("changes", Value::number(overlay.changes))
      .add("files", Value::lossy_string(overlay.slot.upper()));
}

std::vector<StoredOverlay> read_store(int& status) {
  return changes::stored_overlays([&](const Error& error) {
    print_error(error.what());
    status = kExitRefused;
  });
}

}  // namespace

int store_list(const Arguments& arguments) {
  reject_operands(arguments);
  int status = 0;
  const std::vector<StoredOverlay> overlays = read_store(status);
  json::Value list = json::Value::array();
  for (const StoredOverlay& overlay : overlays) list.children.push_back(as_json(overlay));
  arguments.has("--json") ? print_raw(json::write(list)) : print_overlays(overlays);
  return status;
}

int store_prune(const Arguments& arguments) {
  reject_operands(arguments);
  int status = 0;
  std::vector<StoredOverlay> doomed;
  std::vector<StoredOverlay> orphans;
  for (StoredOverlay& overlay : read_store(status)) {
    if (overlay.changes == 0 || !overlay.is_project_found)
      (overlay.changes == 0 ? doomed : orphans).push_back(std::move(overlay));
  }
  if (arguments.has("--force") && !orphans.empty()) {
    print_overlays(orphans);
    if (!confirmed("these projects may only have been moved or unmounted; delete their changes for good?")) return 1;
    doomed.insert(doomed.end(), orphans.begin(), orphans.end());
    orphans.clear();
  }
  const auto removed = static_cast<size_t>(std::count_if(doomed.begin(), doomed.end(), changes::remove_overlay));
  changes::remove_empty_projects();
  std::string summary = text_of("Removed {} {}", removed, removed == 1 ? "overlay" : "overlays");
  if (removed < doomed.size()) summary += text_of("; kept {} in use", doomed.size() - removed);
  if (!orphans.empty())
    summary += text_of("; kept {} with changes whose project is not found (see --force)", orphans.size());
  print_line(summary);
  return status;
}

}  // namespace sbx::cli
