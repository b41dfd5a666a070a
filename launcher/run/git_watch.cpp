#include "run/git_watch.hpp"

#include <poll.h>

#include "host/local.hpp"
#include "plan/project.hpp"
#include "run/git_settings.hpp"
#include "util/files.hpp"
#include "util/replacement.hpp"
#include "util/strings.hpp"

namespace sbx::run {
namespace {

constexpr size_t kMostNamed = 40;

// Whatever of a git directory's hooks and settings a plain clone would not have.
std::vector<std::string> oddities_in(const std::string& repository) {
  std::vector<std::string> found;
  for (const std::string& hook : list_directory(repository + "/hooks").value_or(std::vector<std::string>())) {
    if (!hook.ends_with(".sample")) found.push_back("the hook " + hook);
  }
  if (link_status_of(repository + "/commondir")) found.emplace_back("a commondir");
  const auto text = read_regular_file(AT_FDCWD, repository + "/config");
  const auto settings = text ? parse_git_config(*text) : std::nullopt;
  if (!settings) found.emplace_back("settings that cannot be read");
  for (const GitSetting& setting : settings.value_or(std::vector<GitSetting>())) {
    const auto is_it = [&](std::string_view pattern) { return matches(pattern, setting.key); };
    constexpr std::string_view kOfAClone[] = {"remote.*.url",   "remote.*.fetch",  "branch.*.remote",
                                              "branch.*.merge", "submodule.*.url", "submodule.*.active"};
    if (!comes_with_a_repository(setting.key) && std::ranges::none_of(kOfAClone, is_it)) found.push_back(setting.key);
  }
  return found;
}

}  // namespace

void warn_of_git_redirections(const std::vector<std::string>& paths, const Warn& warn) {
  for (const std::string& path : paths) {
    if (!link_status_of(path)) continue;
    warn(
        text_of("{} appeared during the run. It makes git take hooks and settings from elsewhere; remove it before "
                "you run git there",
                path));
  }
}

bool GitWatch::open(const Plan& plan) {
  plan_ = &plan.sandbox();
  configs_ = plan_->git_configs;
  window_.open(std::vector<std::string>(configs_.empty() ? 0 : 1, kPrivateGitDirectory));
  return !plan_->git_redirections.empty() || !plan_->repositories.empty();
}

void GitWatch::serve() {
  window_.serve();
  for (size_t index = 0; index < configs_.size(); ++index) {
    try {
      take_in_hosts_changes(index);
    } catch (const Error&) {  // the sandbox has spoilt its copy, which is reported at the end
    }
  }
}

void GitWatch::take_in_hosts_changes(size_t index) {
  PrivateGitConfig& config = configs_[index];
  const auto hosts = read_regular_file(AT_FDCWD, config.original);
  if (!hosts || hosts == config.content) return;
  const Fd directory = open_resolved(window_.directory(0), std::to_string(index).c_str(), O_PATH | O_DIRECTORY);
  Replacement replacement(directory.get(), "config", ".lock", true);
  const auto before = parse_git_config(config.content);
  const auto after = parse_git_config(*hosts);
  auto own = read_regular_file(directory.get(), "config");
  if (replacement.is_locked_out() || !before || !after || !own || !parse_git_config(*own)) return;
  if (own == config.content) {
    own = hosts;
  } else {
    for (const std::string& key : changed_keys(*before, *after))
      own = with_git_setting(*own, key, values_of(*after, key));
  }
  replacement.commit(*own);
  config.content = *hosts;
}

void GitWatch::carry_out(size_t index) {
  const auto& [original, before] = configs_[index];
  if (window_.directory(0) < 0) return;
  const auto after = read_regular_file(window_.directory(0), text_of("{}/config", index));
  if (after == before) return;
  if (!after || !parse_git_config(*after) || !parse_git_config(before)) fail("they cannot be read");
  const std::string name(base_name(original));
  const Fd directory = open_resolved(AT_FDCWD, std::string(parent_of(original)).c_str(), O_PATH | O_DIRECTORY);
  std::optional<Replacement> replacement;
  constexpr int kPauseInMilliseconds = 20;
  for (int tries = 50; replacement.emplace(directory.get(), name, ".lock", true).is_locked_out() && --tries > 0;)
    poll(nullptr, 0, kPauseInMilliseconds);
  const auto hosts = read_regular_file(directory.get(), name);
  if (!hosts || !parse_git_config(*hosts)) fail("the host's cannot be read");
  const CarriedSettings carried = carry_settings(before, *after, *hosts);
  if (!carried.left_out.empty()) {
    warn_(text_of("the changes to these git settings held only inside, and {} does not get them: {}", original,
                  some_of(carried.left_out, kMostNamed)));
  }
  if (carried.text != hosts) replacement->commit(carried.text);
  for (const std::string& added : carried.added) warn_(text_of("the sandbox has added {} to {}", added, original));
}

// Git runs their hooks and obeys their settings, from the repository around them too.
void GitWatch::warn_of_new_submodules(const std::string& repository) const {
  for (const std::string& submodule : submodules_of(this_machine(), repository)) {
    if (std::ranges::find(plan_->repositories, submodule) != plan_->repositories.end()) continue;
    if (const auto oddities = oddities_in(submodule); !oddities.empty()) {
      warn_(text_of("{} appeared during the run, with {}; look at that before you run git here", submodule,
                    some_of(oddities, kMostNamed)));
    }
    warn_of_new_submodules(submodule);
  }
}

void GitWatch::finish(Outcome& /*outcome*/) {
  for (size_t index = 0; index < configs_.size(); ++index) {
    try {
      carry_out(index);
    } catch (const Error& error) {
      warn_(
          text_of("the sandbox's changes to the settings in {} are lost: {}", configs_[index].original, error.what()));
    }
  }
  window_.close();
  warn_of_git_redirections(plan_->git_redirections, warn_);
  for (const std::string& repository : plan_->repositories) warn_of_new_submodules(repository);
}

}  // namespace sbx::run
