#include "plan/secrets.hpp"

#include "plan/hiding.hpp"
#include "plan/system_files.hpp"
#include "util/error.hpp"

namespace sbx {
namespace {

bool may_make_entries_at(std::string_view path, const Policy& policy, const PathRules& rules) {
  const Permissions around = permissions_at(rules.granted, parent_of(path)) | permissions_without_a_rule(policy);
  return around.has(Permission::create) || promised_writable_above(path, rules);
}

std::string add_own_file(const char* path, std::string content, PathRules& rules, Layout& layout) {
  layout.nodes.insert_or_assign(path, mount_step::Node{S_IFREG | 0644, std::move(content)});
  rules.views.push_back({{path, S_IFREG}, kRead, Grantor::view, false, false, {"secrets"}});
  return path;
}

}  // namespace

void hide_secrets_files(const Policy& policy, const Target& target, Resolver& resolver, PathRules& rules,
                        SandboxPlan& sandbox) {
  const bool is_audited = target.observation && target.observation->audits;
  for (const auto& [name, secret] : policy.network.traffic.secrets) {
    if (secret.file.empty()) continue;
    const ResolvedPath file = resolver.resolve(secret.file);
    if (file.per_process)
      fail("the file of the secret {} has to be one that can be hidden, which {} is not", name, secret.file);
    refuse_planted_output("secrets", file, policy, is_audited, resolver.machine(), rules);
    if (const auto grant = rules.granted.find(file.path);
        grant != rules.granted.end() && grant->second.written && !grant->second.is_match)
      fail("{} grants {}, which holds the secret {}", grant->second.origin.label, file.path, name);
    rules.granted.erase(file.path);
    hide_implicitly(secret.file, "secrets", resolver, rules, true);
    if (is_audited || may_make_entries_at(file.path, policy, rules)) sandbox.secrets_within_reach.insert(name);
  }
}

void warn_of_exposed_rotation(const Policy& policy, Resolver& resolver, const PathRules& rules, const Layout& layout,
                              const ProcessPlan& process, Findings& findings) {
  for (const auto& [name, secret] : policy.network.traffic.secrets) {
    if (secret.file.empty()) continue;
    const std::string file = resolver.resolve(secret.file).path;
    const std::string directory = resolver.resolve(parent_of(secret.file)).path;
    const bool has_versions = is_beneath(parent_of(file), directory) && is_exposed(directory, rules, process) &&
                              find_enclosing(rules.hidden, directory) == rules.hidden.end();
    if (!layout.mounts.contains(file) && !has_versions) continue;
    findings.warnings.push_back(
        text_of("if a rename or a link replaces {} during the run, the sandbox can read the new value of {}; keep it "
                "in a directory "
                "that the policy hides",
                secret.file, name));
  }
}

void add_trust(const Policy& policy, const Trust& trust, Resolver& resolver, PathRules& rules, Layout& layout,
               Environment& environment) {
  const bool has_own_root = layout.mounts.at("/").is_own();
  const auto is_hidden = [&](const std::string& path) {
    return find_enclosing(rules.hidden, path) != rules.hidden.end();
  };
  std::string bundle = trust.bundle_path;
  if (!bundle.empty() && !is_hidden(resolver.resolve(bundle).path)) {
    replace_by_text(bundle.c_str(), trust.bundle, "secrets", resolver, rules, layout);
  } else if (has_own_root) {
    bundle = add_own_file("/.sbx/certificates.pem", trust.bundle, rules, layout);
  } else {
    fail(
        "the sandbox has no trust store to which sbx could add its certificate authority; install ca-certificates, or "
        "add --private-root");
  }
  for (const auto& [path, content] : trust.other_stores) {
    const bool is_shown = !policy.has_path_rules() ? !layout.enclosing(path).second.is_own()
                                                   : permissions_at(rules.granted, path).has(Permission::read) ||
                                                         layout.enclosing(path).second.kind == Mount::Kind::overlay;
    if (is_shown && !is_hidden(path)) replace_by_text(path.c_str(), content, "secrets", resolver, rules, layout);
  }
  for (const std::string& name : trust.variables) environment.set(name, bundle);
  // These add to a program's own certificates, and it would parse the whole bundle at each start.
  const std::string additions =
      has_own_root ? add_own_file("/.sbx/added-certificates.pem", trust.additions, rules, layout) : bundle;
  for (const char* name : {"NODE_EXTRA_CA_CERTS", "DENO_CERT"}) environment.set(name, additions);
}

}  // namespace sbx
