#include "plan/git_identity.hpp"

#include "plan/hiding.hpp"
#include "util/git_config.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

class IdentityLender {
 public:
  IdentityLender(Resolver& resolver, PathRules& rules, Layout& layout, bool has_ssh_agent)
      : resolver_(resolver), rules_(rules), layout_(layout), has_ssh_agent_(has_ssh_agent) {}

  // Each included file gets a stand-in under the same condition, as people have one address for work.
  std::string identity_in(const std::string& named) {
    constexpr size_t kMostFiles = 32;
    const std::string path = named.starts_with("~/") ? home_ + named.substr(1) : named;
    const std::string file = resolver_.resolve(path).path;
    if (++files_ > kMostFiles || is_hidden_for_good(file, rules_)) return "";
    const auto settings =
        parse_git_config(resolver_.machine().read_small_file(file).value_or("")).value_or(std::vector<GitSetting>());
    if (const auto formats = values_of(settings, "gpg.format"); !formats.empty())
      signs_ = has_ssh_agent_ && formats.back() == "ssh";
    std::string identity;
    for (const GitSetting& setting : settings) {
      const bool is_for_signing =
          setting.key == "gpg.format" || setting.key == "user.signingkey" || matches("*.gpgsign", setting.key);
      if (setting.key == "user.name" || setting.key == "user.email" || (signs_ && is_for_signing))
        identity += with_git_setting("", setting.key, {setting.value});
      if (setting.key != "include.path" && !matches("includeif.*.path", setting.key)) continue;
      const std::string included =
          identity_in(setting.value.starts_with("~/") ? setting.value : join_path(parent_of(path), setting.value));
      if (!included.empty())
        identity += with_git_setting("", replace_all(setting.key, ":~/", ':' + home_ + '/'), {show(included)});
    }
    return identity;
  }

  std::string show(const std::string& settings) {
    std::string path = text_of("/.sbx/gitconfig.{}", ++shown_);
    layout_.nodes.try_emplace(path, mount_step::Node{S_IFREG | 0444, settings});
    rules_.views.push_back({{path}, kRead, Grantor::view, false, false, {"project"}});
    return path;
  }

 private:
  Resolver& resolver_;
  PathRules& rules_;
  Layout& layout_;
  const bool has_ssh_agent_;
  const std::string home_ = resolver_.machine().home_directory().value_or("");
  bool signs_ = false;
  size_t files_ = 0;
  size_t shown_ = 0;
};

}  // namespace

void lend_git_identity(Resolver& resolver, PathRules& rules, Layout& layout, Environment& environment) {
  constexpr const char* kVariable = "GIT_CONFIG_SYSTEM";
  if (environment.get(kVariable)) return;
  IdentityLender lender(resolver, rules, layout, environment.get("SSH_AUTH_SOCK").has_value());
  std::string identity;
  for (const char* file : {"~/.config/git/config", "~/.gitconfig"}) identity += lender.identity_in(file);
  if (!identity.empty()) environment.set(kVariable, lender.show("[include]\npath = /etc/gitconfig\n" + identity));
}

}  // namespace sbx
