#!/busybox sh
# shellcheck shell=sh
# A guest's job: run the confinement tests, which switch to an ordinary user, and power off. Or hand over to systemd.

# No user namespace can be made from the initramfs itself.
if [ "$1" != moved ]; then
  /busybox mount --bind / /mnt && cd /mnt && /busybox mount --move . / && exec /busybox chroot . /init moved
fi
export PATH=/usr/bin:/bin
for module in /modules/*.ko; do /busybox insmod "$module"; done
if [ -e /under_systemd.sh ]; then
  /busybox mount -t devtmpfs dev /dev
  /busybox mount -t ext4 -o loop /srv.ext4 /srv
  chmod 1777 /srv
  exec /lib/systemd/systemd --unit=tests.service --show-status=no
fi
/busybox mount -t proc proc /proc
/busybox mount -t sysfs sysfs /sys
/busybox mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm
/busybox mount -t devpts devpts /dev/pts
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
/busybox ip link set lo up
# Before Linux 6.6, tmpfs has none of the attributes that an overlay needs.
/busybox mount -o loop /srv.ext4 /srv

/stage/bin/sbx-launch test | sed 's/^/# /'
SBX_TEST_STAGE=/stage SBX_TEST_SOURCE=/source /confinement-tests --gtest_color=no </dev/null
echo "guest finished with $?"
/busybox poweroff -f
