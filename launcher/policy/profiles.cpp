#include "policy/profiles.hpp"

#include <algorithm>

#include "host/local.hpp"
#include "util/embedded.hpp"
#include "util/environment.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

constexpr std::string_view kSuffix = ".json";

std::vector<std::string> profile_directories() {
  std::vector<std::string> directories;
  if (const auto config = config_directory()) directories.push_back(join_path(*config, "policies"));
  directories.emplace_back("/etc/sbx/policies");
  return directories;
}

bool cannot_be_shadowed(std::string_view name) {
  constexpr std::string_view kNames[] = {
      "strict",      "readonly",  "netclient",    "worker",          "service",       "workspace",    "agent",
      "claude",      "codex",     "untrusted",    "hosts-anthropic", "hosts-cargo",   "hosts-github", "hosts-go",
      "hosts-maven", "hosts-npm", "hosts-openai", "hosts-pypi",      "hosts-rubygems"};
  return std::find(std::begin(kNames), std::end(kNames), name) != std::end(kNames);
}

std::optional<Profile> look_up_profile(std::string_view name) {
  if (!cannot_be_shadowed(name) && is_plain_word(name)) {
    for (const std::string& directory : profile_directories()) {
      std::string file = join_path(directory, name).append(kSuffix);
      if (link_status_of(file)) return Profile{std::string(name), std::move(file), {}};
    }
  }
  const auto text = builtin_profile(name);
  return text ? std::optional(Profile{std::string(name), {}, *text}) : std::nullopt;
}

}  // namespace

std::optional<std::string_view> builtin_profile(std::string_view name) {
  for (const EmbeddedFile& file : embedded_profiles()) {
    if (file.name == name) return file.content;
  }
  return std::nullopt;
}

Profile find_profile(std::string_view name) {
  if (name.find('/') != std::string_view::npos || name.ends_with(kSuffix)) {
    fail("{} is a file name, not a profile name; pass it to --policy", in_quotes(name));
  }
  if (auto profile = look_up_profile(name)) return std::move(*profile);
  const std::vector<Profile> profiles = all_profiles();
  std::vector<std::string_view> names;
  names.reserve(profiles.size());
  for (const Profile& profile : profiles) names.push_back(profile.name);
  fail_unknown("profile", name, names);
}

std::vector<Profile> all_profiles() {
  std::vector<Profile> profiles;
  for (const EmbeddedFile& file : embedded_profiles()) profiles.push_back(look_up_profile(file.name).value());
  for (const std::string& directory : profile_directories()) {
    for (const std::string& file : list_directory(directory).value_or(std::vector<std::string>())) {
      if (!file.ends_with(kSuffix)) continue;
      const std::string name = file.substr(0, file.size() - kSuffix.size());
      const bool taken =
          std::any_of(profiles.begin(), profiles.end(), [&](const Profile& p) { return p.name == name; });
      if (!taken && is_plain_word(name)) profiles.push_back({name, join_path(directory, file), {}});
    }
  }
  return profiles;
}

}  // namespace sbx
