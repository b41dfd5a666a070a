// The machine that this process runs on. The planner may not include this: it is given a machine.
#pragma once

#include "host/machine.hpp"
#include "host/resolver.hpp"

namespace sbx {

const Machine& this_machine();

inline ResolvedPath resolve_path(std::string_view absolute_path) {
  return Resolver(this_machine()).resolve(absolute_path);
}

inline auto variable(const std::string& name) { return this_machine().variable(name); }
inline auto home_directory() { return this_machine().home_directory(); }
inline auto temporary_directory() { return this_machine().temporary_directory(); }
inline auto temporary_directories() { return this_machine().temporary_directories(); }
inline auto config_directory() { return this_machine().config_directory(); }
inline auto state_directory() { return this_machine().state_directory(); }
inline auto data_directory() { return this_machine().data_directory(); }

}  // namespace sbx
