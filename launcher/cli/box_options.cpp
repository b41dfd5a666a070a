#include "box/document.hpp"
#include "box/policy.hpp"
#include "cli/box.hpp"
#include "cli/output.hpp"
#include "host/local.hpp"
#include "policy/loader.hpp"
#include "policy/profiles.hpp"
#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx::cli {

box::Box with_options(box::Box box, const Arguments& arguments) {
  if (!arguments.has_policy_flags()) return box;
  if (!arguments.values_of("--no-paths").empty() || !arguments.values_of("--project").empty())
    fail("a box gets its paths from `box add`");
  if (!arguments.values_of("--overlay-home").empty()) print_warning("--overlay-home: a box has a home of its own");
  // The user's own profiles are files too, whose relative paths must not start wherever the box is launched.
  std::vector<std::string> profiles = arguments.values_of("--profile");
  Policy options;
  for (const std::string& name : profiles) {
    if (!find_profile(name).file.empty()) PolicyLoader(options).merge_profile(name);
  }
  std::erase_if(profiles, [](const std::string& name) { return !find_profile(name).file.empty(); });
  options = arguments.policy(std::move(options), "--profile");
  for (const auto& [key, rule] : options.hide) {
    if (!rule.relative.empty() && !rule.optional && !link_status_of(rule.path))
      print_warning(text_of("{}: {} does not exist; end it with ? if it is meant for other projects", rule.origin.label,
                            rule.path));
  }
  box::add_options(box, profiles, std::move(options));
  return box;
}

Policy policy_of_chosen_box(const Arguments& arguments) {
  Policy policy = box::policy_of(with_options(box::load_box(chosen_box(arguments)), arguments));
  policy.cwd = PathEntry{home_directory().value_or("/")};
  return policy;
}

}  // namespace sbx::cli
