#include "confine/rulesets.hpp"

#include <sys/prctl.h>
#include <sys/stat.h>

#include "confine/builtin_grants.hpp"

namespace sbx {

using namespace landlock;

Status Rulesets::begin(const Confinement& confinement, const Layers& layers, bool two_stages) {
  if (layers.handled.empty()) return {};
  withheld_ = layers.withheld;
  SBX_TRY(first_.create(layers.handled));
  // The allowance only adds reading and executing, so that is all that stage 2 has to judge.
  if (two_stages) SBX_TRY(second_.create({layers.handled.fs & (kReadFile | kExecute | kRefer), 0, 0}));

  const bool may_rename = confinement.permits(Promise::cpath) || !confinement.allowed_calls.empty();
  if (!confinement.path_rules && layers.handled.fs != 0 && may_rename) {
    const Fd root = open_path("/", O_PATH);
    // EPERM is an earlier pledge(), after which nothing can be opened.
    const long result = root.valid() ? allow(root.get(), kRefer, Grantor::rule) : root.get();
    SBX_TRY(check(result == -EPERM ? 0 : result, "add a Landlock rule for", "/"));
  }
  if (confinement.permits(Promise::dns) && !confinement.permits(Promise::inet)) {
    SBX_TRY(first_.allow_port(kDnsPort, confinement.connect_ports ? kSendUdp : kConnectTcp | kSendUdp));
  }
  SBX_TRY(first_.allow_port(0, kBindUdp));  // sending from an unbound socket binds it

  for (int stream = 0; stream <= 2; ++stream) SBX_TRY(add_descriptor(stream));
  return for_each_builtin_grant(confinement.file_promises, [this](const Grant& grant) { return add(grant); });
}

long Rulesets::allow(int fd, uint64_t rights, Grantor grantor) const {
  long result = first_.allow_beneath(fd, rights);
  if (result == -EINVAL) result = first_.allow_beneath(fd, rights &= kFileRights);  // it is not a directory
  if (result < 0 || grantor == Grantor::loader) return result;
  result = second_.allow_beneath(fd, rights);
  return result == -EINVAL ? second_.allow_beneath(fd, rights & kFileRights) : result;
}

Status Rulesets::add(const Grant& grant) const {
  const uint64_t rights = rights_of(grant.permissions, grant.grantor, withheld_) & first_.handled().fs;
  if (rights == 0) return {};
  const Fd fd = grant.resolved ? open_resolved(AT_FDCWD, grant.path, O_PATH) : open_path(grant.path, O_PATH);
  const int error = fd.error();
  if (grant.optional && (error == ENOENT || error == ENOTDIR || error == EACCES || error == EPERM)) return {};
  SBX_TRY(check(fd.get(), "open", grant.path));
  const long result = allow(fd.get(), grant.is_file ? rights & kFileRights : rights, grant.grantor);
  // Landlock neither judges nor takes rules for pipes and memory files, which /dev/fd/N can lead to.
  return check(result == -EBADFD ? 0 : result, "add a Landlock rule for", grant.path);
}

Status Rulesets::add_descriptor(int fd) const {
  if ((first_.handled().fs & kFileRights) == 0) return {};
  struct stat file {};
  if (kernel::call(SYS_fstat, fd, &file) < 0) return {};  // closed
  if (S_ISDIR(file.st_mode)) return {};                   // a rule on it would grant all that is beneath
  const long flags = kernel::call(SYS_fcntl, fd, F_GETFL);
  if (flags < 0 || (flags & O_PATH) != 0) return {};

  const long mode = flags & O_ACCMODE;
  uint64_t rights = kIoctlDev;
  if (mode == O_RDONLY || mode == O_RDWR) rights |= kReadFile;
  if (mode == O_WRONLY || mode == O_RDWR) rights |= kWriteFile | kTruncate;
  const long result = allow(fd, rights, Grantor::promise);
  return check(result == -EBADFD ? 0 : result, "add a Landlock rule for an inherited descriptor");
}

Status Rulesets::add_notify_socket(const char* path) const {
  struct stat file {};
  const bool is_socket =
      *path == '/' && kernel::call(SYS_newfstatat, AT_FDCWD, path, &file, 0) == 0 && S_ISSOCK(file.st_mode);
  return is_socket ? add({path, Permission::write}) : Status{};
}

Status Rulesets::enforce_first(bool all_threads) {
  const Fd ruleset = first_.take_fd();
  return ruleset.valid() ? enforce(ruleset.get(), all_threads) : Status{};
}

Status forbid_new_privileges() {
  return check(kernel::call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
}

}  // namespace sbx
