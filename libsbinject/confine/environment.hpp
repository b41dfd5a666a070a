// Finds the sandbox's two variables in an environment, and takes them out of it without a trace.
#pragma once

#include <string_view>

#include "confine/wire.hpp"

namespace sbx {

inline constexpr std::string_view kPreloadVariable = "LD_PRELOAD";
inline constexpr std::string_view kNotifyVariable = "NOTIFY_SOCKET";
inline constexpr std::string_view kInjectorName = "libsbinject.so";

// Null if the variable is not set.
char* find_variable(char** environment, std::string_view name);

// Whether a value of LD_PRELOAD has an entry for the injector's file.
bool preloads_injector(std::string_view preloads, std::string_view name = kInjectorName);

// Whose value LD_PRELOAD has. The launcher's ends in the injector, and may start with a sanitizer's runtime.
enum class Preloads : uint8_t { users, launchers, launchers_and_first };

// Turns SBX_POLICY, which ends in that part, into SBX_SERVING, in place.
void keep_only_serving_part(char** environment, std::string_view part);

// Removes SBX_POLICY and sbx's own entries in LD_PRELOAD, in place.
void scrub_environment(char** environment, Preloads made_by);

}  // namespace sbx
