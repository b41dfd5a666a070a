#include "run/git_settings.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx::run {
namespace {

using GitSettings = std::vector<GitSetting>;
using GitValues = std::vector<std::string>;

bool is_one_word(std::string_view text) {
  return !text.empty() && text.find(' ') == std::string_view::npos && printable(text) == text;
}

class SettingsCarrier {
 public:
  SettingsCarrier(const std::string& before, const std::string& after, const std::string& hosts)
      : before_(parse_git_config(before).value()),
        after_(parse_git_config(after).value()),
        hosts_(parse_git_config(hosts).value()),
        result_{hosts} {}

  CarriedSettings run() && {
    // Each change rewrites the file, and no work of a day makes more.
    constexpr size_t kMostChanges = 2000;
    std::vector<std::string> keys = changed_keys(before_, after_);
    if (keys.size() > kMostChanges) return {std::move(result_.text), {}, std::move(keys)};
    // The others depend on these.
    std::stable_partition(keys.begin(), keys.end(), [](const std::string& key) { return key.ends_with(".url"); });
    for (const std::string& key : keys) {
      const GitValues wanted = values_of(after_, key);
      const GitValues present = values_of(hosts_, key);
      if (wanted == present) continue;
      if (present == values_of(before_, key) && admits(key, wanted)) {
        result_.text = with_git_setting(std::move(result_.text), key, wanted);
      } else {
        result_.left_out.push_back(key);
      }
    }
    return std::move(result_);
  }

 private:
  bool admits(const std::string& key, const GitValues& values) {
    const size_t first_dot = key.find('.');
    const size_t last_dot = key.rfind('.');
    const std::string kind = key.substr(0, first_dot);
    const std::string section = key.substr(0, last_dot);
    const std::string name = key.substr(last_dot + 1);
    if (first_dot == last_dot || printable(key) != key) return false;
    const std::string subject = section.substr(first_dot + 1);
    if (kind == "branch") return admits_tracking(section, name, values);
    if (values.empty() || (kind != "remote" && kind != "submodule")) return false;
    if (name == "url") return admits_address(kind, subject, values);
    if (kind == "submodule") return name == "active" && values == GitValues{"true"} && has_address(section);
    return name == "fetch" && new_.contains(section) && std::ranges::all_of(values, [&](const std::string& refspec) {
             return is_one_word(refspec) && std::ranges::count(refspec, ':') == 1 &&
                    matches(text_of("*refs/*:refs/remotes/{}/*", subject), refspec);
           });
  }

  bool has_address(const std::string& section) const {
    return new_.contains(section) || !values_of(hosts_, section + ".url").empty();
  }

  bool admits_address(const std::string& kind, const std::string& subject, const GitValues& values) {
    const std::string section = kind + '.' + subject;
    const bool has_good_name = kind == "remote" ? is_plain_word(subject) : subject.find("..") == std::string::npos;
    if (!has_good_name || has_address(section) || values.size() != 1 || !is_servers_address(values[0])) return false;
    new_.insert(section);
    result_.added.push_back(text_of("the {} {} ({})", kind, subject, values[0]));
    return true;
  }

  // Any other name would be taken for a path. A dot is the repository itself.
  bool admits_tracking(const std::string& section, const std::string& name, const GitValues& values) const {
    const GitValues remotes = values_of(after_, section + ".remote");
    const bool follows_known_remote = std::ranges::all_of(
        remotes, [&](const std::string& remote) { return remote == "." || has_address("remote." + remote); });
    return follows_known_remote && (name == "remote" || name == "merge" || name == "rebase") &&
           std::ranges::all_of(values, [&](const std::string& value) {
             if (name == "rebase") return value == "true" || value == "false";
             return name == "remote" || (value.starts_with("refs/") && is_one_word(value));
           });
  }

  const GitSettings before_;
  const GitSettings after_;
  const GitSettings hosts_;
  CarriedSettings result_;
  std::set<std::string> new_;  // the sections whose address has been carried
};

}  // namespace

bool is_servers_address(std::string_view url) {
  if (!is_one_word(url)) return false;
  if (url.starts_with("https://")) return true;
  const bool has_scheme = take_prefix(url, "ssh://");
  // NAME::ADDRESS runs git-remote-NAME.
  if (!has_scheme && (url.find("://") != std::string_view::npos || url.find("::") != std::string_view::npos ||
                      url.find(':') >= url.find('/')))
    return false;
  const std::string_view login = take_field(url, ":/");
  const auto words = split(login, "@", true);
  return std::all_of(words.begin(), words.end(), is_plain_word) && !url.starts_with(':') && !url.starts_with('-');
}

bool comes_with_a_repository(std::string_view key) {
  constexpr std::string_view kKeys[] = {"core.repositoryformatversion", "core.filemode", "core.bare",
                                        "core.logallrefupdates",        "core.worktree", "extensions.objectformat",
                                        "extensions.refstorage"};
  return std::ranges::find(kKeys, key) != std::end(kKeys);
}

std::vector<std::string> changed_keys(const GitSettings& before, const GitSettings& after) {
  std::map<std::string_view, std::pair<GitValues, GitValues>> by_key;
  for (const GitSetting& setting : before) by_key[setting.key].first.push_back(setting.value);
  for (const GitSetting& setting : after) by_key[setting.key].second.push_back(setting.value);
  std::vector<std::string> keys;
  for (const GitSettings* settings : {&after, &before}) {
    for (const GitSetting& setting : *settings) {
      const auto values = by_key.extract(setting.key);
      if (values && values.mapped().first != values.mapped().second) keys.push_back(setting.key);
    }
  }
  return keys;
}

CarriedSettings carry_settings(const std::string& before, const std::string& after, const std::string& hosts) {
  return SettingsCarrier(before, after, hosts).run();
}

}  // namespace sbx::run
