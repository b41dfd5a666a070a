// What is to be run under a policy.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kernel/syscalls.hpp"
#include "util/environment.hpp"

namespace sbx {

// The filter sends these calls, and all that it would refuse, to an observer in the supervisor.
struct Observation {
  kernel::SyscallSet watched;
  bool is_unconfined = false;  // the policy only says which calls need not be seen
  bool audits = false;         // Landlock gets no rules, and the observer upholds only the base guard
  bool sees_errors = true;     // calls that fail whatever the penalty
};

// The origin of what is hidden for the log's sake.
inline constexpr const char* kLogFlag = "--log";

struct Redirection {
  int from;  // the caller's descriptor
  int to;    // its number in the program
};

// Where an overlay keeps its changes. Whoever plans holds its lock.
struct KeptOverlay {
  std::string upper;
  std::string work;
  std::set<std::string> common_hide_rules;  // those that every run on it has had
  std::string outside;                      // for a home: holds the upper directories of what is followed out of it
};

// A process that confines itself, and goes on running.
struct Caller {
  bool has_threads = false;
  // For pledge().
  bool keeps_privileges = false;
  bool opens_without_rpath = false;
  std::vector<std::string> readable_files;  // whatever the rules say
};

enum class Purpose : uint8_t {
  launch,
  repeated_launch,  // it is worth a longer plan
  description,      // of a launch with any program
  rehearsal,        // a launch that changes nothing, so the directories that it would create are left out
};

// What makes the programs believe sbx-http.
struct Trust {
  std::string bundle_path;                          // of the system's certificates; empty if it has none
  std::string bundle;                               // those, the ones that the user's variables name, and the run's own
  std::string additions;                            // the last two
  std::map<std::string, std::string> other_stores;  // by path
  std::vector<std::string> variables;               // that have to name the bundle
};

struct Target {
  std::vector<std::string> command;  // if it is empty, the plan is for the policy alone
  Environment environment;
  std::optional<std::string> directory;                 // in place of the policy's cwd
  std::optional<std::vector<Redirection>> descriptors;  // in place of those that it would inherit
  std::map<std::string, KeptOverlay> kept_overlays;     // by the directory that they cover
  std::optional<Observation> observation;
  std::optional<Caller> caller;
  bool is_measured = false;  // somebody wants to know just how it ends, and all that it has used
  bool is_logged = false;
  std::optional<std::string> log;  // its path, unless it is a descriptor
  Purpose purpose = Purpose::launch;
  bool has_own_session = false;  // for a child without a supervisor: no signal to the caller's group reaches it
  std::string name;              // by which it can be found if it is supervised; empty if it cannot
  bool is_named = false;         // by the user, who therefore means to find it
  bool asks = false;             // about hosts that are not listed
  std::map<std::string, std::string> placeholders;  // by variable; no rule for the environment takes them away
  std::optional<Trust> trust;

  // The descriptor that will be this standard stream.
  int source_of(int stream) const {
    for (const Redirection& given : descriptors ? *descriptors : std::vector<Redirection>()) {
      if (given.to == stream) return given.from;
    }
    return stream;
  }
};

}  // namespace sbx
