#!/bin/sh
# stage.sh BUILD PREFIX TARGET: installs a build, moves it from its prefix to TARGET, and adds the probes,
# the lived-in home's script, and the programs that ./dev has unpacked.
set -eu
build=$1 prefix=$2 target=$3

meson install -C "$build" --no-rebuild --quiet --destdir "$target.destdir"
mv "$target.destdir$prefix" "$target"
rm -r "$target.destdir"
find "$build/tests/probes" -maxdepth 1 -type f -perm -u+x -exec cp {} "$target/bin" \;
for package in "$(dirname "$0")"/../../build/tools/*/; do
  [ ! -d "$package" ] || cp -RP "$package." "$target/bin"
done
cp "$(dirname "$0")/lived_in.sh" "$target"
install "$(dirname "$0")/sweep.sh" "$target/bin"
ln -s sbx-launch "$target/bin/sbx"
chmod -R go+rX "$target"
