#!/usr/bin/env bash
# run.sh NATIVE_BUILD WORK [all]: runs the confinement tests under QEMU, on Debian 12's kernels, and those of tests/systemd
# under a real systemd. The logs stay in WORK.
set -euo pipefail

source=$(cd "$(dirname "$0")/../.." && pwd)
native_build=$1 work=$2

# Emulation is slow. So unless all is asked for, the oldest kernel gets all but the slowest tests of the relay. The
# other guests get those that turn on the Landlock ABI or on the processor.
for_oldest_kernel='-*ASlowLookUp*:*AnAuditReaches*:*AreTriedInTurn*:*AWildcard*:*HostsProxy*:*CurlKeeps*:*PastItsLimits*'
of_rules='Launch.*:Paths.*:Promises.*:Stages.*:StageTwoFile.*:*Serving.*:*Narrowing.*:Exec.*:Allowlist.TheRelayIsConfined*'
for_newer_kernel="$of_rules:Hosts.*:Ports.*:Properties.*:*Agents.HostSockets*"
for_arm="$of_rules:Views.*:PidNamespace.*-Paths.Thousands*"
[[ ${3:-} != all ]] || for_oldest_kernel='*' for_newer_kernel='*' for_arm='*'

guest_packages=(busybox-static dash bash coreutils grep sed findutils mawk util-linux mount libstdc++6 libc-bin
  python3 curl iproute2 openssl)
systemd_packages=(systemd dbus dbus-user-session libpam-systemd)
cross_packages=(libcap-dev libgtest-dev libgmock-dev libfmt-dev nlohmann-json3-dev)

# apt_for ARCH COMMAND ARGUMENT...: apt with lists of its own, so that the host's set-up stays as it is.
apt_for() {
  local arch=$1 tool=$2 state=$work/$1/apt
  shift 2
  "$tool" -qq -o APT::Architecture="$arch" -o APT::Architectures="$arch" -o APT::Sandbox::User="$(id -un)" \
    -o Dir::State::Lists="$state/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$state" "$@"
}

fetch_lists() {
  [[ -d $work/$1/apt/lists ]] && return
  mkdir -p "$work/$1/apt/"{lists,archives}/partial
  apt_for "$1" apt-get update
}

# unpack ARCH DIRECTORY PACKAGE...
unpack() {
  local arch=$1 directory=$2 package
  shift 2
  [[ -d $directory && -f $directory.packages && $(<"$directory.packages") == "$*" ]] && return
  rm -rf "$directory" "$directory.new"
  mkdir -p "$directory.new"
  (cd "$directory.new" && apt_for "$arch" apt-get download "$@")
  for package in "$directory.new"/*.deb; do
    dpkg-deb --extract "$package" "$directory.new"
    rm "$package"
  done
  mv "$directory.new" "$directory"
  echo "$*" >"$directory.packages"
}

# unpack_whole ARCH DIRECTORY PACKAGE...: with all that they depend on.
unpack_whole() {
  local names
  names=$(apt_for "$1" apt-get install --simulate --no-install-recommends "${@:3}" | awk '/^Inst/ { print $2 }')
  # shellcheck disable=SC2086 # a list of words
  unpack "$1" "$2" $names
}

unpack_system() {
  local system=$work/$1/system
  unpack_whole "$1" "$system" "${guest_packages[@]}"
  # An emulated Python would take many seconds at each start to compile its library.
  [[ -d $(echo "$system"/usr/lib/python3.*/__pycache__) ]] ||
    /usr/bin/python3 -m compileall -q --invalidation-mode unchecked-hash -s "$system" -p / "$system"/usr/lib/python3.*
}

unpack_kernel() {
  local arch=$1 name=$2 meta_package=$3
  [[ -d $work/$name ]] ||
    unpack "$arch" "$work/$name" "$(apt_for "$arch" apt-cache depends "$meta_package" | awk '/Depends: linux-image/ { print $2 }')"
}

cross_build() {
  local sysroot=$work/arm64/sysroot build=$work/arm64/build
  unpack arm64 "$sysroot" "${cross_packages[@]}"
  cat >"$work/arm64/cross.ini" <<END
[binaries]
c = 'aarch64-linux-gnu-gcc'
cpp = 'aarch64-linux-gnu-g++'
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
[properties]
sys_root = '$sysroot'
pkg_config_libdir = ['$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig', '$sysroot/usr/share/pkgconfig']
[built-in options]
cpp_args = ['-isystem', '$sysroot/usr/include']
cpp_link_args = ['-L$sysroot/usr/lib/aarch64-linux-gnu']
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
  [[ -f $build/build.ninja ]] ||
    meson setup "$build" "$source" --cross-file "$work/arm64/cross.ini" --wrap-mode=nodownload \
      -Doptimization=0 -Dunity=on -Dunity_size=1000 -Db_pch=false -Dtests=enabled -Dhttp=disabled >&2
  ninja -C "$build" confinement >&2
}

# add_systemd ROOT: what the packages' own scripts would do, as far as the tests need it.
add_systemd() {
  local root=$1
  cp -an "$work/amd64/systemd/." "$root"
  rm -rf "$root"/usr/share/{doc,locale,man} "$root"/usr/lib/*/gconv "$root"/usr/lib/python3*
  printf 'messagebus:x:100:100::/:/bin/false\ntester:x:1000:1000::/:/bin/sh\n' >>"$root/etc/passwd"
  printf 'root:x:0:\nmessagebus:x:100:\ntester:x:1000:\n' >"$root/etc/group"
  printf '%032d\n' 1 >"$root/etc/machine-id"
  rm "$root"/etc/pam.d/*
  printf '%s required pam_permit.so\n' auth account | tee "$root/etc/pam.d/systemd-user" >"$root/etc/pam.d/runuser"
  echo 'session required pam_systemd.so' | tee -a "$root/etc/pam.d/systemd-user" >>"$root/etc/pam.d/runuser"
  # Each of these would take seconds.
  rm -rf "$root"/{lib,usr/lib}/systemd/{system,user,user-environment}-generators "$root"/lib/systemd/system/*.wants
  cat >"$root/etc/systemd/system/tests.service" <<END
[Unit]
Requires=dbus.socket systemd-journald.socket systemd-journald-dev-log.socket systemd-logind.service
After=systemd-logind.service
[Service]
ExecStart=/under_systemd.sh
StandardOutput=tty
END
  cp "$source/tests/vm/under_systemd.sh" "$native_build/tests/systemd-tests" "$root"
}

# make_initramfs NAME KERNEL ARCH BUILD
make_initramfs() {
  local name=$1 kernel=$2 arch=$3 build=$4 root=$work/$1.root module order=10
  rm -rf "$root"
  cp -a "$work/$arch/system" "$root"
  rm -rf "${root:?}"/usr/share/* "$root"/usr/lib/*/gconv
  mkdir -p "$root"/{stage/bin,stage/lib,modules,mnt,proc,sys,dev,srv,run,etc} "$root"/{tmp,var/tmp}
  chmod 1777 "$root"/{tmp,var/tmp}
  printf 'root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n' >"$root/etc/passwd"
  touch "$root"/etc/{resolv.conf,hosts}
  echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
  install -D -m 644 {"$source","$root/source"}/tests/support/mock_internet.py
  install -D -m 644 {,"$root"}/usr/share/zoneinfo/Asia/Tokyo
  mv "$root/bin/busybox" "$root"
  ln -s mawk "$root/usr/bin/awk"
  install -m 755 "$source/tests/vm/init.sh" "$root/init"
  cp "$build/tests/confinement-tests" "$root"
  cp "$build/launcher/sbx-launch" "$build"/libsbinject/libsbinject{,-serving}.so "$root/stage/bin"
  install -Dt "$root/stage/$(meson configure "$build" | awk '$1 == "libdir" { print $2 }')/sbx" \
    "$build/libsbinject/libsbinject-stage2.so"
  find "$build/tests/probes" -maxdepth 1 -type f -perm -u+x -exec cp {} "$root/stage/bin" \;
  install "$source/tests/support/sweep.sh" "$root/stage/bin"
  ln -s sbx-launch "$root/stage/bin/sbx"
  for module in crc16 crc32c_generic mbcache jbd2 ext4 loop overlay; do
    order=$((order + 1))
    find "$work/$kernel" -name "$module.ko*" -exec sh -c 'xz -dcf "$1" >"$2"' - {} "$root/modules/$order.ko" \;
  done
  PATH=$PATH:/usr/sbin:/sbin mkfs.ext4 -qF -N 8192 -O ^has_journal "$root/srv.ext4" 48M >/dev/null
  [[ $name != systemd ]] || add_systemd "$root"
  chmod -R go+rX "$root"
  (cd "$root" && find . | cpio --create --format=newc --owner=0:0 --quiet) >"$work/$name.cpio"
  rm -rf "$root"
}

# boot NAME KERNEL LOG ARGUMENTS QEMU...: the kernel hands the arguments that it does not know to init, as variables.
# With random addresses, QEMU would translate each program anew at every start, which takes several times as long.
boot() {
  local name=$1 kernel=$2 log=$3 arguments=$4
  shift 4
  timeout 2400 "$@" -accel tcg -m 1024 -nographic -no-reboot -nic none -kernel "$work/$kernel"/boot/vmlinuz-* \
    -initrd "$work/$name.cpio" -append "$arguments norandmaps quiet loglevel=1 panic=-1" </dev/null | tr -d '\r' >"$work/$log.log"
}

mkdir -p "$work"
rm -f "$work"/*.log
for arch in amd64 arm64; do
  fetch_lists "$arch"
  unpack_system "$arch"
done
unpack_whole amd64 "$work/amd64/systemd" "${systemd_packages[@]}"
unpack_kernel amd64 6.1-x86_64 linux-image-cloud-amd64
unpack_kernel amd64 6.12-x86_64 linux-image-6.12-cloud-amd64
unpack_kernel arm64 6.1-aarch64 linux-image-cloud-arm64

ninja -C "$native_build" confinement tests/systemd-tests >&2
make_initramfs systemd 6.12-x86_64 amd64 "$native_build"
boot systemd 6.12-x86_64 6.12-systemd-x86_64 console=ttyS0 qemu-system-x86_64 -cpu qemu64 &
make_initramfs 6.1-x86_64 6.1-x86_64 amd64 "$native_build"
boot 6.1-x86_64 6.1-x86_64 6.1-x86_64 "console=ttyS0 GTEST_FILTER=$for_oldest_kernel" qemu-system-x86_64 -cpu qemu64 &
cross_build
make_initramfs 6.1-aarch64 6.1-aarch64 arm64 "$work/arm64/build"
boot 6.1-aarch64 6.1-aarch64 6.1-aarch64 "console=ttyAMA0 GTEST_FILTER=$for_arm" qemu-system-aarch64 -M virt -cpu cortex-a72 &
make_initramfs 6.12-x86_64 6.12-x86_64 amd64 "$native_build"
boot 6.12-x86_64 6.12-x86_64 6.12-x86_64 "console=ttyS0 GTEST_FILTER=$for_newer_kernel" qemu-system-x86_64 -cpu qemu64 &
wait

status=0
for name in 6.1-x86_64 6.12{,-systemd}-x86_64 6.1-aarch64; do
  echo "== Linux $name"
  cat "$work/$name.log"
  grep -qx 'guest finished with 0' "$work/$name.log" || status=1
done
exit "$status"
