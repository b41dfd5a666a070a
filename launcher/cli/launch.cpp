#include "cli/launch.hpp"

#include "api/services.hpp"
#include "changes/inventory.hpp"
#include "control/address.hpp"
#include "host/local.hpp"
#include "observe/connect_watcher.hpp"
#include "observe/detector.hpp"
#include "observe/explanation.hpp"
#include "observe/sentry.hpp"
#include "plan/hiding.hpp"
#include "run/report.hpp"
#include "run/supervisor.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/quoting.hpp"

namespace sbx::cli {
namespace {

void refuse_same_file(std::string_view flag, std::string_view name, std::string_view other,
                      const Arguments& arguments) {
  const ResolvedPath file = resolve_path(absolute(name));
  const std::string_view others = arguments.value(other).value_or("");
  if (!others.empty() && !file.per_process && !S_ISCHR(file.mode) && resolve_path(absolute(others)).path == file.path)
    fail("{} would overwrite the file of {}, {}; give it one of its own", flag, other, name);
}

// It is overwritten, so it has to be the file that the user means.
void refuse_planted(std::string_view flag, std::string_view name, const Policy& policy, const Arguments& arguments) {
  Resolver resolver(this_machine());
  ResolvedPath file = resolver.resolve(absolute(name));
  std::erase_if(file.links, [](const Symlink& link) { return is_within(link.path, "/proc"); });
  if (file.links.empty()) return;
  const PathRules rules = resolve_path_rules(policy, policy.named_promises, resolver);
  refuse_planted_output(flag, file, policy, arguments.has("--audit"), this_machine(), rules);
}

Fd open_for_explanation(const std::string& name, const Policy& policy, const Arguments& arguments) {
  refuse_same_file("--explain", name, "--log", arguments);
  if (S_ISREG(resolve_path(absolute(name)).mode)) refuse_planted("--explain", name, policy, arguments);
  Fd fd = open_path(name.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, 0666);
  require(check(fd.get(), "write", name.c_str()));
  return fd;
}

// As the first --allow-host would.
void start_allowlist(Policy& policy, const Arguments& arguments) {
  if (arguments.has("--audit")) fail("--ask has nothing to ask under --audit, which lets every host be reached");
  if (policy.network.mode == NetworkMode::none && !arguments.values_of("--no-network").empty())
    fail("--ask contradicts --no-network; remove one of them");
  policy.network.set_mode(NetworkMode::allow);
}

// The arguments ask to observe, record or name it.
[[noreturn]] void launch_watched(const Policy& policy, std::vector<std::string> command, const Arguments& arguments) {
  const bool audits = arguments.has("--audit");
  const bool asks = arguments.has("--ask");
  const bool is_observed = audits || arguments.has("--explain");
  const auto given_name = arguments.value("--name");
  run::occupy_standard_streams();
  std::unique_ptr<run::Report> report_file;
  if (const auto name = arguments.value("--report")) {
    for (const char* flag : {"--log", "--explain"}) refuse_same_file("--report", *name, flag, arguments);
    refuse_planted("--report", *name, policy, arguments);
    report_file = std::make_unique<run::Report>(std::string(*name));
  }
  std::unique_ptr<observe::Log> log;
  if (const auto name = arguments.value("--log")) {
    if (name->empty()) fail("--log needs a file");
    log = std::make_unique<observe::Log>(std::string(*name));
  }
  auto [services, relay, control] = api::Features(policy, true, log.get());
  std::vector<observe::Audience*> audiences;
  std::optional<observe::Explanation> explanation;
  if (const std::string file(arguments.value("--explain").value_or("")); is_observed && (!log || !file.empty())) {
    Fd fd = file.empty() ? Fd() : open_for_explanation(file, policy, arguments);
    audiences.push_back(&explanation.emplace(std::move(fd), arguments.has("--probes"), print_note, print_warning));
    if (relay != nullptr) relay->leave_refusals_unnamed();
  }

  std::unique_ptr<observe::Watcher> watcher;
  if (is_observed) {
    audiences.push_back(&control->hear_denials());
    auto detector = std::make_unique<observe::Detector>(audiences, audits);
    detector->set_relay(relay);
    detector->set_cured(std::bind_front(&control::Control::has_cured, control));
    if (relay != nullptr) relay->report_to(std::bind_front(&observe::Detector::see_relay_event, detector.get()));
    watcher = std::move(detector);
  } else if (asks) {
    watcher = std::make_unique<observe::ConnectWatcher>(*relay);
  }
  if (watcher) {
    control->observe_guests_by(run::add_service<observe::GuestObserver>(services, *watcher));
    run::add_service<observe::Observer>(services, *watcher, log.get(), !explanation);
  }
  if (!watcher && report_file) observe::name_violations(policy, services);
  if (log) services.push_back(std::move(log));
  if (report_file) services.push_back(std::move(report_file));
  if (audits) print_warning("this is an audit, so the program is not confined: only its views and the base guard hold");
  run::Options options = launch_options(std::move(command), std::move(services));
  options.target.name = given_name.value_or("");
  options.target.is_named = given_name.has_value();
  options.target.asks = asks;
  run::run_and_exit(policy, std::move(options));
}

}  // namespace

void hint_at_pending_changes(const Policy& policy, const std::string& project) {
  try {
    std::set<std::string> overlaid;
    for (const OverlayRule& rule : policy.overlays) {
      if (rule.retention == Retention::keep) overlaid.insert(resolve_path(rule.path).path);
    }
    std::set<std::string> named;
    for (const changes::Slot& slot : changes::ignored_by_launch(project, policy.box, overlaid)) {
      if (!named.insert(slot.target).second) continue;
      print_warning(
          text_of("this launch does not see the changes that are pending for {0}; add --cow {0}, or see "
                  "`sbx-launch changes list`",
                  shell_word(slot.target)));
    }
  } catch (const Error& error) {  // a launch that needs the store will meet it again
    print_warning(text_of("cannot tell whether changes are pending here: {}", error.what()));
  }
}

void launch(Policy&& policy, std::vector<std::string> command, const Arguments& arguments) {
  if (arguments.has("--probes") && !arguments.has("--audit") && !arguments.has("--explain"))
    fail("--probes needs --explain or --audit");
  if (const auto name = arguments.value("--name")) control::require_valid_name(*name);
  if (arguments.has("--ask")) start_allowlist(policy, arguments);
  if (first_watching_flag(arguments)) launch_watched(policy, std::move(command), arguments);
  run::run_and_exit(policy, launch_options(std::move(command), api::Features(policy, false).services));
}

std::optional<std::string_view> first_watching_flag(const Arguments& arguments) {
  for (const std::string_view flag : {"--explain", "--probes", "--audit", "--log", "--report", "--name", "--ask"}) {
    if (arguments.has(flag)) return flag;
  }
  return std::nullopt;
}

}  // namespace sbx::cli
