#include "confine/apply.hpp"
#include "preload/entry.hpp"

namespace sbx {

void confine_without_launcher(std::string_view policy, char** environment) {
  apply_whole_policy(policy, environment, exit_unless_ok,
                     [](const Status& unenforced) { report("warning: ", unenforced); });
}

}  // namespace sbx
