#include "preload/entry.hpp"

namespace sbx {

void confine_without_launcher(std::string_view /*policy*/, char** /*environment*/) {
  exit_unless_ok({"confine this program: SBX_POLICY is not the launcher's"});
}

}  // namespace sbx
