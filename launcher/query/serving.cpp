#include "query/serving.hpp"

#include "policy/serving.hpp"
#include "policy/words.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx::query {

std::optional<Remedy> cure_while_serving(const Policy& policy, std::optional<Remedy> of_whole,
                                         const std::optional<Remedy>& of_serving) {
  if (!of_serving) return of_whole;
  const Serving& asked = policy.serving.value();
  Remedy more{
      .cause = "while serving, " + of_serving->cause, .advice = of_serving->advice, .warning = of_serving->warning};
  const auto advise = [&](std::string advice) { more.advice = more.advice.empty() ? std::move(advice) : more.advice; };
  // To name something that it leaves out would narrow all the rest of that.
  if (asked.promises) more.serving.promises = of_serving->promises - asked.denied;
  if (const Promises denied = of_serving->promises & asked.denied; !denied.empty())
    advise(text_of("take {} out of the deny_promises of serving", join(promise_names(denied), " ")));
  of_serving->calls.for_each([&](kernel::SyscallId call) {
    if (asked.denied_calls.has(call)) {
      advise(text_of("take {} out of the calls that serving denies", kernel::syscall_name(call)));
    } else if (asked.allowed_calls) {
      more.serving.calls.add(call);
    }
  });
  more.serving.system = of_serving->system && (asked.system || !of_whole || !of_whole->system);
  if (asked.paths) more.serving.paths = of_serving->paths;
  if (!asked.paths && !of_serving->paths.empty() && !of_whole) more.serving.system = true;
  // It must not come to grant more than the rest does.
  if (more.serving.system && !policy.system && policy.has_path_rules()) more.system = true;
  return (of_whole ? *of_whole : of_whole.emplace()) |= more;
}

ServingDiagnosis::ServingDiagnosis(const Policy& policy, const Host& host,
                                   const std::function<Coverage(const Plan&)>& cover)
    : narrowed_(while_serving(policy)),
      plan_(make_plan(narrowed_, host, {.purpose = Purpose::description})),
      diagnosis_(narrowed_, host, plan_, cover(plan_), Breadth::exact) {}

}  // namespace sbx::query
