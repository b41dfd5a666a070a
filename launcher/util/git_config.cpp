#include "util/git_config.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

class GitConfigParser {
 public:
  explicit GitConfigParser(std::string_view text) : text_(text), rest_(text) { take_prefix(rest_, "\xef\xbb\xbf"); }

  std::optional<std::vector<GitSetting>> run() && {
    if (text_.find('\0') != std::string_view::npos) return std::nullopt;
    for (skip(" \t\r\n"); !rest_.empty(); skip(" \t\r\n")) {
      if (rest_[0] == '#' || rest_[0] == ';') {
        take_field(rest_, "\n");
      } else if (!(rest_[0] == '[' ? take_header() : take_setting())) {
        return std::nullopt;
      }
    }
    return std::move(settings_);
  }

 private:
  size_t position() const { return text_.size() - rest_.size(); }
  void skip(std::string_view blanks) { rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size())); }

  // The end of the text reads as the end of a line.
  char take() {
    if (rest_.empty() || take_prefix(rest_, "\r\n")) return '\n';
    const char first = rest_[0];
    rest_.remove_prefix(1);
    return first;
  }

  std::string take_name(std::string_view marks) {
    std::string name;
    while (!rest_.empty() &&
           (std::isalnum(static_cast<unsigned char>(rest_[0])) != 0 || marks.find(rest_[0]) != std::string_view::npos))
      name += take();
    return lower_case(name);
  }

  bool take_header() {
    header_ = position();
    take();
    section_ = take_name("-.");
    if (take_prefix(rest_, "]")) return !section_.empty();
    skip(" \t");
    if (take() != '"') return false;
    section_ += '.';
    for (char next = take(); next != '"'; next = take()) {
      if (next == '\\') next = take();
      if (next == '\n') return false;
      section_ += next;
    }
    return take() == ']';
  }

  bool take_setting() {
    const size_t begin = position();
    if (std::isalpha(static_cast<unsigned char>(rest_[0])) == 0) return false;
    GitSetting setting{section_ + '.' + take_name("-"), "true", begin, 0, header_};
    skip(" \t");
    const char next = take();
    if (next != '\n' && (next != '=' || !take_value(setting.value))) return false;
    setting.end = position();
    settings_.push_back(std::move(setting));
    return true;
  }

  bool take_value(std::string& value) {
    constexpr std::string_view kEscapes = "ntb\"\\";
    constexpr std::string_view kMeanings = "\n\t\b\"\\";
    value.clear();
    size_t length = 0;  // without the blanks at its end
    bool is_quoted = false;
    for (char next = take(); next != '\n'; next = take()) {
      if (!is_quoted && (next == '#' || next == ';')) {
        take_field(rest_, "\n");
        break;
      }
      if (!is_quoted && std::isspace(static_cast<unsigned char>(next)) != 0) {
        if (!value.empty()) value += next;
        continue;
      }
      if (next == '"') {
        is_quoted = !is_quoted;
      } else if (next != '\\') {
        value += next;
      } else if (next = take(); next != '\n') {
        if (kEscapes.find(next) == std::string_view::npos) return false;
        value += kMeanings[kEscapes.find(next)];
      }
      length = value.size();
    }
    value.resize(length);
    return !is_quoted;
  }

  std::string_view text_;
  std::string_view rest_;
  std::string section_;
  size_t header_ = 0;
  std::vector<GitSetting> settings_;
};

std::string git_quoted(std::string_view text) {
  return '"' + replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n") + '"';
}

std::string git_line(std::string_view name, const std::string& value) {
  const bool is_plain = value.find_first_of(" \t\r\n\v\f#;\"\\") == std::string::npos;
  return '\t' + std::string(name) + " = " + (is_plain ? value : git_quoted(value)) + '\n';
}

// With its indent, and with its section's header if nothing else is left under that.
void erase_setting(std::string& text, const GitSetting& setting) {
  const size_t begin = text.find_last_not_of(" \t", setting.begin - 1) + 1;
  text.replace(begin, setting.end - begin, begin == 0 || text[begin - 1] == '\n' ? "" : "\n");
  const size_t next = text.find_first_not_of(" \t\r\n", begin);
  const std::string_view above = trim(std::string_view(text).substr(setting.header, begin - setting.header));
  const bool is_bare = above.starts_with('[') && above.find_first_of("\n#;") == std::string_view::npos;
  if (is_bare && (next == std::string::npos || text[next] == '[')) text.erase(setting.header, begin - setting.header);
}

}  // namespace

std::optional<std::vector<GitSetting>> parse_git_config(std::string_view text) { return GitConfigParser(text).run(); }

std::vector<std::string> values_of(const std::vector<GitSetting>& settings, std::string_view key) {
  std::vector<std::string> values;
  for (const GitSetting& setting : settings) {
    if (setting.key == key) values.push_back(setting.value);
  }
  return values;
}

std::string with_git_setting(std::string text, const std::string& key, const std::vector<std::string>& values) {
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  // A last line that ends in a backslash would go on in what is added.
  if (text.ends_with("\\\n") || text.ends_with("\\\r\n")) text += '\n';
  std::vector<GitSetting> settings = parse_git_config(text).value();
  std::for_each(settings.rbegin(), settings.rend(), [&](const GitSetting& setting) {
    if (setting.key == key) erase_setting(text, setting);
  });
  if (values.empty()) return text;

  const size_t last_dot = key.rfind('.');
  const std::string section = key.substr(0, last_dot);
  std::string lines;
  for (const std::string& value : values) lines += git_line(key.substr(last_dot + 1), value);
  settings = parse_git_config(text).value();
  const auto neighbour = std::find_if(settings.rbegin(), settings.rend(), [&](const GitSetting& setting) {
    return setting.key.substr(0, setting.key.rfind('.')) == section;
  });
  if (neighbour != settings.rend()) return text.insert(neighbour->end, lines);
  const size_t dot = section.find('.');
  const std::string subsection = dot == std::string::npos ? "" : ' ' + git_quoted(section.substr(dot + 1));
  return text + '[' + section.substr(0, dot) + subsection + "]\n" + lines;
}

}  // namespace sbx
