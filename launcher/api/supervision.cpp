#include "api/supervision.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "api/capture.hpp"
#include "api/mailbox.hpp"
#include "api/services.hpp"
#include "child/descriptors.hpp"
#include "observe/sentry.hpp"
#include "plan/invocation.hpp"
#include "plan/serialise.hpp"
#include "run/run.hpp"
#include "run/supervisor.hpp"

namespace sbx::api {
namespace {

using Kind = run::Message::Kind;

class Postman : public run::Service {
 public:
  explicit Postman(Fd file) : file_(std::move(file)), mailbox_(file_.get()) {}

  void warn(std::string_view text) { mailbox_.post(file_.get(), text); }

  bool open(const Plan& /*plan*/) override { return true; }
  std::vector<int> kept_inside() const override { return {file_.get()}; }
  void conclude(const run::Outcome& outcome) override { mailbox_.post(file_.get(), outcome); }

 private:
  Fd file_;
  Mailbox mailbox_;
};

// The caller's other descriptors have come along too, unless they were close-on-exec.
void keep_only(const Handover& handover, int channel, std::vector<Redirection>& descriptors) {
  std::vector<int> kept;
  for (const int64_t own : {int64_t{channel}, handover.mailbox, handover.spools[0], handover.spools[1]}) {
    if (own >= 0) require(fcntl(kept.emplace_back(own), F_SETFD, FD_CLOEXEC), "keep a descriptor of the supervisor");
  }
  for (auto& [from, to] : descriptors) kept.push_back(from = to);
  std::ranges::sort(kept);
  require(child::close_all_but(kept));
  run::occupy_standard_streams();
}

std::unique_ptr<Capture> capture_for(const Handover& handover) {
  if (handover.is_captured == 0) return nullptr;
  auto capture = std::make_unique<Capture>(handover.max_output, getppid());
  if (getppid() != 0 && getppid() != handover.caller) fail("the caller has gone");
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (const int64_t spool = handover.spools[stream - 1]; spool >= 0) capture->add(stream, Fd(spool));
  }
  return capture;
}

[[noreturn]] void supervise(run::Channel& channel, std::span<char> title) {
  // They have done their job of getting the caller's capabilities here, and no helper is to have them.
  require(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0), "clear the ambient capabilities");
  const auto request = channel.receive();
  Handover handover;
  if (!request || request->payload.copy(reinterpret_cast<char*>(&handover), sizeof handover) != sizeof handover)
    fail("the supervisor got no order");
  auto [policy, target] = deserialise_order(std::string_view(request->payload).substr(sizeof handover));
  keep_only(handover, channel.fd(), target.descriptors.value());
  for (const std::string_view name : kPidVariables) {
    if (target.environment.get(name) == std::to_string(handover.caller))
      target.environment.set(name, std::to_string(getpid()));
  }
  target.purpose = Purpose::launch;
  channel.send({Kind::continued});

  run::Services services = Features(policy, target.is_measured).services;
  if (target.is_measured) observe::name_violations(policy, services);
  if (auto capture = capture_for(handover)) services.push_back(std::move(capture));
  // It is no service of the run's, which would end it before the others have had their last word.
  std::optional<Postman> postman;
  if (handover.mailbox >= 0) postman.emplace(Fd(handover.mailbox));
  const auto warn = [&](std::string_view text) {
    if (channel.fd() >= 0) return channel.send({Kind::warning, 0, std::string(text)});
    if (postman) postman->warn(text);
  };
  run::Run launch(policy, {.target = std::move(target),
                           .warn = warn,
                           .services = std::move(services),
                           .title = title,
                           .report_fd = channel.fd(),
                           .last_service = postman ? &*postman : nullptr});
  launch.start();
  channel.send({Kind::started, launch.supervisor()->init()});
  channel = {};
  try {
    launch.wait_and_exit();
  } catch (const std::exception& error) {
    warn(error.what());
    throw;
  }
}

}  // namespace

void supervise_for_caller(std::string_view channel, std::span<char> title) {
  prctl(PR_SET_NAME, kSupervisorName.data());
  run::Channel to_caller(Fd(static_cast<long>(parse_number(channel, INT_MAX).value_or(INT_MAX))));
  try {
    supervise(to_caller, title);
  } catch (const Error& error) {
    to_caller.send(run::Message::of(error));
  } catch (const std::exception& error) {
    to_caller.send(run::Message::of(Error(error.what(), Error::Cause::system)));
  }
  kernel::exit_process(kExitRefused);
}

}  // namespace sbx::api
