#include "git/review_files.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "run/git_settings.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx::git {
namespace {

bool matches_any(std::initializer_list<std::string_view> patterns, std::string_view text) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](std::string_view pattern) { return matches(pattern, text); });
}

// Other parts of the review speak of these.
bool is_reviewed_elsewhere(std::string_view path) {
  if (take_prefix(path, "worktrees/")) take_field(path, "/");
  return matches_any({"HEAD", "index", "refs/*", "packed-refs", "reftable/*", "objects", "config", "gitdir",
                      "commondir", "locked", "*_HEAD", "MERGE_*", "rebase-*", "sequencer/*", "BISECT_*"},
                     path);
}

// What a clone needs to be one: its remotes, and which branch follows which.
bool is_harmless(const Setting& setting, const Sides& sides) {
  const auto& [key, value] = setting;
  const auto is_remote = [&](const std::string& name) {
    return is_plain_word(name) && run::is_servers_address(sides.sandbox_setting(text_of("remote.{}.url", name), ""));
  };
  if (matches("remote.*.url", key)) return run::is_servers_address(value);
  if (matches("remote.*.fetch", key)) return matches("*:refs/remotes/*", value);
  if (matches("branch.*.remote", key)) return is_remote(value);
  return matches("branch.*.merge", key);
}

void review_settings(const Sides& sides, Review& review) {
  const std::string file = sides.places().host + "/config";
  const std::vector<Setting> ours = sides.exists_on_host() ? settings_in(sides.host(), file) : std::vector<Setting>();
  const auto has_key = [](const std::vector<Setting>& settings, const std::string& key) {
    return std::any_of(settings.begin(), settings.end(), [&](const Setting& it) { return it.first == key; });
  };
  const bool is_new = sides.host_refs().empty();
  for (const Setting& setting : sides.sandbox_settings()) {
    if (std::find(ours.begin(), ours.end(), setting) != ours.end()) continue;
    if (is_new && run::comes_with_a_repository(setting.first)) continue;
    const std::string text = text_of("{} = {}", setting.first, setting.second);
    if (is_new && !has_key(ours, setting.first) && is_harmless(setting, sides)) {
      review.settings.push_back(setting);
      review.items.push_back({Item::Kind::setting, text});
    } else {
      review.leave_out("the setting " + text);
    }
  }
  for (const auto& [key, value] : ours) {
    if (!has_key(sides.sandbox_settings(), key) && !sides.has_host_moved("config"))
      review.leave_out("the removal of the setting " + key);
  }
}

}  // namespace

bool is_large_file(std::string_view path) {
  return is_beneath(path, kLargeFiles) && base_name(path).find_first_not_of(kHexDigits) == std::string_view::npos;
}

bool is_bookkeeping(std::string_view path) {
  if (take_prefix(path, "worktrees/")) take_field(path, "/");
  return matches_any({"logs/*", "ORIG_HEAD", "FETCH_HEAD", "AUTO_MERGE", "*MSG", "*.lock", "gc.*", "sharedindex.*",
                      "description", "info/refs", "hooks/*.sample", "lfs/tmp/*", "lfs/cache/*"},
                     path);
}

void review_files(const Sides& sides, Review& review) {
  if (sides.has_touched("config")) review_settings(sides, review);
  std::set<std::string> hooks;
  std::set<std::string> others;
  size_t large_files = 0;
  for (const std::string& path : sides.places().touched) {
    // A new repository gets these from git's template, or from sbx.
    const bool is_given = sides.host_refs().empty() && (path == "info/exclude" || path == "shallow");
    if (is_bookkeeping(path) || is_given || (path != "commondir" && is_reviewed_elsewhere(path))) continue;
    if (is_large_file(path)) {
      ++large_files;
    } else {
      is_beneath(path, "hooks") ? hooks.emplace(relative_to(path, "hooks")) : others.insert(path);
    }
  }
  if (large_files > 0) review.items.push_back({Item::Kind::large_files, counted(large_files, "file")});
  for (const std::string& hook : hooks) review.leave_out("the hook " + hook);
  if (!others.empty()) review.leave_out("git's own " + some_of(others));
}

}  // namespace sbx::git
