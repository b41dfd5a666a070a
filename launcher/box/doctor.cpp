#include "box/doctor.hpp"

#include "box/agents.hpp"
#include "box/policy.hpp"
#include "run/forecast.hpp"
#include "run/probes.hpp"
#include "run/self_test.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/quoting.hpp"

namespace sbx::box {
namespace {

class Doctor {
 public:
  explicit Doctor(run::ServicesFor services_for) : services_for_(services_for) {}

  std::vector<Finding> examine(const std::vector<std::string>& boxes) && {
    for (const auto& [name, tried, failure] : run::test_layers(host_, services_for_)) {
      findings_.push_back({name, failure ? text_of("{}; {}", failure->cause, failure->remedy) : ""});
    }
    attempt("agents", "correct that line", [&] { agents_ = load_agents(); });
    for (const std::string& name : boxes) {
      Box box;
      if (attempt(name + ": definition", text_of("correct the file, or run `sbx-launch box delete {}`", name),
                  [&] { box = load_box(name); }))
        examine(box);
    }
    return std::move(findings_);
  }

 private:
  template <typename Check>
  bool attempt(std::string subject, std::string_view remedy, Check check) {
    try {
      check();
      findings_.push_back({std::move(subject), ""});
      return true;
    } catch (const Error& error) {
      findings_.push_back({std::move(subject), text_of("{}; {}", error.what(), remedy)});
      return false;
    }
  }

  void examine(const Box& box) {
    const std::string home = home_of(box.name);
    const bool has_home = attempt(box.name + ": home", "make it with `mkdir -m 700`", [&] {
      const auto status = link_status_of(home);
      if (!status || !S_ISDIR(status->st_mode)) fail("{} is not a directory", home);
    });
    for (const auto& [path, writable] : box.projects) {
      attempt(text_of("{}: {}", box.name, path),
              text_of("restore it, or run `sbx-launch box remove -s {} {}`", box.name, shell_word(path)),
              [&, &path = path] {
                if (const auto problem = problem_with_grant(path)) throw Error(*problem);
              });
    }
    Policy policy;
    const bool can_run =
        has_home && attempt(box.name + ": policy", "see " + definition_of(box.name), [&] {
          (policy = policy_of(box)).cwd = PathEntry{"/"};
          if (const auto refusal = run::forecast(policy, Way::command, services_for_(policy)).refusal())
            throw Error(*refusal);
        });
    if (can_run && !agents_.empty()) examine_agent(box, policy);
  }

  void examine_agent(const Box& box, Policy policy) {
    const auto known = agents_.find(box.agent);
    const std::string install =
        known != agents_.end() && !known->second.install.empty() ? known->second.install : "COMMAND";
    if (!box.projects.empty() && !problem_with_grant(box.projects.begin()->first))
      policy.cwd = PathEntry{box.projects.begin()->first};
    attempt(text_of("{}: agent {}", box.name, box.agent),
            text_of("install it with `sbx-launch box run -s {} {}`", box.name, shell_word(install)), [&] {
              make_plan(policy, host_, {find_agent(agents_, box.agent).command, Environment::of_this_process()});
            });
  }

  const run::ServicesFor services_for_;
  const Host host_ = run::probe_host();
  Agents agents_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> examine(const std::vector<std::string>& boxes, run::ServicesFor services_for) {
  return Doctor(services_for).examine(boxes);
}

}  // namespace sbx::box
