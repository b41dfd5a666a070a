#include "query/file_cures.hpp"

#include "query/sight.hpp"
#include "util/error.hpp"

namespace sbx::query {
namespace {

constexpr size_t kManyFiles = 16;
constexpr size_t kMostRemembered = 10'000;

// A rule has to name what will be there at the next launch, for every process.
std::string lasting_place_of(const std::string& path, const std::string& made) {
  if (is_within(path, "/proc/self")) return "/proc";
  if (is_beneath(path, "/dev/pts")) return "/dev/pts";
  return !made.empty() && is_within(path, made) ? std::string(parent_of(made)) : path;
}

}  // namespace

std::string FileCures::with_its_kind(std::string path, Permissions wanted) {
  if (denied_in_.size() > kMostRemembered) denied_in_.clear();
  const auto is_crowded = [&](std::string_view directory) {
    const auto found = denied_in_.find({std::string(directory), wanted.bits()});
    return found != denied_in_.end() && found->second.size() == kManyFiles && parent_of(directory) != "/" &&
           !is_beneath(host_.machine->working_directory(), directory) &&
           exposure_.of(std::string(directory), wanted).empty();
  };
  for (std::string_view above = path; (above = parent_of(above)) != "/";) {
    if (is_crowded(above)) return with_its_kind(std::string(above), wanted);
  }
  std::set<std::string>& beside = denied_in_[{std::string(parent_of(path)), wanted.bits()}];
  if (beside.size() < kManyFiles) beside.insert(path);
  return path;
}

Remedy FileCures::of(Obstacle obstacle, const std::string& made) {
  const std::string warning = exposure_.of(obstacle.path, obstacle.wanted);
  obstacle.path = lasting_place_of(obstacle.path, made);
  if (breadth_ == Breadth::foresighted && obstacle.kind == Obstacle::Kind::ungranted && warning.empty() &&
      obstacle.protector.empty())
    obstacle.path = with_its_kind(obstacle.path, obstacle.wanted);
  if (known_.size() > kMostRemembered) known_.clear();
  const Key key{obstacle.path, obstacle.wanted.bits()};
  Remedy remedy = known_.contains(key) ? known_.at(key) : known_[key] = find(obstacle);
  if (!warning.empty() && !remedy.as_flags().empty()) remedy.warning = warning;
  remedy.cause = std::move(obstacle.cause);
  remedy.is_by_view = obstacle.kind != Obstacle::Kind::ungranted;
  return remedy;
}

Remedy FileCures::find(const Obstacle& obstacle) {
  if (obstacle.is_final) return {.advice = obstacle.cause};
  const bool only_reads = !obstacle.wanted.has_any(kModifying);
  std::vector<Remedy> candidates;
  if (breadth_ == Breadth::foresighted && only_reads && !policy_.system && policy_.has_path_rules() &&
      obstacle.protector.empty() && exposure_.is_among_programs(obstacle.path))
    candidates.push_back({.system = true});
  candidates.push_back(granting(obstacle, obstacle.wanted));
  if (only_lists(obstacle.wanted)) candidates.push_back(granting(obstacle, kRead));

  std::optional<std::string> flaw;
  for (Remedy& remedy : candidates) {
    // Reading can only add, unless mounts are in play.
    const bool is_sure = only_reads && plan_.sandbox().mounts.steps.empty() && plan_.sandbox().hidden.empty() &&
                         host_.machine->link_status_of(obstacle.path);
    if (!is_sure && (flaw = flaw_of(remedy, obstacle))) continue;
    const auto rule = remedy.paths.find(obstacle.path);
    if (!remedy.system)
      remedy.warning = exposure_.of(obstacle.path, rule != remedy.paths.end() ? rule->second : kAllPermissions);
    if (remedy.warning.empty() && !obstacle.protector.empty())
      remedy.warning = text_of("lifts the protection that {} gives it", obstacle.protector);
    return std::move(remedy);
  }
  return {.advice = text_of("{}, and {}", obstacle.cause, flaw.value())};
}

Remedy FileCures::granting(const Obstacle& obstacle, Permissions wanted) const {
  Remedy remedy;
  const Layout& layout = plan_.sandbox().layout;
  const ResolvedPath real = Resolver(*host_.machine).resolve(obstacle.path);
  if (!policy_.has_path_rules() && wanted.has_any(kModifying) && obstacle.protector.empty()) {
    remedy.writable.insert(obstacle.path);
    return remedy;
  }
  // A path rule closes all that no rule grants, which this one keeps as it was.
  if (!policy_.has_path_rules() && !policy_.private_root) {
    remedy.advice = "mind that the rule for / only keeps all else as it is";
    remedy.paths["/"] = policy_.readonly_root ? kReadExecute : kAllPermissions;
    if (!policy_.promises.value_or(kAllPromises).has(Promise::wpath)) remedy.paths["/"] -= Permission::write;
    if (!policy_.promises.value_or(kAllPromises).has(Promise::cpath)) remedy.paths["/"] -= Permission::create;
  }
  const bool is_writable = obstacle.kind == Obstacle::Kind::ungranted && !is_read_only_inside(layout, real.path);
  Permissions& letters = remedy.paths[obstacle.path] |= rules_.coverage().rule_to_add(real.path, wanted, is_writable);
  // A view's own rights reach what is mounted in it, so less would not be true.
  const Mount& around = layout.enclosing(real.path).second;
  if (letters.has_any(kModifying) && (real.is_directory() || S_ISREG(real.mode)) &&
      (around.kind == Mount::Kind::overlay || (around.is_own() && !around.read_only)))
    letters |= real.is_directory() ? kReadWriteCreate : kReadWrite;
  return remedy;
}

std::optional<std::string> FileCures::flaw_of(const Remedy& remedy, const Obstacle& obstacle) const {
  try {
    const Plan cured = make_plan(remedy.applied_to(policy_), host_, {.purpose = Purpose::description});
    const auto& unenforced = cured.findings().unenforced;
    if (unenforced.size() > plan_.findings().unenforced.size())
      return text_of("a rule for it would be refused: {}", unenforced.back().without_remedy());
    const Machine& machine = *host_.machine;
    if (FileRules(cured, machine, Coverage(cured.process(), machine)).allows(obstacle.path, obstacle.wanted))
      return std::nullopt;
    return text_of("no rule for {} changes that", obstacle.path);
  } catch (const Error& error) {
    return text_of("a rule for it would be refused: {}", error.what());
  }
}

void FileCures::tidy(Remedy& sum) const {
  for (auto next = sum.paths.begin(); next != sum.paths.end();) {
    auto& [path, letters] = *next;
    letters = without_implied(letters);
    const bool has_own_rule = !rules_.coverage().own(path).empty();
    Permissions above;
    for (std::string_view outer = path; !has_own_rule && outer != "/";) {
      const auto found = sum.paths.find(outer = parent_of(outer));
      if (found != sum.paths.end() && rules_.is_shown_along_with(path, outer)) above |= found->second;
    }
    if ((sum.system && exposure_.is_systems(path, letters)) || with_implied(above).has(letters)) {
      next = sum.paths.erase(next);
      continue;
    }
    if (!only_lists(letters) && !letters.has_any(kModifying)) letters |= above & kModifying;
    ++next;
  }
}

}  // namespace sbx::query
