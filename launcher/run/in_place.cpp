#include "run/in_place.hpp"

#include "child/launch.hpp"
#include "run/channel.hpp"
#include "util/strings.hpp"

namespace sbx::run {
namespace {

// Apart, so that only a failure touches the stack that its frame takes.
[[gnu::noinline]] void send_past_filter(const child::ProcessSetup& process, int report, const child::Failure& failure) {
  process.write_past_filter(report, FailureFrame(failure).bytes());
}

}  // namespace

std::optional<StartFailure> start_in_place(const Plan& plan, int report) {
  // Once the filter is in force, even malloc may be denied.
  constexpr size_t kRoomForTheRest = 128;
  const std::string name = printable(plan.process().program.exec_path);
  std::string buffer(name.size() + kRoomForTheRest, '\0');
  child::Launch launch(plan, plan.process().invocation);
  child::Failure failure = launch.sandbox.unshare_namespaces();
  if (!failure) failure = launch.run({.report = report});
  if (!failure || failure.step != child::Failure::Step::exec) return StartFailure::of(failure);

  if (report >= 0) {
    send_past_filter(launch.process, report, failure);
  } else {
    TextWriter line(buffer);
    line.put("sbx-launch: cannot execute ").put(name).put(": ").put(error_text(failure.status.error)).put('\n');
    launch.process.write_past_filter(2, line.text());
  }
  kernel::exit_process(exit_status_for(failure.step, failure.status.error));
}

}  // namespace sbx::run
