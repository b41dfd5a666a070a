#include "plan/stages.hpp"

#include <algorithm>

#include "confine/environment.hpp"
#include "host/libraries.hpp"
#include "util/embedded.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

bool landlock_judges_reads(const ProcessPlan& process) {
  return (process.layers.handled.fs & landlock::kReadFile) != 0;
}

// Whether the host's directory will be there without the loader asking for it.
bool shows_host_path(std::string_view path, const PathRules& rules, const Layout& layout) {
  if (find_enclosing(rules.hidden, path) != rules.hidden.end()) return false;
  return !layout.enclosing(path).second.is_own() || !permissions_at(rules.granted, path).empty();
}

bool can_name_descriptors(const Machine& machine, const PathRules& rules, const Layout& layout) {
  const bool is_fresh = layout.enclosing("/proc").second.kind == Mount::Kind::processes;
  return shows_host_path("/proc", rules, layout) && (is_fresh || machine.can_name_descriptors());
}

bool policy_covers(const LoaderGrant& grant, const PathRules& rules, Resolver& resolver) {
  const ResolvedPath file = resolver.resolve(grant.path);
  if (file.per_process) return false;  // /proc/self/cwd is not beneath /proc
  return file.is_missing() || permissions_at(rules.granted, file.path).has(grant.permissions);
}

bool rules_give_reading(const ProcessPlan& process) {
  return process.confinement.path_rules && (process.layers.withheld & landlock::kReadFile) == 0;
}

// Only execve heeds x, so a filter that refuses it leaves just the reading to be taken away.
bool policy_covers_allowance(const seccomp::Selection& exact, const PathRules& rules, Resolver& resolver,
                             const ProcessPlan& process) {
  constexpr auto kExecutingCalls = kernel::SyscallSet::of("execve execveat");
  const bool may_execute =
      !process.use_seccomp || exact.allowed.has_any(kExecutingCalls) || process.confinement.permits(Promise::exec);
  const Permissions heeded = may_execute ? kReadExecute : kRead;
  // Settles most policies without looking up a path.
  if (!rules_give_reading(process) || !permissions_at(rules.granted, "/usr/lib").has(heeded)) return false;
  return std::all_of(process.program_grants.begin(), process.program_grants.end(), [&](const LoaderGrant& grant) {
    return grant.grantor != Grantor::loader || policy_covers({grant.path, grant.permissions & heeded}, rules, resolver);
  });
}

// If the exact filter refuses these, it does not matter which files stage 1 left readable.
bool filter_admits_reading(const seccomp::Selection& exact) {
  constexpr auto kReadingCalls = kernel::SyscallSet::of("open openat openat2 execve execveat");
  return exact.allowed.has_any(kReadingCalls) || exact.facts.has(seccomp::Facts(Promise::rpath)) ||
         exact.facts.has_any({seccomp::Fact::unlimited, seccomp::Fact::reads_by_landlock});
}

std::optional<MissingFeature> obstacle_to_preloading(const Host& host, const Program& program) {
  if (!program.elf)
    return MissingFeature{"it can be executed but not read, so its kind is unknown", "make it readable"};
  if (host.machine->has_file_capabilities(program.binary)) {
    return MissingFeature{"it has file capabilities, for which the loader ignores preloads", "run a copy without them"};
  }
  if (host.ids_differ) {
    return MissingFeature{"the real and effective ids differ, for which the loader ignores preloads",
                          "make them equal"};
  }
  return std::nullopt;
}

// No rule is added for it, as the program might keep that. An observer would take the loader's read for the program's.
std::string installed_stage_two(const Machine& machine, const PathRules& rules, const Layout& layout,
                                const ProcessPlan& process) {
  if (process.observation) return {};
  const auto path = machine.find_installed_stage_two();
  if (!path || !shows_host_path(*path, rules, layout)) return {};
  const bool is_readable = !landlock_judges_reads(process) ||
                           (rules_give_reading(process) && permissions_at(rules.granted, *path).has(kRead)) ||
                           std::ranges::any_of(process.program_grants,
                                               [&](const LoaderGrant& grant) { return is_within(*path, grant.path); });
  return is_readable ? *path : std::string();
}

std::optional<MissingFeature> locate_injector(const Machine& machine, const PathRules& rules, Layout& layout,
                                              const ProcessPlan& process, StageTwo& stage) {
  const bool fits_in_memory_file = machine.can_write_out_injector();
  if (fits_in_memory_file && can_name_descriptors(machine, rules, layout)) {
    stage.installed = installed_stage_two(machine, rules, layout, process);
    return std::nullopt;
  }
  if (fits_in_memory_file && layout.mounts.at("/").is_own()) {
    stage.library = join_path("/.sbx", kInjectorName);
    layout.nodes.try_emplace(stage.library, mount_step::Node{S_IFREG | 0555, std::string(embedded_stage_two())});
    return std::nullopt;
  }
  if (auto installed = machine.find_installed_injector(kInjectorName)) {
    stage.library = std::move(*installed);
    return std::nullopt;
  }
  if (!fits_in_memory_file)
    return MissingFeature{"the file size limit leaves no room for the injector", "raise it or install sbx"};
  return MissingFeature{text_of("there is neither /proc nor an installed {} to load", kInjectorName),
                        "mount /proc or install sbx"};
}

std::string sanitizer_runtime(const ProcessPlan& process) {
  const std::vector<std::string>& needed = process.program.elf->needed;
  if (needed.empty() || !trim(process.invocation.environment.get(kPreloadVariable).value_or("")).empty()) return {};
  const std::string& first = needed.front();
  const bool insists = first.starts_with("libasan.so") || first.starts_with("libclang_rt.asan");
  return insists && is_plain_word(first) ? first : std::string();
}

}  // namespace

void plan_program_grants(const Machine& machine, const Lookup& lookup, const PathRules& rules, const Layout& layout,
                         ProcessPlan& process) {
  if (!layout.changes_anything() && rules.hidden.empty() && !landlock_judges_reads(process)) return;
  const Program& program = process.program;
  std::vector<LoaderGrant>& grants = process.program_grants;
  for (const std::string& script : program.scripts) {
    grants.push_back({script, kRead, Grantor::promise});
    grants.push_back({script, kReadExecute});
  }
  grants.push_back({program.binary, kReadExecute});
  if (program.elf && !program.is_dynamic()) return;

  for (const char* directory : kSystemLibraryDirectories) grants.push_back({directory, kRead});
  if (!program.elf) return;
  grants.push_back({program.elf->interpreter, kReadExecute});
  const bool system_is_absent = !shows_host_path("/usr/lib", rules, layout);
  LoaderFiles files = machine.find_loader_files(program, process.invocation.environment, lookup, system_is_absent);
  for (std::string& path : files.configuration) grants.push_back({std::move(path), kRead});
  for (std::string& path : files.libraries) grants.push_back({std::move(path), kRead});
}

void drop_needless_program_grants(const PathRules& rules, Resolver& resolver, ProcessPlan& process) {
  std::set<std::pair<std::string, uint64_t>> seen;
  std::erase_if(process.program_grants, [&](const LoaderGrant& grant) {
    if (grant.grantor != Grantor::loader) return false;
    return (rules_give_reading(process) && policy_covers(grant, rules, resolver)) ||
           !seen.emplace(resolver.resolve(grant.path).path, grant.permissions.bits()).second;
  });
}

std::optional<MissingFeature> locate_serving_injector(const Host& host, const PathRules& rules, Layout& layout,
                                                      const Program& program, ServingPlan& serving) {
  if (program.elf && !program.is_dynamic())
    return MissingFeature{"it is static, and loads no library", "start a dynamic program"};
  if (auto obstacle = obstacle_to_preloading(host, program)) return obstacle;
  const bool can_copy = host.machine->can_write_out_injector();
  if (can_copy && layout.mounts.at("/").is_own()) {
    serving.library = join_path("/.sbx", serving::kLibraryName);
    layout.nodes.try_emplace(serving.library,
                             mount_step::Node{S_IFREG | 0555, std::string(embedded_serving_injector())});
  } else if (auto installed = host.machine->find_installed_injector(serving::kLibraryName)) {
    serving.library = std::move(*installed);
  } else if (can_copy && can_name_descriptors(*host.machine, rules, layout)) {
    serving.manner.in_memory = true;
  } else {
    return MissingFeature{text_of("there is no {} to load", serving::kLibraryName), "install sbx"};
  }
  return std::nullopt;
}

void plan_stage_two(const Host& host, const PathRules& rules, Resolver& resolver, Layout& layout, ProcessPlan& process,
                    Findings& findings) {
  const seccomp::Selection exact = layers_for(process.confinement, process.landlock_abi).selection;
  StageTwo stage;
  stage.narrows_calls = process.use_seccomp && seccomp::loader_allowance_matters(exact);
  const bool is_covered = policy_covers_allowance(exact, rules, resolver, process);
  stage.narrows_paths =
      landlock_judges_reads(process) && (!process.use_seccomp || filter_admits_reading(exact)) && !is_covered;
  for (LoaderGrant& grant : process.program_grants)
    grant.is_covered = is_covered && grant.grantor == Grantor::loader && grant.permissions == kRead;
  stage.serves = process.serving && process.serving->manner.in_memory;
  if (process.serving) stage.first_preload = sanitizer_runtime(process);
  if (!stage.needed()) return;

  std::optional<MissingFeature> missing = obstacle_to_preloading(host, process.program);
  if (!missing && !stage.serves) missing = locate_injector(*host.machine, rules, layout, process, stage);
  if (missing) {
    findings.unenforced.push_back(
        {text_of("take the loader allowance away from {}", process.program.binary), std::move(*missing)});
    return;
  }
  if (!stage.library.empty()) process.program_grants.push_back({stage.library, kRead});
  stage.first_preload = sanitizer_runtime(process);
  process.stage_two = std::move(stage);
}

void replace_program(const Host& host, Program program, ProcessPlan& process) {
  process.program = std::move(program);
  process.invocation.arguments = process.program.arguments;
  StageTwo& stage = process.stage_two;
  stage.first_preload.clear();
  if (!process.program.is_dynamic() || obstacle_to_preloading(host, process.program)) {
    stage = {.is_early = true};
    process.layers.selection = layers_for(process.confinement, process.landlock_abi).selection;
  } else if (stage.needed()) {
    stage.first_preload = sanitizer_runtime(process);
  }
}

}  // namespace sbx
