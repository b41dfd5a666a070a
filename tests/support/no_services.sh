#!/bin/sh
# Reads the paths of Debian packages, and fails if one that is not installed yet would enable or start a service.
# apt runs it before it changes anything.
set -eu

starts='deb-systemd-helper.* enable|deb-systemd-invoke|update-rc\.d.* (defaults|enable)|invoke-rc\.d|runit-helper'
starts="$starts|systemctl.* (enable|start|restart|preset)"

status=0
while read -r file; do
  name=$(dpkg-deb --field "$file" Package)
  # CMake depends on it. It runs nothing but sysctl, at boot, and only containers lack it.
  [ "$name" != procps ] || continue
  dpkg-query -W -f '${db:Status-Status}\n' "$name" 2>/dev/null | grep -qx installed && continue
  if dpkg-deb --info "$file" postinst 2>/dev/null | grep -Eq "^[^#]*($starts)" ||
    dpkg-deb --contents "$file" | grep -Eq '/systemd/system/[^/]*\.(wants|requires)/.|/etc/rc.\.d/S'; then
    echo "installing $name would enable or start a service; install it yourself if you want that" >&2
    status=1
  fi
done
exit "$status"
