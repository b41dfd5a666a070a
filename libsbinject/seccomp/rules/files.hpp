// Calls that name files.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "seccomp/rules/builder.hpp"

namespace sbx::seccomp::rules {

constexpr void add_opens(Builder& table) {
  constexpr uint32_t kTmpfile = O_TMPFILE & ~O_DIRECTORY;  // O_DIRECTORY differs between architectures
  constexpr uint32_t kCreating = O_CREAT | kTmpfile;
  constexpr When kReads = when(rpath, reads_by_landlock);
  constexpr When kWrites = when(wpath, writes_by_landlock);
  constexpr When kEverything = when(rpath).and_also(wpath).and_also(cpath);

  for (const auto& [call, flags] : kOpenCalls) {
    table.allow(kEverything, call);
    table.allow(when(rpath, reads_by_landlock, loading), call, {flags.lacks(O_ACCMODE | O_TRUNC | kCreating)});

    // Landlock does not count O_TMPFILE as creating a file, and does not see access mode 3 at all.
    table.forbid(when(wpath).unless(cpath, directory_changes_by_landlock), call, {flags.has_any(kTmpfile)});
    table.forbid(kAlways.unless(cpath, creating_opens_by_landlock), call, {flags.has_any(kCreating)});
    table.fail(kAlways, call, EACCES, {flags.masked(O_ACCMODE, O_ACCMODE)});

    table.allow(kWrites.and_also(rpath), call);
    table.allow(kWrites.and_also(reads_by_landlock), call);
    table.allow(kWrites, call, {flags.masked(O_ACCMODE, O_WRONLY)});
    table.allow(kReads, call, {flags.lacks(O_ACCMODE | O_TRUNC)});

    // Shells try /dev/tty and the JVM tries /proc/self/coredump_filter; both carry on.
    table.fail(kAlways, call, EACCES, {flags.has_any(O_ACCMODE), flags.lacks(kCreating)});
  }
  table.allow(kWrites.and_also(cpath), "creat");
  table.allow(kWrites.and_also(creating_opens_by_landlock), "creat");

  // Its flags are out of the filter's sight.
  table.allow(kEverything, "openat2");
  table.fail(kAlways, "openat2", ENOSYS);
}

constexpr void add_reading(Builder& table) {
  constexpr uint32_t kGetFlags = 0x80086601;    // FS_IOC_GETFLAGS
  constexpr uint32_t kMapExtents = 0xc020660b;  // FS_IOC_FIEMAP

  table.allow(when(rpath, reads_by_landlock, loading), "stat lstat newfstatat statx access faccessat faccessat2");
  table.allow(when(rpath, reads_by_landlock, loading), "readlink readlinkat getcwd");
  table.allow(when(rpath, directory_changes_by_landlock), "chdir fchdir statfs");
  table.allow(when(rpath), "getxattr lgetxattr getxattrat listxattr llistxattr listxattrat file_getattr");
  table.allow(when(rpath), "inotify_init inotify_init1 inotify_add_watch inotify_rm_watch");
  table.allow(when(rpath), "name_to_handle_at statmount listmount");
  table.allow_values(when(rpath), "ioctl", arg(1), {kGetFlags, kMapExtents});
}

constexpr void add_changing(Builder& table) {
  constexpr uint32_t kClone = 0x40049409;       // FICLONE
  constexpr uint32_t kCloneRange = 0x4020940d;  // FICLONERANGE
  constexpr uint32_t kSetFlags = 0x40086602;    // FS_IOC_SETFLAGS

  table.allow(when(wpath, directory_changes_by_landlock), "truncate");
  table.allow_values(when(wpath), "ioctl", arg(1), {kClone, kCloneRange});
  table.fail(kAlways, "ioctl", EOPNOTSUPP, {arg(1).is(kClone)});  // cp copies the ordinary way

  table.allow(when(cpath, directory_changes_by_landlock),
              "mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2");
  table.allow(when(cpath, directory_changes_by_landlock), "link linkat symlink symlinkat");

  // mknod also makes regular files, which are cpath's to allow.
  table.allow(when(dpath).and_also(cpath), "mknod mknodat");
  for (const uint32_t type : std::initializer_list<uint32_t>{S_IFIFO, S_IFCHR, S_IFBLK, S_IFSOCK}) {
    table.allow(when(dpath), "mknod", {arg(1).masked(S_IFMT, type)});
    table.allow(when(dpath), "mknodat", {arg(2).masked(S_IFMT, type)});
  }

  // Landlock sees none of the following, so no promise that is limited to some files can include them.
  constexpr std::string_view kModesAndTimes = "chmod fchmod fchmodat fchmodat2 utime utimes futimesat utimensat";
  table.allow(when(wpath, fattr), kModesAndTimes);
  table.fail(when(tmppath), kModesAndTimes, EPERM);
  table.allow(when(fattr), "file_setattr");
  table.allow(when(fattr), "ioctl", {arg(1).is(kSetFlags)});

  constexpr std::string_view kXattrChanges =
      "setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat";
  table.allow(when(fattr), kXattrChanges);
  table.fail(kAlways, kXattrChanges, EOPNOTSUPP);  // EPERM would make cp -a fail

  table.allow(when(Promise::chown), "chown fchown lchown fchownat");
  table.fail(kAlways, "chown fchown lchown fchownat", EPERM);  // gzip and sed -i try, and carry on
}

constexpr void add_locks(Builder& table) {
  table.allow(when(Promise::flock), "flock");
  table.allow(when(Promise::flock), "fcntl", {arg(1).between(F_GETLK, F_SETLKW)});
  table.allow(when(Promise::flock), "fcntl", {arg(1).between(F_OFD_GETLK, F_OFD_SETLKW)});
  table.allow(when(Promise::flock), "fcntl", {arg(1).between(F_SETLEASE, F_GETLEASE)});
}

}  // namespace sbx::seccomp::rules
