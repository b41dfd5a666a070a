#include "confine/apply.hpp"
#include "confine/stage_two.hpp"
#include "preload/entry.hpp"

namespace sbx {

void start_injector(char** environment) {
  const char* const text = required_policy(environment);
  stage_two::is_handoff(text) ? exit_unless_ok(stage_two::apply(text, environment))
                              : apply_whole_policy(text, environment, exit_unless_ok, warn_of, Injector::plain);
}

}  // namespace sbx
