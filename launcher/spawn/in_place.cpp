#include "spawn/in_place.hpp"

#include <climits>

#include "spawn/failure.hpp"
#include "util/strings.hpp"

namespace sbx {

child::Failure exec_in_place(const Plan& plan) {
  // Once the filter is in force, even malloc may be denied.
  const std::string name = printable(plan.program.exec_path);
  child::Launch launch(plan);
  if (const auto failure = launch.unshare_namespaces()) return failure;
  if (const auto failure = launch.build_views()) return failure;
  if (const auto failure = launch.confine()) return failure;

  const auto failure = launch.exec();
  char buffer[PATH_MAX];
  TextWriter line(buffer);
  line.put("sbx-launch: cannot execute ").put(name).put(": ").put(error_text(failure.status.error)).put('\n');
  launch.write_past_filter(2, line.text());
  kernel::exit_process(exit_status_for(failure));
}

}  // namespace sbx
