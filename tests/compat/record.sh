#!/bin/sh
# record.sh PREFIX: has the release that is installed in PREFIX write its fixtures, into the directory of its version.
# It is run once for a release, as root. Fixtures stand for what users have, so they are never recorded again or edited.
#
# The tree is at /media, here and in the tests, because the fixtures hold absolute paths and their hashes.
set -eu

if [ "$1" != inside ]; then
  out=$(cd "$(dirname "$0")" && pwd)/$("$1/bin/sbx-launch" --version | cut -d' ' -f2)
  top=$(mktemp -d -p /srv)
  trap 'rm -rf "$top"' EXIT
  mkdir -p "$out/include" "$top/fixtures"
  cp -r "$1" "$top/prefix"
  cp "$0" "$top/record.sh"
  cp "$out/every-key.json" "$top/fixtures"
  chown -R 1000:1000 "$top"
  # shellcheck disable=SC2016 # for the inner shell
  unshare -m sh -c 'mount --bind "$0" /media && exec setpriv --reuid 1000 --regid 1000 --clear-groups \
    env -i HOME=/media/home PATH=/media/prefix/bin:/usr/bin:/bin sh /media/record.sh inside' "$top"
  cp -r "$top/fixtures/." "$out"
  cp -r "$1/include/sbx" "$out/include"
  # Git keeps neither whiteouts nor extended attributes.
  tar -C "$top/home" --xattrs --sort=name --numeric-owner --mtime=@0 --pax-option=delete=atime,delete=ctime \
    -cf "$out/overlays.tar" .local/state
  tar -C "$top/home" --sort=name --numeric-owner --mtime=@0 -cf "$out/box.tar" .config/sbx .local/share
  exit
fi

cd /media
mkdir -p bin home/.config/sbx work/data work/project work/out work/kept work/scratch 'work/a b:c+'
cd work
out=/media/fixtures

sbx-launch describe --policy $out/every-key.json --json >$out/described.json

variable() {
  name=$1
  shift
  variables=$(sbx-launch env "$@")
  (eval "$variables" && echo "$name $SBX_POLICY") >>$out/variables
}
printf '#!/bin/sh\n' >script
chmod +x script
echo '{"notify_socket": true, "paths": {}}' >notify.json
echo '{"network": {"bind_ports": []}}' >no-listen.json
variable promises -p 'stdio rpath' --allow-syscall flock --deny-syscall getdents64
variable kill -p stdio --penalty kill
variable paths -v r:data -v wc:out -v 'rw:a b:c+' -v 'r?:absent' -v rx:/media/bin
variable files -p 'stdio vminfo'
variable script -p stdio -- ./script
variable notify --policy notify.json
variable ports --connect-port 8080 --bind-port 8081
variable no-listen --policy no-listen.json
variable best-effort -p stdio -v data --best-effort

echo 'reader=cat' >~/.config/sbx/agents.conf
sbx-launch box create old --agent reader --no-network --ro /media/bin --env GIVEN=kept >/dev/null
sbx-launch box add project >/dev/null
sbx-launch box add data --ro >/dev/null
sbx-launch box run 'echo logged in >.session'
rm ~/.config/sbx/agents.conf

mkdir -p ../tree/replaced ../tree/keys ~/.keys
cd ../tree
for file in changed deleted same replaced/old keys/a.pem keys/public.pem ~/diary ~/.keys/key; do echo old >"$file"; done
sbx-launch --cow . --hide 'keys/*.pem' --hide '!keys/public.pem' sh -ec \
  'echo new >changed; echo new >added; rm deleted; rm -r replaced; mkdir replaced; echo new >replaced/new; echo new >keys/a.pem'
sbx-launch --overlay-home --mask .keys/key sh -ec 'echo new >~/diary; rm -r ~/.keys'

library=$(find /media/prefix -name libsbx.so)
nm -D --defined-only "$library" | awk '$2 == "T" { print $3 }' | sort >$out/symbols
readelf -d "$library" | sed -n 's/.*soname: \[\(.*\)\]/\1/p' >$out/soname
PYTHONPATH=$(find /media/prefix -name '*-packages') python3 -B - >$out/python-names <<'END'
import inspect, sbx
def show(name, value):
    if inspect.isroutine(value):
        print(name, *(p.name for p in inspect.signature(value).parameters.values()))
    else:
        print(name)
for name in sbx.__all__:
    value = getattr(sbx, name)
    show(name, value)
    for member in dir(value) if inspect.isclass(value) else []:
        if not member.startswith("_") or f"{name}.{member}" in ("Sandbox.__init__", "Sandbox.__enter__", "Profile.__init__"):
            show(f"{name}.{member}", getattr(value, member))
END
