#include "confine/stage_two.hpp"
#include "preload/entry.hpp"

namespace sbx {

void start_injector(char** environment) {
  const char* const text = required_policy(environment);
  exit_unless_ok(stage_two::is_handoff(text) ? stage_two::apply(text, environment)
                                             : Status{"confine this program: SBX_POLICY is not the launcher's"});
}

}  // namespace sbx
