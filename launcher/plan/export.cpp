#include "plan/export.hpp"

#include "confine/environment.hpp"
#include "host/injector.hpp"
#include "plan/advice.hpp"
#include "plan/confinement.hpp"
#include "plan/views.hpp"
#include "policy/keys.hpp"
#include "util/files.hpp"

namespace sbx {
namespace {

constexpr size_t kLongestVariable = 128 << 10;  // the kernel's limit, with the name and the final NUL

void refuse_launcher_keys(const Policy& policy) {
  for (const Key& key : policy_keys()) {
    if (!key.needs_launcher || key.write(policy).type == json::Value::Type::null) continue;
    fail("{} needs the launcher; remove it, or put sbx-launch in front of the command", key.name);
  }
  if (policy.backend == Backend::container) fail("the container backend needs the launcher");

  if (policy.network.mode != NetworkMode::host)
    fail("network needs the launcher; use --deny \"inet dns\", or put sbx-launch in front of the command");
}

void refuse_unless_it_loads_the_library(const Program& program) {
  const auto refuse = [&](std::string_view reason) {
    fail("{} would run unconfined: {}; put sbx-launch in front of it instead", program.binary, reason);
  };
  if (!program.elf) refuse("it cannot be read, so it may be static");
  if (!program.is_dynamic()) refuse("it is static, and loads no library");
  if (has_file_capabilities(program.binary)) refuse("it has file capabilities, for which the loader ignores preloads");
  if ((status_of(program.binary).value().st_mode & (S_ISUID | S_ISGID)) != 0) {
    refuse("it is setuid or setgid, for which the loader ignores preloads");
  }
}

// A path that is missing now may be there when the program starts.
PathRules rules_for_later(const Policy& policy, const Confinement& confinement) {
  Resolver resolver;
  PathRules rules = resolve_path_rules(policy, confinement.file_promises, resolver);
  for (const PathGrant& grant : rules.skipped) rules.granted.try_emplace(grant.path, grant);
  for (const PathGrant* rule : narrowing_rules(rules, confinement)) {
    fail("{}: {} is read-only beneath a writable directory, which needs the launcher", rule->origin.label, rule->path);
  }
  return rules;
}

std::string encode(const Confinement& confinement, std::span<const Grant> grants, std::span<const PortGrant> ports) {
  std::vector<char> buffer(kLongestVariable - wire::kVariable.size() - 1);
  TextWriter text(buffer);
  wire::encode(confinement, grants, text, ports);
  if (text.overflowed())
    fail("the policy outgrows the kernel's 128 KiB for a variable; grant directories, or use the launcher");
  return std::string(text.text());
}

}  // namespace

Export export_policy(const Policy& policy, const std::optional<Program>& program) {
  refuse_launcher_keys(policy);
  Confinement confinement = confinement_of(policy);
  PathRules rules = rules_for_later(policy, confinement);
  std::vector<Grant> grants;
  const auto add = [&](const PathGrant& grant) {
    grants.push_back({grant.path.c_str(), grant.permissions, grant.grantor, grant.optional});
  };
  for (const auto& [path, grant] : rules.granted) add(grant);
  for (const PathGrant& grant : rules.promised) add(grant);
  if (program) {
    refuse_unless_it_loads_the_library(*program);
    confinement.opens_without_rpath = !program->scripts.empty();
    for (const std::string& script : program->scripts) grants.push_back({script.c_str(), kRead, Grantor::promise});
  }
  auto library = find_installed_injector();
  if (!library) {
    fail("this sbx-launch's {} is not installed, or its path holds a space or a colon, which LD_PRELOAD cannot",
         kInjectorName);
  }
  return {std::move(*library), encode(confinement, grants, port_grants(policy)), std::move(rules.to_create),
          futile_write_grants(policy, rules.granted, true)};
}

}  // namespace sbx
