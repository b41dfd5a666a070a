#include "cli/patch_printer.hpp"

#include <unistd.h>

#include "cli/output.hpp"
#include "git/layout.hpp"
#include "util/path.hpp"
#include "util/progress.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

using changes::FileVersion;

FileVersion version_of(Beneath& tree, const std::string& path, const struct stat& file) {
  constexpr size_t kLargestDiffed = size_t{16} << 20;
  const bool is_closed = S_ISREG(file.st_mode) && tree.try_open(path, O_RDONLY).error() == EACCES;
  return {file.st_mode, file.st_mode != 0 && !is_closed ? tree.content_of(path, file, kLargestDiffed) : std::nullopt};
}

// Bytes that are not UTF-8, and direction overrides, belong in a patch but not on a terminal.
void print_for_reading(std::string_view patch) {
  for (const std::string_view line : split(patch, "\n")) {
    const std::string safe = replace_all(printable(line), "\\x09", "\t");
    const bool is_edit = line[0] == '+' || line[0] == '-';
    print_raw((is_edit ? coloured(safe, line[0] == '+' ? Colour::green : Colour::red, STDOUT_FILENO) : safe) + '\n');
  }
}

}  // namespace

std::string_view word_for(changes::Change::Kind kind) {
  constexpr std::string_view kWords[] = {"added", "changed", "deleted"};
  return kWords[static_cast<size_t>(kind)];
}

std::string text_for(const changes::Line& line, const PathNames& names) {
  return text_of("{:<8} {}{}{}", word_for(line.kind), names.of(line.path),
                 line.folded > 0 || line.change->is_directory() ? "/" : "",
                 line.folded > 0 ? text_of("  ({}, ignored by git)", counted(line.folded, "file")) : "");
}

PatchPrinter::PatchPrinter(const PathNames& names, const std::vector<std::string>& named, bool is_summary,
                           bool is_reversed)
    : names_(names),
      named_(named),
      is_summary_(is_summary),
      is_reversed_(is_reversed),
      is_for_reading_(isatty(STDOUT_FILENO) != 0),
      top_(git::work_tree_around(names.here()).value_or(names.here())) {}

void PatchPrinter::remark(std::string_view line) const { print_line(text_of("{}{}", is_summary_ ? "" : "# ", line)); }

void PatchPrinter::print(const changes::Batch& batch) {
  if (batch.changes.empty()) return;
  Beneath originals(batch.root);
  Beneath source(batch.source);
  const auto lines = is_summary_ || is_for_reading_ ? folded_lines(batch, named_, print_warning) : plain_lines(batch);
  Progress progress("comparing", lines.size());
  for (changes::Line line : lines) {
    using enum changes::Change::Kind;
    if (is_reversed_ && line.kind != changed) line.kind = line.kind == added ? deleted : added;
    if (!is_for_reading_) progress.step();
    const changes::Change& change = *line.change;
    files_ += line.folded;
    if (line.folded > 0 || change.is_directory()) {
      remark(text_for(line, names_));
      continue;
    }
    FileVersion old = version_of(originals, change.path, change.old);
    FileVersion now = version_of(source, change.in_source(), change.now);
    if (is_reversed_) std::swap(old, now);
    is_summary_ ? count_file(text_for(line, names_), old, now) : print_file(line.path, old, now);
  }
}

void PatchPrinter::count_file(const std::string& text, const FileVersion& old, const FileVersion& now) {
  const auto lines = count_lines(old, now);
  print_line(text_of("{} | {}", text, lines ? text_of("+{} -{}", lines->first, lines->second) : "binary"));
  ++files_;
  added_ += lines ? lines->first : 0;
  removed_ += lines ? lines->second : 0;
}

void PatchPrinter::print_file(const std::string& path, const FileVersion& old, const FileVersion& now) {
  const bool can_apply = is_beneath(path, top_);
  changes::Encoder encoder;
  if (can_apply && !is_for_reading_) encoder = [this](const auto& from, const auto& to) { return encode(from, to); };
  std::string name = can_apply ? std::string(relative_to(path, top_)) : names_.of(path);
  if (name.starts_with('/')) name.erase(0, 1);
  const changes::Patch patch = patch_for(name, old, now, encoder);
  if (!can_apply || !patch.is_complete) only_shown_.push_back(names_.of(path));
  if (can_apply && !is_beneath(path, names_.here())) beyond_here_.push_back(names_.of(path));
  if (is_for_reading_) return print_for_reading(patch.text);
  if (can_apply) return print_raw(patch.text);
  for (const std::string_view line : split(patch.text, "\n")) remark(line);
}

std::optional<std::string> PatchPrinter::encode(const FileVersion& old, const FileVersion& now) {
  try {
    if (!can_encode_) return std::nullopt;
    if (!binary_) binary_.emplace(workspace_.emplace().path(), top_);
    return binary_->between(old.content ? &*old.content : nullptr, now.content ? &*now.content : nullptr);
  } catch (const Error& error) {
    can_encode_ = false;
    print_warning(text_of("cannot write binary patches: {}", error.what()));
    return std::nullopt;
  }
}

void PatchPrinter::finish() const {
  if (is_summary_ && files_ > 0)
    print_line(text_of("{} changed, {}(+), {}(-)", counted(files_, "file"), counted(added_, "insertion"),
                       counted(removed_, "deletion")));
  if (is_summary_ || is_for_reading_) return;
  if (!only_shown_.empty())
    print_warning(
        text_of("the patch has only comments for {}, so `git apply` will not change that", some_of(only_shown_)));
  if (!beyond_here_.empty())
    print_warning(text_of("`git apply` skips {} in this directory; run it in {}", some_of(beyond_here_), top_));
}

}  // namespace sbx::cli
