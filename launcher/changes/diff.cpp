#include "changes/diff.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <span>
#include <vector>

#include "util/format.hpp"
#include "util/modes.hpp"
#include "util/strings.hpp"

namespace sbx::changes {
namespace {

using Lines = std::span<const std::string_view>;

constexpr size_t kContext = 3;
constexpr std::ptrdiff_t kMostEdits = 2000;  // beyond that, the shortest script is not worth the memory

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size()))
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

// Myers' algorithm. Each round keeps, for each diagonal, how far into `old` a script of that length gets.
class Search {
 public:
  Search(Lines old, Lines now) : old_(old), now_(now) {}

  // One of ' ', '-' and '+' for each line.
  std::string script() {
    for (std::ptrdiff_t edits = 0; edits <= kMostEdits; ++edits) {
      rounds_.emplace_back();
      for (std::ptrdiff_t diagonal = -edits; diagonal <= edits; diagonal += 2) {
        std::ptrdiff_t x = start_of(edits, diagonal);
        while (x < std::ssize(old_) && x - diagonal < std::ssize(now_) &&
               old_[static_cast<size_t>(x)] == now_[static_cast<size_t>(x - diagonal)])
          ++x;
        rounds_.back().push_back(x);
        if (x == std::ssize(old_) && x - diagonal == std::ssize(now_)) return trace_back(edits, diagonal);
      }
    }
    return std::string(old_.size(), '-') + std::string(now_.size(), '+');
  }

 private:
  std::ptrdiff_t reach(std::ptrdiff_t edits, std::ptrdiff_t diagonal) const {
    return rounds_[static_cast<size_t>(edits)][static_cast<size_t>((diagonal + edits) / 2)];
  }

  bool comes_by_adding(std::ptrdiff_t edits, std::ptrdiff_t diagonal) const {
    return diagonal == -edits || (diagonal != edits && reach(edits - 1, diagonal - 1) < reach(edits - 1, diagonal + 1));
  }

  std::ptrdiff_t start_of(std::ptrdiff_t edits, std::ptrdiff_t diagonal) const {
    if (edits == 0) return 0;
    return comes_by_adding(edits, diagonal) ? reach(edits - 1, diagonal + 1) : reach(edits - 1, diagonal - 1) + 1;
  }

  std::string trace_back(std::ptrdiff_t edits, std::ptrdiff_t diagonal) const {
    std::string script;
    for (;; --edits) {
      script.append(static_cast<size_t>(reach(edits, diagonal) - start_of(edits, diagonal)), ' ');
      if (edits == 0) return {script.rbegin(), script.rend()};
      const bool added = comes_by_adding(edits, diagonal);
      script += added ? '+' : '-';
      diagonal += added ? 1 : -1;
    }
  }

  Lines old_;
  Lines now_;
  std::vector<std::vector<std::ptrdiff_t>> rounds_;
};

size_t end_of_hunk(std::string_view script, size_t first_edit) {
  const size_t gap = script.find(std::string(2 * kContext + 1, ' '), first_edit);
  return std::min(script.find_last_not_of(' ', gap) + 1 + kContext, script.size());
}

std::string range(size_t before, size_t count) { return text_of("{},{}", count == 0 ? before : before + 1, count); }

std::string git_name(std::string_view side, std::string_view path) {
  std::string plain = std::string(side).append(path);
  if (printable(plain) == plain && plain.find_first_of("\"\\ ") == std::string::npos) return plain;
  std::string name = "\"";
  for (const char c : plain)
    name +=
        c < ' ' || c > '~' || c == '"' || c == '\\' ? text_of("\\{:03o}", static_cast<uint8_t>(c)) : std::string(1, c);
  return name + '"';
}

std::string_view git_mode(mode_t mode) {
  return S_ISLNK(mode) ? "120000" : (mode & S_IXUSR) != 0 ? "100755" : "100644";
}

std::string_view text_in(const FileVersion& version) { return version.content ? *version.content : std::string_view(); }

bool is_binary(const FileVersion& version) {
  return version.mode != 0 && (!version.content || version.content->find('\0') != std::string::npos);
}

// Tabs, form feeds and DOS line ends are ordinary text.
bool has_controls(std::string_view text) {
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    const bool is_usual = byte == '\n' || byte == '\t' || byte == '\f' || text.substr(i, 2) == "\r\n";
    const bool is_c1 = byte == 0xc2 && i + 1 < text.size() && (static_cast<uint8_t>(text[i + 1]) & 0xe0) == 0x80;
    if (((byte < ' ' || byte == 0x7f) && !is_usual) || is_c1) return true;
  }
  return false;
}

std::string header_for(std::string_view path, const FileVersion& old, const FileVersion& now) {
  std::string header = text_of("diff --git {} {}\n", git_name("a/", path), git_name("b/", path));
  if (old.mode == 0) return header + text_of("new file mode {}\n", git_mode(now.mode));
  if (now.mode == 0) return header + text_of("deleted file mode {}\n", git_mode(old.mode));
  return git_mode(old.mode) == git_mode(now.mode)
             ? header
             : header + text_of("old mode {}\nnew mode {}\n", git_mode(old.mode), git_mode(now.mode));
}

}  // namespace

std::string hunks_between(std::string_view old_text, std::string_view new_text) {
  const auto old = lines_of(old_text);
  const auto now = lines_of(new_text);
  const std::string script = Search(old, now).script();
  std::string text;
  size_t in_old = 0;
  size_t in_new = 0;
  for (size_t at = 0, edit = 0; (edit = script.find_first_not_of(' ', at)) != std::string::npos;) {
    const size_t start = edit - std::min(kContext, edit - at);
    in_old += start - at;
    in_new += start - at;
    at = end_of_hunk(script, edit);
    const std::string_view steps = std::string_view(script).substr(start, at - start);
    const auto all_but = [&](char step) {
      return steps.size() - static_cast<size_t>(std::count(steps.begin(), steps.end(), step));
    };
    text += text_of("@@ -{} +{} @@\n", range(in_old, all_but('+')), range(in_new, all_but('-')));
    for (const char step : steps) {
      const std::string_view line = step == '+' ? now[in_new] : old[in_old];
      in_old += step == '+' ? 0 : 1;
      in_new += step == '-' ? 0 : 1;
      text.append(1, step).append(line).append(line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
    }
  }
  return text;
}

std::optional<std::pair<size_t, size_t>> count_lines(const FileVersion& old, const FileVersion& now) {
  if (is_binary(old) || is_binary(now)) return std::nullopt;
  const auto old_lines = lines_of(text_in(old));
  const auto new_lines = lines_of(text_in(now));
  const std::string script = Search(old_lines, new_lines).script();
  return std::pair(std::count(script.begin(), script.end(), '+'), std::count(script.begin(), script.end(), '-'));
}

Patch patch_for(std::string_view path, const FileVersion& old, const FileVersion& now, const Encoder& encode) {
  if (old.mode != 0 && now.mode != 0 && S_ISLNK(old.mode) != S_ISLNK(now.mode)) {
    const Patch halves[] = {patch_for(path, old, {}, encode), patch_for(path, {}, now, encode)};
    return {halves[0].text + halves[1].text, halves[0].is_complete && halves[1].is_complete};
  }
  const std::string from = old.mode != 0 ? git_name("a/", path) : "/dev/null";
  const std::string to = now.mode != 0 ? git_name("b/", path) : "/dev/null";
  const bool is_same = old.mode != 0 && old.content && old.content == now.content;
  if (is_same && git_mode(old.mode) == git_mode(now.mode))
    return {text_of("# The mode of {} changes from {:o} to {:o}\n", to, old.mode & kModeBits, now.mode & kModeBits)};
  if (is_same) return {header_for(path, old, now)};
  std::string shown = text_of("# Binary files {} and {} differ\n", from, to);
  if (!is_binary(old) && !is_binary(now)) {
    const std::string hunks = hunks_between(text_in(old), text_in(now));
    if (!has_controls(hunks))
      return {header_for(path, old, now) + (hunks.empty() ? "" : text_of("--- {}\n+++ {}\n{}", from, to, hunks))};
    shown = text_of("# {} and {} differ, and hold control characters\n", from, to);
    for (const std::string_view line : split(hunks, "\n")) shown += text_of("# {}\n", printable(line));
  }
  const bool is_at_hand = (old.mode == 0 || old.content) && (now.mode == 0 || now.content);
  const auto encoded = encode && is_at_hand ? encode(old, now) : std::nullopt;
  return encoded ? Patch{shown + header_for(path, old, now) + *encoded} : Patch{shown, false};
}

}  // namespace sbx::changes
