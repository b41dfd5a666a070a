#include "plan/status_file.hpp"

#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx {

void add_status_file(const Policy& policy, const Target& target, const Machine& machine, PathRules& rules,
                     Layout& layout) {
  if (policy.network.mode == NetworkMode::none || !layout.mounts.at("/").is_own() || !machine.can_write_out_injector())
    return;  // or any file, under that limit
  std::string text = text_of(
      "# This is an sbx sandbox. Only its user can grant more, from a terminal outside:\n"
      "#   sbx-launch allow -s {0} --allow-host HOST | --ro PATH | --rw PATH\n"
      "version 1\nname {0}\nnetwork {1}\n",
      target.name, policy.network.mode == NetworkMode::allow ? "allowlist" : "host");
  for (const auto& [path, grant] : rules.granted) {
    if (grant.modifies() && grant.is_directory()) text += "writable " + printable(path) + '\n';
  }
  if (policy.network.mode == NetworkMode::allow) {
    for (const HostRule& rule : policy.network.reachable()) text += "host " + rule.text() + '\n';
  }
  layout.nodes.try_emplace(kStatusFile, mount_step::Node{S_IFREG | 0644, std::move(text)});
  rules.views.push_back({{kStatusFile, S_IFREG}, kRead, Grantor::view, false, false, {"sbx's status"}});
}

}  // namespace sbx
