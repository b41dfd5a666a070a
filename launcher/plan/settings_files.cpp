#include "plan/settings_files.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// The first of `marks` that is not in quotes.
size_t find_unquoted(std::string_view text, std::string_view marks, size_t from = 0) {
  for (size_t at = from; at < text.size(); ++at) {
    if (marks.find(text[at]) != kNowhere) return at;
    const char quote = text[at];
    const bool follows_word = at > 0 && is_plain_word(text.substr(at - 1, 1));
    if ((quote != '"' && quote != '\'') || follows_word) continue;
    for (++at; at < text.size() && text[at] != quote; ++at) at += quote == '"' && text[at] == '\\' ? 1U : 0U;
    if (at >= text.size()) fail("a quote is not closed");
  }
  return kNowhere;
}

// Comments go, because that is where old tokens are kept.
std::string_view without_comment(std::string_view line) {
  size_t at = find_unquoted(line, "#");
  while (at != kNowhere && at > 0 && line[at - 1] != ' ' && line[at - 1] != '\t') at = find_unquoted(line, "#", at + 1);
  line = line.substr(0, at);
  return line.substr(0, line.find_last_not_of(" \t") + 1);
}

// Here a quote need not be closed, and means something only around a whole value.
std::string_view without_ini_comment(std::string_view line) {
  const std::string_view value = trim(line.substr(line.find('=') + 1));
  if (trim(line).find_first_of("#;") == 0) return {};
  const std::string_view inner = unquoted(value);
  if (value != inner && inner.find(value[0]) == kNowhere) return line;
  return line.substr(0, std::min({line.find(" #"), line.find(" ;"), line.find("\t#"), line.find("\t;")}));
}

size_t indent_of(std::string_view line) { return std::min(line.find_first_not_of(' '), line.size()); }

class SettingsSplitter {
 public:
  explicit SettingsSplitter(std::string_view text) : text_(replace_all(text, "\r\n", "\n")), rest_(text_) {
    take_prefix(rest_, "\xef\xbb\xbf");
  }

  std::vector<SettingsPiece> run(FileFormat format) && {
    if (text_.find('\0') != kNowhere) fail("it is not UTF-8 text");
    try {
      while (!rest_.empty()) {
        if (format == FileFormat::toml && add_long_string()) continue;
        const std::string_view whole = next_line();
        const std::string_view line = format == FileFormat::ini ? without_ini_comment(whole) : without_comment(whole);
        if (trim(line).empty()) continue;
        if (format == FileFormat::ini) add_ini(line);
        if (format == FileFormat::toml) add_toml(line);
        if (format == FileFormat::yaml) add_yaml(line);
      }
    } catch (const Error& error) {
      fail("line {}: {}", number_, error.what());
    }
    return std::move(pieces_);
  }

 private:
  std::string_view next_line() {
    ++number_;
    return take_field(rest_, "\r\n");
  }

  void add(KeyPath keys, std::string_view text, std::string_view value = {}, bool is_nested = false) {
    keys.insert(keys.begin(), section_.begin(), section_.end());
    pieces_.push_back(
        {std::move(keys), std::string(text) + '\n', std::string(trim(value)), std::string(is_nested ? value : "")});
  }

  void add_ini(std::string_view line) {
    const std::string_view content = trim(line);
    if (content.starts_with('[') && content.ends_with(']')) {
      section_ = {std::string(content.substr(1, content.size() - 2))};
      return add({}, line);
    }
    const size_t sign = std::min(content.find('='), content.find(": "));
    const bool is_indented = content.data() != line.data();
    if (is_indented && !pieces_.empty() && (sign == kNowhere || content.starts_with("http"))) {
      pieces_.back().text.append(line).append(1, '\n');
      // To npm it is a setting of its own.
      if (sign != kNowhere) pieces_.back().nested.append(content.substr(0, sign + 1));
      return;
    }
    const std::string_view key = unquoted(trim(content.substr(0, sign)));
    // A word on its own may be a switch, or a token.
    if (sign == kNowhere || key.find_first_of(" \t") != kNowhere) fail("expected NAME=VALUE");
    add({std::string(key)}, line, content.substr(sign + 1));
  }

  static KeyPath dotted_keys(std::string_view text) {
    KeyPath keys;
    for (size_t dot = 0; dot != kNowhere; text.remove_prefix(dot == kNowhere ? 0 : dot + 1)) {
      const std::string_view key = trim(text.substr(0, dot = find_unquoted(text, ".")));
      if (key.find('\\') != kNowhere || (key == unquoted(key) && !is_plain_word(key))) fail("expected a key");
      keys.emplace_back(unquoted(key));
    }
    return keys;
  }

  // How many more brackets it opens than it closes.
  static int depth_of(std::string_view text) {
    int depth = 0;
    for (size_t at = 0; (at = find_unquoted(text, "[]{}", at)) != kNowhere; ++at)
      depth += text[at] == '[' || text[at] == '{' ? 1 : -1;
    return depth;
  }

  // KEY = """...""", over any number of lines.
  bool add_long_string() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    const size_t start = std::min(line.find(R"(""")"), line.find("'''"));
    const std::string_view head = trim(line.substr(0, start));
    if (start == kNowhere || !head.ends_with('=') || head.starts_with('#')) return false;
    const size_t end = rest_.find(line.substr(start, 3), start + 3);
    if (end == kNowhere) fail("a quote is not closed");
    const std::string_view text = rest_.substr(0, rest_.find_first_not_of(line[start], end));
    add(dotted_keys(head.substr(0, head.size() - 1)), text, text.substr(start));
    number_ += static_cast<size_t>(std::count(text.begin(), text.end(), '\n'));
    rest_.remove_prefix(text.size());
    if (!trim(without_comment(next_line())).empty()) fail("expected the end of the line");
    return true;
  }

  void add_toml(std::string_view line) {
    if (const std::string_view header = trim(line); header.starts_with('[') && header.ends_with(']')) {
      const size_t brackets = header.starts_with("[[") ? 2 : 1;
      section_ = dotted_keys(header.substr(brackets, header.size() - 2 * brackets));
      return add({}, line);
    }
    const size_t sign = find_unquoted(line, "=");
    if (sign == kNowhere) fail("expected KEY = VALUE");
    std::string text(line);
    for (int depth = depth_of(line); depth > 0;) {
      if (rest_.empty()) fail("a bracket is not closed");
      const std::string_view more = without_comment(next_line());
      depth += depth_of(more);
      text.append(1, '\n').append(more);
    }
    add_assignment(text);
  }

  // An inline table means the same as a dotted key for each of its members, and those can be told apart.
  void add_assignment(std::string_view text) {
    constexpr size_t kMostKeys = 32;
    const size_t sign = find_unquoted(text, "=");
    if (sign == kNowhere) fail("expected KEY = VALUE");
    const std::string_view value = trim(text.substr(sign + 1));
    const KeyPath keys = dotted_keys(text.substr(0, sign));
    std::string_view members =
        value.starts_with('{') && value.ends_with('}') ? trim(value.substr(1, value.size() - 2)) : "";
    if (members.empty() || keys.size() > kMostKeys)
      return add(keys, text, value, find_unquoted(value, "{") != kNowhere);
    while (!members.empty()) {
      size_t end = 0;
      for (int depth = 0;
           (end = find_unquoted(members, ",[]{}", end)) != kNowhere && (depth > 0 || members[end] != ','); ++end)
        depth += depth_of(members.substr(end, 1));
      add_assignment(text_of("{}.{}", trim(text.substr(0, sign)), trim(members.substr(0, end))));
      members = end == kNowhere ? "" : trim(members.substr(end + 1));
    }
  }

  void add_yaml(std::string_view line) {
    if (line == "---") return;
    std::string_view content = line.substr(indent_of(line));
    if (content.starts_with('\t') || content.starts_with('?')) fail("expected KEY: VALUE");
    // An item may stand at the indent of its list's key.
    const size_t indent = indent_of(line) + (content.starts_with("- ") ? 1 : 0);
    while (!indents_.empty() && indents_.back() >= indent) {
      indents_.pop_back();
      section_.pop_back();
    }
    while (take_prefix(content, "- ")) content = trim(content);
    size_t colon = find_unquoted(content, ":");
    while (colon != kNowhere && colon + 1 < content.size() && content[colon + 1] != ' ' && content[colon + 1] != '\t')
      colon = find_unquoted(content, ":", colon + 1);
    if (content.starts_with('{') || content.starts_with('[')) colon = kNowhere;
    const std::string_view value = trim(content.substr(colon + 1));
    if (value.starts_with('*')) fail("an alias may stand for a secret");
    const bool is_nested = value.starts_with('{') || value.starts_with('[');
    if (colon == kNowhere && section_.empty() && value != "{}") fail("expected KEY: VALUE");
    if (colon != kNowhere) {
      indents_.push_back(static_cast<size_t>(content.data() - line.data()));
      section_.emplace_back(unquoted(trim(content.substr(0, colon))));
    }
    add({}, line, value, is_nested);
  }

  const std::string text_;
  std::string_view rest_;
  size_t number_ = 0;
  KeyPath section_;
  std::vector<size_t> indents_;  // of each key in `section_`
  std::vector<SettingsPiece> pieces_;
};

}  // namespace

std::string_view unquoted(std::string_view text) {
  const bool is_quoted = text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

std::vector<SettingsPiece> split_settings(FileFormat format, std::string_view text) {
  return SettingsSplitter(text).run(format);
}

std::string join_settings(FileFormat format, const std::vector<SettingsPiece>& pieces) {
  std::string text;
  for (size_t index = 0; index < pieces.size(); ++index) {
    const SettingsPiece& piece = pieces[index];
    text += piece.text;
    // A mapping that has lost all its members would read as null.
    const KeyPath* const next = index + 1 < pieces.size() ? &pieces[index + 1].keys : nullptr;
    const bool has_members = next != nullptr && next->size() >= piece.keys.size() &&
                             std::equal(piece.keys.begin(), piece.keys.end(), next->begin());
    if (format == FileFormat::yaml && piece.value.empty() && !has_members) text.insert(text.size() - 1, " {}");
  }
  return text;
}

}  // namespace sbx
