// What joining and listing sandboxes cost.
#include <unistd.h>

#include <deque>

#include "bench/benchmarks.hpp"
#include "support/process.hpp"
#include "util/environment.hpp"
#include "util/files.hpp"

namespace sbx::bench {
namespace {

void start_sandbox(std::deque<testing::Process>& sandboxes, std::string_view options) {
  const std::string script = text_of("exec sbx {} sh -c 'touch up; exec sleep 1000'", options);
  sandboxes.emplace_back(
      testing::Invocation{{"/bin/sh", "-c", script}, Environment::of_this_process().entries(), working_directory()});
  testing::eventually([] { return unlink("up") == 0; });
}

}  // namespace

void running(const testing::Scratch& /*top*/) {
  std::deque<testing::Process> sandboxes;
  if (is_installed("bwrap")) {
    start_sandbox(sandboxes, "--name warm --profile untrusted");
    race("Running /bin/true in a sandbox", 300,
         {{"a launch of bubblewrap", command(text_of("{} /bin/true", kBubblewrap))},
          {"sbx exec", command("sbx exec -s warm /bin/true")}});
    race("Launching /bin/true", 300,
         {{"sbx --profile untrusted", command("sbx --profile untrusted /bin/true")},
          {"with a name", command("sbx --name cold --profile untrusted /bin/true")}});
  }
  const auto with = [&](size_t count) {
    return Contestant{text_of("{} sandboxes", count), command("sbx ps --json"), [&, count] {
                        while (sandboxes.size() > count) sandboxes.pop_back();
                        while (sandboxes.size() < count) start_sandbox(sandboxes, "--timeout 1000");
                      }};
  };
  race("ps", 3, {with(50), with(500)});
}

}  // namespace sbx::bench
