#include "confine/builtin_grants.hpp"

namespace sbx {
namespace {

using enum Promise;

constexpr BuiltinGrant kGrants[] = {
    {{}, kReadWrite, "/dev/null"},
    {{}, kReadWrite, "/dev/zero"},
    {{}, kReadWrite, "/dev/full"},
    {{}, kReadWrite, "/dev/urandom"},
    {{}, kReadWrite, "/dev/random"},
    {tmppath, kReadWriteCreate, "/tmp"},
    {ipc, kReadWriteCreate, "/dev/shm"},
    {tty, kReadWrite, "/dev/tty"},
    {tty, kReadWrite, "/dev/ptmx"},
    {tty, kReadWrite, "/dev/pts"},
    {dns, kRead, "/etc/resolv.conf"},
    {dns, kRead, "/etc/hosts"},
    {dns, kRead, "/etc/host.conf"},
    {dns, kRead, "/etc/nsswitch.conf"},
    {dns, kRead, "/etc/gai.conf"},
    {dns, kRead, "/etc/services"},
    {dns, kRead, "/etc/protocols"},
#if defined(__x86_64__)
    {exec, kReadExecute, "/lib64/ld-linux-x86-64.so.2"},
    {exec, kReadExecute, "/lib/ld-musl-x86_64.so.1"},
#else
    {exec, kReadExecute, "/lib/ld-linux-aarch64.so.1"},
    {exec, kReadExecute, "/lib/ld-musl-aarch64.so.1"},
#endif
    {vminfo, kRead, "/proc/self"},
    {vminfo, kRead, "/proc/cpuinfo"},
    {vminfo, kRead, "/proc/meminfo"},
    {vminfo, kRead, "/proc/stat"},
    {vminfo, kRead, "/proc/vmstat"},
    {vminfo, kRead, "/proc/loadavg"},
    {vminfo, kRead, "/proc/uptime"},
    {vminfo, kRead, "/proc/version"},
    {vminfo, kRead, "/proc/filesystems"},
    {vminfo, kRead, "/proc/cgroups"},
    {vminfo, kRead, "/proc/sys/vm"},
    {vminfo, kRead, "/proc/sys/kernel/osrelease"},
    {vminfo, kRead, "/sys/devices/system/cpu"},
    {vminfo, kRead, "/sys/devices/system/node"},
    {vminfo, kRead, "/sys/kernel/mm"},
    {vminfo, kRead, "/sys/fs/cgroup"},
};

}  // namespace

std::span<const BuiltinGrant> builtin_grants() { return kGrants; }

}  // namespace sbx
