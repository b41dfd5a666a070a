#include "policy/url_path.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

using Segments = std::vector<std::string>;

// An encoded slash may be taken for a separator, and what follows a semicolon for no part of the name.
Segments segments_of(std::string_view path, bool splits_at_encoded, bool drops_parameters) {
  const std::string whole = splits_at_encoded ? fully_decoded(path) : std::string(path);
  Segments segments;
  for (std::string_view segment : split(whole, "/", true)) {
    if (drops_parameters) segment = take_field(segment, ";");
    segments.push_back(splits_at_encoded ? std::string(segment) : percent_decoded(segment));
  }
  return segments;
}

bool segments_match(const Segments& pattern, const Segments& path) {
  // Whether the pattern so far can end before each segment.
  std::vector<bool> reached(path.size() + 1);
  reached[0] = true;
  for (const std::string& part : pattern) {
    std::vector<bool> next(reached.size());
    for (size_t i = 0; i < next.size(); ++i) {
      if (part == "**") next[i] = reached[i] || (i > 0 && next[i - 1]);
      if (part != "**")
        next[i] = i > 0 && reached[i - 1] && (part.empty() || !path[i - 1].empty()) && matches(part, path[i - 1]);
    }
    reached = std::move(next);
  }
  return reached.back();
}

// As in npm's /@scope%2fname, which means the same however it is read.
bool has_only_scoped_names(std::string_view path) {
  return std::ranges::all_of(segments_of(path, false, false), [](const std::string& segment) {
    return fully_decoded(segment) == segment && std::ranges::count(segment, '/') <= (segment.starts_with('@') ? 1 : 0);
  });
}

}  // namespace

std::string fully_decoded(std::string_view text) {
  constexpr int kMostRounds = 4;
  std::string decoded(text);
  for (int round = 0; round < kMostRounds && decoded.find('%') != std::string::npos; ++round)
    decoded = percent_decoded(decoded);
  return decoded;
}

std::optional<std::string_view> ambiguity_in_path(std::string_view path, bool minds_empty_segments) {
  if (!path.starts_with('/')) return "no leading slash";
  if (std::ranges::any_of(path, [](unsigned char c) { return c <= ' ' || c == '#'; })) return "a space or a #";
  for (size_t at = 0; (at = path.find('%', at)) != std::string_view::npos; ++at) {
    if (percent_decoded(path.substr(at, 3)).size() != 1 || at + 3 > path.size()) return "a % that encodes nothing";
  }
  const std::string decoded = fully_decoded(path);
  if (percent_decoded(decoded) != decoded) return "too many layers of encoding";
  if (std::ranges::any_of(decoded, [](unsigned char c) { return c < ' ' || c == '\\' || c == 0xc0 || c == 0xc1; }))
    return "a backslash, a control character or an overlong one";
  for (const std::string& segment : segments_of(path, true, true)) {
    if (const std::string_view bare = trim(segment); bare == "." || bare == "..") return "a dot segment";
  }
  if (minds_empty_segments && path.find("//") != std::string_view::npos) return "an empty segment";
  return std::nullopt;
}

bool path_matches(std::string_view pattern, std::string_view path) {
  const auto holds = [&](bool splits) {
    const auto if_read = [&](bool drops) {
      return segments_match(segments_of(pattern, splits, drops), segments_of(path, splits, drops));
    };
    return if_read(false) && (path.find(';') == std::string_view::npos || if_read(true));
  };
  if (path.find('%') == std::string_view::npos) return holds(true);
  return has_only_scoped_names(path) ? holds(false) || holds(true) : holds(false) && holds(true);
}

}  // namespace sbx
