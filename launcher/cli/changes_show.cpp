// The commands that show what kept overlays hold.
#include "cli/change_selection.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/patch_printer.hpp"
#include "policy/json.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

using changes::Slot;
using json::Value;

struct Pending {
  changes::Batch files;
  std::vector<changes::RepositoryReport> repositories;
};

// A repository that git cannot read is one item, so that the files can still be seen.
Pending pending_in(const Slot& slot, const ChangeSelection& selection) {
  changes::Differences chosen = selection.choice_in(slot).chosen;
  Pending pending{{slot.target, slot.upper(), std::move(chosen.files)}};
  for (const changes::GitPath& git : chosen.repositories) {
    changes::RepositoryReport& report = pending.repositories.emplace_back(review_repository(slot, git));
    if (report.failure) report.items.push_back({git::Item::Kind::repository, "cannot be read: " + *report.failure});
  }
  return pending;
}

std::vector<std::string> repository_lines(const Pending& pending, const Slot& slot, const PathNames& names) {
  std::vector<std::string> all;
  for (const auto& [path, items, failure] : pending.repositories) {
    for (const git::Item& item : items) {
      std::vector<std::string> lines = lines_for(item, path == names.project() ? "." : names.of(path));
      lines[0] += slot_remark(slot);
      all.insert(all.end(), lines.begin(), lines.end());
    }
  }
  return all;
}

void add_as_json(const Pending& pending, const Slot& slot, const PathNames& names, Value& list) {
  const auto add = [&](std::string_view change, const std::string& path) -> Value& {
    return list.children.emplace_back(Value::object())
        .add("change", Value::string(change))
        .add("path", Value::lossy_string(path))
        .add("overlay", Value::lossy_string(slot.target))
        .add("slot", Value::number(slot.number))
        .add("box", slot.box.empty() ? Value() : Value::lossy_string(slot.box));
  };
  for (const changes::Line& line : plain_lines(pending.files))
    add(word_for(line.kind), names.of(line.path) + (line.change->is_directory() ? "/" : ""));
  for (const auto& [path, items, failure] : pending.repositories) {
    for (const git::Item& item : items) {
      Value commits = item.kind == git::Item::Kind::branch ? Value::array() : Value();
      for (const auto& [id, subject] : item.commits.newest)
        commits.children.push_back(
            Value::object().add("id", Value::string(id)).add("subject", Value::lossy_string(subject)));
      add(name_of(item.kind), names.of(path))
          .add("text", Value::lossy_string(item.text))
          .add("commits", std::move(commits));
    }
  }
}

}  // namespace

int changes_list(const Arguments& arguments) {
  ChangeSelection selection(arguments, false);
  selection.pass_over_stranded();
  Value list = Value::array();
  for (const Slot& slot : selection.slots()) {
    const Pending pending = pending_in(slot, selection);
    if (arguments.has("--json")) {
      add_as_json(pending, slot, selection.names(), list);
      continue;
    }
    for (const changes::Line& line : folded_lines(pending.files, selection.named_paths(), print_warning))
      print_line(text_for(line, selection.names()) + slot_remark(slot));
    for (const std::string& line : repository_lines(pending, slot, selection.names())) print_line(line);
  }
  if (arguments.has("--json")) print_raw(json::write(list));
  return 0;
}

int changes_diff(const Arguments& arguments) {
  ChangeSelection selection(arguments, false);
  selection.pass_over_stranded();
  PatchPrinter printer(selection.names(), selection.named_paths(), arguments.has("--stat"));
  for (const Slot& slot : selection.slots()) {
    const Pending pending = pending_in(slot, selection);
    for (const std::string& line : repository_lines(pending, slot, selection.names())) printer.remark(line);
    if (!pending.files.changes.empty() && !slot_remark(slot).empty()) printer.remark(trim(slot_remark(slot)));
    printer.print(pending.files);
  }
  printer.finish();
  return 0;
}

}  // namespace sbx::cli
