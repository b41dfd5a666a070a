#include "plan/export.hpp"

#include "confine/environment.hpp"
#include "plan/advice.hpp"
#include "plan/confinement.hpp"
#include "plan/serving.hpp"
#include "plan/system_files.hpp"
#include "plan/views.hpp"
#include "policy/ways.hpp"

namespace sbx {
namespace {

void refuse_unless_it_loads_the_library(const Program& program, const Machine& machine) {
  const auto refuse = [&](std::string_view reason) {
    fail("{} would run unconfined: {}; put sbx-launch in front of it instead", program.binary, reason);
  };
  if (!program.elf) refuse("it cannot be read, so it may be static");
  if (!program.is_dynamic()) refuse("it is static, and loads no library");
  if (machine.has_file_capabilities(program.binary))
    refuse("it has file capabilities, for which the loader ignores preloads");
  if ((machine.status_of(program.binary).value().st_mode & (S_ISUID | S_ISGID)) != 0) {
    refuse("it is setuid or setgid, for which the loader ignores preloads");
  }
}

// A path that is missing now may be there when the program starts.
PathRules rules_for_later(const Policy& policy, const Confinement& confinement, const Machine& machine,
                          Findings& findings) {
  Resolver resolver(machine);
  PathRules rules = resolve_all_rules(policy, {}, confinement.file_promises, resolver, findings);
  add_locale_data(policy, resolver, rules);
  for (const PathGrant& grant : rules.skipped) rules.granted.try_emplace(grant.path, grant);
  for (const PathGrant* rule : narrowing_rules(rules)) {
    fail("{}: {} is read-only beneath a writable directory, which needs the launcher", rule->origin.label, rule->path);
  }
  return rules;
}

// Those that a distribution makes, such as /lib and /var/run, stay as they are.
bool may_be_switched(const Symlink& link) {
  const std::string_view above = parent_of(link.path);
  return above != "/" && above != "/var" && above != "/usr" && !is_within(above, "/dev") && !is_within(above, "/proc");
}

// The variables hold real paths, so that no link can lead them astray later.
void warn_of_links(const PathRules& rules, Findings& findings) {
  std::set<std::string> named;
  for (const auto& [path, grant] : rules.granted) {
    if (!grant.written || grant.origin.is_builtin()) continue;
    for (const Symlink& link : grant.links) {
      if (!may_be_switched(link) || !named.insert(link.path).second) continue;
      findings.warnings.push_back(
          text_of("{}: {} is a link, and the variables hold only where it leads now, {}; print them again whenever it "
                  "is switched",
                  grant.origin.label, link.path, link.target));
    }
  }
}

std::string encode(const Confinement& confinement, std::span<const Grant> grants, std::span<const PortGrant> ports,
                   std::string_view serving) {
  std::vector<char> buffer(wire::kLongestVariable - wire::kVariable.size() - 1);
  TextWriter text(buffer);
  wire::encode(confinement, grants, text, ports, serving);
  if (text.overflowed())
    fail("the policy outgrows the kernel's 128 KiB for a variable; grant directories, or use the launcher");
  return std::string(text.text());
}

}  // namespace

Export export_policy(const Policy& policy, const Machine& machine, const std::optional<Program>& program) {
  require_offered(policy, Way::env);
  Confinement confinement = confinement_of(policy);
  Findings findings;
  PathRules rules = rules_for_later(policy, confinement, machine, findings);
  for (std::string& advice : futile_write_grants(policy, rules.granted, true))
    findings.warnings.push_back(std::move(advice));
  warn_of_links(rules, findings);
  std::vector<Grant> grants;
  const auto add = [&](const PathGrant& grant) {
    grants.push_back({grant.path.c_str(), grant.permissions, grant.grantor, grant.optional});
  };
  for (const auto& [path, grant] : rules.granted) add(grant);
  for (const PathGrant& grant : rules.promised) add(grant);
  if (program) {
    refuse_unless_it_loads_the_library(*program, machine);
    confinement.opens_without_rpath = !program->scripts.empty();
    for (const std::string& script : program->scripts) grants.push_back({script.c_str(), kRead, Grantor::promise});
  }
  const std::string_view name = policy.serving ? serving::kLibraryName : kInjectorName;
  auto library = machine.find_installed_injector(name);
  if (!library) {
    fail("this sbx-launch's {} is not installed, or its path holds a space or a colon, which LD_PRELOAD cannot", name);
  }
  std::string second_phase;
  if (policy.serving) {
    Resolver resolver(machine);
    ServingPlan serving = plan_serving(policy, confinement, rules, resolver, findings);
    serving.library = *library;
    second_phase = text_of_serving(serving);
    grants.push_back({library->c_str(), kRead, Grantor::promise});
  }
  return {*library, encode(confinement, grants, port_grants(policy), second_phase), std::move(rules.to_create),
          std::move(findings.warnings)};
}

}  // namespace sbx
