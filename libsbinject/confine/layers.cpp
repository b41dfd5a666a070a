#include "confine/layers.hpp"

namespace sbx {
namespace {

using namespace landlock;
using enum Promise;
using kernel::SyscallSet;
using seccomp::Fact;

constexpr uint64_t kReading = kReadFile | kReadDir;
constexpr uint64_t kWriting = kWriteFile | kTruncate;
constexpr uint64_t kMakingNodes = kMakeChar | kMakeBlock | kMakeFifo;
constexpr uint64_t kChangingDirectories = kMakeReg | kMakeDir | kMakeSym | kRemoveDir | kRemoveFile;

// Where a missing promise is better enforced by Landlock, which sees paths, than by the filter, which sees flags.
void hand_files_to_landlock(const Confinement& confinement, bool for_loader, Layers& layers) {
  constexpr auto kOpens = SyscallSet::of("open openat openat2");
  constexpr auto kMakeFiles = SyscallSet::of("rename renameat renameat2 link linkat mknod mknodat");
  constexpr auto kTruncates = SyscallSet::of("truncate");
  constexpr auto kCreates = SyscallSet::of("creat");

  const Promises promises = *confinement.promises;
  const Promises files = confinement.file_promises;
  const bool scratch = files.has_any({tmppath, ipc});
  if (!scratch && confinement.allowed_calls.has_any(kOpens)) return;
  const bool lenient =
      confinement.penalty == Penalty::eperm && promises.has(rpath) && !confinement.allowed_calls.has_any(kCreates);
  const auto mediate = [&](Fact fact, uint64_t rights) {
    layers.selection.facts |= fact;
    layers.withheld |= rights;
  };

  if (!promises.has(rpath)) {
    if (scratch || files.has_any({tty, dns, vminfo}) || confinement.opens_without_rpath)
      mediate(Fact::reads_by_landlock, kReading);
    if (for_loader) layers.withheld |= kReading;
  }
  if (!promises.has(wpath) && (lenient || scratch || files.has(tty))) {
    mediate(Fact::writes_by_landlock, confinement.allowed_calls.has_any(kTruncates) ? kWriteFile : kWriting);
  }
  if (scratch) mediate(Fact::directory_changes_by_landlock, 0);
  if (promises.has(cpath)) return;
  if (scratch) {
    mediate(Fact::creating_opens_by_landlock, kChangingDirectories);
    // link() makes whatever kind of file it is given.
    if (!promises.has(dpath)) layers.withheld |= promises.has(unix_sockets) ? kMakingNodes : kMakingNodes | kMakeSock;
  } else if (lenient && !confinement.allowed_calls.has_any(kMakeFiles)) {
    mediate(Fact::creating_opens_by_landlock, kMakeReg);
  }
}

Access wanted_from_landlock(const Confinement& confinement, uint64_t withheld) {
  constexpr auto kMounts = SyscallSet::of("mount umount2 pivot_root move_mount");
  Access wanted{withheld, 0, confinement.signals_open ? 0 : kScopeSignals};
  if (confinement.path_rules) {
    wanted.fs = ~uint64_t{0};
    if (!confinement.abstract_sockets_open) wanted.scopes |= kScopeAbstractSockets;
  }
  // The first layer has them, and a second would part the workers from their master.
  if (confinement.phase == Phase::serving) wanted.scopes = 0;
  // A layer that ignores REFER can stop renames across directories, and one that handles it stops every mount.
  if (wanted.fs != 0 || !confinement.allowed_calls.has_any(kMounts)) wanted.fs |= kRefer;
  if (confinement.permits(dns) && !confinement.permits(inet)) wanted.net = kBindTcp | kConnectTcp | kBindUdp | kSendUdp;
  if (confinement.connect_ports) wanted.net |= kConnectTcp;
  if (confinement.bind_ports) wanted.net |= kBindTcp;
  return wanted;
}

}  // namespace

Layers layers_for(const Confinement& confinement, int landlock_abi, bool for_loader) {
  Layers layers{{{}, confinement.allowed_calls, confinement.denied_calls}, {}, 0};
  seccomp::Facts& facts = layers.selection.facts;
  facts = confinement.promises ? seccomp::Facts(*confinement.promises) : Fact::unlimited;
  if (for_loader) facts |= Fact::loading;
  if (confinement.own_pids) facts |= Fact::own_pids;
  if (confinement.network == NetworkIsolation::own_namespace) facts |= Fact::own_network;
  if (confinement.network == NetworkIsolation::filter) facts |= Fact::no_network;
  if (confinement.phase == Phase::starting) facts |= Fact::awaits_serving;
  if (confinement.phase == Phase::serving) facts |= Fact::signals_by_landlock;  // or else the first filter sees to it
  if (landlock_abi <= 0) return layers;

  if (confinement.promises) hand_files_to_landlock(confinement, for_loader, layers);
  // The address that route may bind and send to has room for a short path.
  if (confinement.promises && confinement.promises->has(route) &&
      !confinement.promises->has_any({unix_sockets, inet, dns}) &&
      !confinement.allowed_calls.has_any(SyscallSet::of("bind connect sendto")))
    layers.withheld |= kMakeSock | kResolveUnix;
  if (for_loader && confinement.denies_opening()) layers.withheld |= kReading;
  Access& handled = layers.handled;
  handled = wanted_from_landlock(confinement, layers.withheld) & supported_by(landlock_abi);
  // Any layer at all keeps ptrace inside the sandbox. On ABI 1 it also stops renames across directories.
  if (handled.empty() && facts.has_any(seccomp::Facts(debug) | Fact::no_network)) handled.fs = kMakeBlock;

  if ((handled.fs & kWriting) == kWriteFile && (supported_by(landlock_abi).fs & kTruncate) == 0) {
    facts |= Fact::truncation_unmediated;
  }
  if ((handled.net & kConnectTcp) != 0) facts |= Fact::tcp_by_landlock;
  if (handled.net != 0 && (confinement.connect_ports || confinement.bind_ports)) facts |= Fact::ports_by_landlock;
  if (confinement.binds_nothing && confinement.permits(inet)) facts |= Fact::no_listening;
  if ((handled.scopes & kScopeSignals) != 0) facts |= Fact::signals_by_landlock;
  return layers;
}

uint64_t rights_of(Permissions permissions, Grantor grantor, uint64_t withheld) {
  uint64_t rights = 0;
  if (permissions.has(Permission::read)) rights |= kReading;
  if (permissions.has(Permission::list)) rights |= kReadDir;
  if (permissions.has(Permission::write)) rights |= kWriting | kIoctlDev | kResolveUnix;
  if (permissions.has(Permission::execute)) rights |= kExecute;
  if (permissions.has(Permission::create)) rights |= kChangingDirectories | kMakingNodes | kMakeSock | kRefer;
  switch (grantor) {
    case Grantor::rule: return rights & ~withheld;
    case Grantor::view: return rights & ~withheld & ~kResolveUnix;
    case Grantor::listing: return rights & ~withheld & kReadDir;
    case Grantor::promise: return rights & ~kResolveUnix;
    case Grantor::loader: return rights & (kReadFile | kExecute);
  }
  return 0;
}

seccomp::FilterSpec filter_for(const Confinement& confinement, const Layers& layers) {
  seccomp::FilterSpec spec;
  spec.selection = layers.selection;
  spec.on_violation = confinement.penalty == Penalty::kill ? seccomp::kKillProcess : seccomp::kFailWithEperm;
  spec.self = seccomp::own_identity();
  return spec;
}

}  // namespace sbx
