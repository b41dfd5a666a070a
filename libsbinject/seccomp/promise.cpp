#include "seccomp/promise.hpp"

#include <array>

namespace sbx {
namespace {

struct PromiseRow {
  char name[10];
  char summary[86];
};

// In the order of the enumeration.
constexpr PromiseRow kPromises[kPromiseCount] = {
    {"stdio", "I/O on open descriptors, pipes, socket pairs, memory, clocks, signals to itself"},
    {"rpath", "read-only opens, stat, access, readlink, chdir"},
    {"wpath", "opens for writing, truncate, chmod, utimes"},
    {"cpath", "create, mkdir, unlink, rename, link"},
    {"dpath", "mknod and FIFOs"},
    {"chown", "changing the owner of files"},
    {"fattr", "chmod, utimes and extended attributes"},
    {"flock", "file locks"},
    {"tmppath", "files in /tmp and $TMPDIR"},
    {"tty", "terminal ioctls, job control, /dev/tty, ptys"},
    {"inet", "TCP and UDP over IPv4 and IPv6"},
    {"unix", "Unix sockets"},
    {"dns", "name look-ups: the resolver's files and port 53"},
    {"sendfd", "sendmsg"},
    {"recvfd", "recvmsg"},
    {"proc", "fork, wait, kill, process groups, priorities, limits"},
    {"thread", "threads"},
    {"exec", "execve, and the system's loaders"},
    {"prot_exec", "executable mappings, which dlopen, JITs and dynamic children need"},
    {"id", "changing user and group ids"},
    {"vminfo", "system figures in /proc and /sys"},
    {"ipc", "System V and POSIX IPC"},
    {"debug", "ptrace and its relatives, inside the sandbox"},
    {"route", "listing network interfaces, addresses and routes"},
};

// A copy of the names alone, so that the injector does not carry the summaries.
constexpr auto kNames = [] {
  std::array<std::array<char, sizeof(PromiseRow::name)>, kPromiseCount> names{};
  for (size_t i = 0; i < kPromiseCount; ++i) {
    for (size_t j = 0; j < names[i].size(); ++j) names[i][j] = kPromises[i].name[j];
  }
  return names;
}();

}  // namespace

std::string_view promise_name(Promise promise) { return kNames[static_cast<size_t>(promise)].data(); }

std::string_view promise_summary(Promise promise) { return kPromises[static_cast<size_t>(promise)].summary; }

std::optional<Promise> find_promise(std::string_view name) {
  for (size_t i = 0; i < kPromiseCount; ++i) {
    if (name == kNames[i].data()) return static_cast<Promise>(i);
  }
  return std::nullopt;
}

}  // namespace sbx
