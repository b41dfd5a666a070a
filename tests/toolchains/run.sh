#!/usr/bin/env bash
# run.sh WORK [NAME...]: builds sbx as other hosts would, with conda-forge's newest tools and libraries, and tries each
# result. Warnings are errors, but under musl. OPTIMIZATION=2 takes longer, and finds more of them.
#   gcc    with a distribution's hardening flags and link-time optimisation
#   clang  with those flags, and without libcap.a, so that the launcher is dynamic
#   musl   by zig's clang and libc++, without sbx-http
set -euo pipefail

source=$(cd "$(dirname "$0")/../.." && pwd)
work=$1 optimization=${OPTIMIZATION:-0}
shift
(($#)) || set -- gcc clang musl

libraries=(meson ninja pkg-config fmt nlohmann_json libcap openssl libboost-headers)
hardening='-fno-plt -fexceptions -Wformat -Werror=format-security -fstack-clash-protection -fstack-protector-strong'
[[ $optimization == 0 ]] || hardening+=' -Wp,-D_FORTIFY_SOURCE=3'

install_packages() { [[ -d $prefix/conda-meta ]] || micromamba create -qy -p "$prefix" -c conda-forge "$@"; }

use_hardening() {
  export CFLAGS=$hardening CXXFLAGS="$hardening -Wp,-D_GLIBCXX_ASSERTIONS -isystem $prefix/include"
  export LDFLAGS="-Wl,-O1,--sort-common,--as-needed,-z,relro,-z,now,-rpath,$prefix/lib"
}

choose_gcc() {
  install_packages gxx "${libraries[@]}"
  use_hardening
  export CC=gcc CXX=g++
  [[ $optimization == 0 ]] || options+=(-Db_lto=true)
}

choose_clang() {
  install_packages clangxx "${libraries[@]}"
  rm -f "$prefix/lib/libcap.a"
  use_hardening
  export CC=clang CXX=clang++
}

# Nobody offers a libcap for musl here, so Debian's gets the few names of glibc that it asks for.
choose_musl() {
  local own=$prefix/musl target
  target=$(uname -m)-linux-musl
  install_packages zig meson ninja pkg-config fmt nlohmann_json
  mkdir -p "$own/include/sys"
  cp -r "$prefix"/include/{fmt,nlohmann} "$own/include"
  cp /usr/include/sys/capability.h "$own/include/sys"
  cp /usr/lib/*/libcap.a "$own"
  zig cc -target "$target" -O2 -fPIC -c "$source/tests/toolchains/glibc_names.c" -o "$own/glibc_names.o"
  zig ar r "$own/libcap.a" "$own/glibc_names.o"
  for name in fmt nlohmann_json libcap; do
    printf 'Name: %s\nDescription: for musl\nVersion: 99\nCflags: -I%s\n' "$name" "$own/include" >"$own/$name.pc"
  done
  echo "Libs: -L$own -lcap" >>"$own/libcap.pc"
  # Its linker cannot take a thin archive whole, which Meson makes if ar's help offers them.
  # shellcheck disable=SC2016 # they are that script's
  printf '#!/bin/sh\n[ "$1" != -h ] || exit 0\nexec ar "$@"\n' >"$own/ar"
  chmod +x "$own/ar"
  export AR=$own/ar CC="zig cc -target $target" CXX="zig c++ -target $target" PKG_CONFIG_PATH=$own
  options+=(-Dhttp=disabled -Dwerror=false) # musl's own macros draw warnings
}

# Each layer works, and stage 2 has come: the shell was let load its libraries, and can no longer open them.
try_launcher() {
  "$1" test
  [[ $("$1" -p 'stdio rpath' -v /etc/passwd cat /etc/passwd) == "$(</etc/passwd)" ]]
  # shellcheck disable=SC2016 # it is that shell's
  [[ $("$1" -p 'stdio rpath' -v /etc/passwd sh -c 'true <"$0" || echo denied' /etc/ld.so.cache) == denied ]]
  mkdir -p "$build/home/project"
  cd "$build/home/project"
  env -i HOME="$build/home" PATH=/usr/bin:/bin "$1" --profile claude --allow-host a.test touch made ../.aside
  [[ -e made && ! -e ../.aside ]]
}

build_and_try() {
  local prefix=$work/$1/prefix build=$work/$1/build
  local options=(-Dunity=on -Dunity_size=140 -Doptimization="$optimization" -Dwerror=true -Dtests=disabled)
  export PATH=$prefix/bin:$PATH PKG_CONFIG_PATH=$prefix/lib/pkgconfig:$prefix/share/pkgconfig
  case $1 in
    gcc) choose_gcc ;;
    clang) choose_clang ;;
    musl) choose_musl ;;
    *) echo "there is no toolchain $1" && false ;;
  esac
  [[ ! -d $build ]] || chmod -R u+rwX "$build" # an overlay leaves a closed directory
  rm -rf "$build"
  meson setup "$build" "$source" --wrap-mode=nodownload "${options[@]}"
  ninja -k 0 -C "$build"
  try_launcher "$build/launcher/sbx-launch"
}

mkdir -p "$work"
status=0
for name; do
  # In a condition, the shell would no longer stop at the first failure.
  build_and_try "$name" >"$work/$name.log" 2>&1 &
  if wait $!; then
    echo "[       OK ] Toolchains.$name"
  else
    tail -n 40 "$work/$name.log" | cut -c 1-400
    echo "[  FAILED  ] Toolchains.$name (0 ms)"
    status=1
  fi
done
exit "$status"
