#!/bin/sh
# The job of the guest that has systemd as its pid 1. It is a service itself, whose output is the console.
status=0

# suite WHO FILTER COMMAND...: the command starts the tests.
suite() {
  echo "# $1"
  filter=$2
  shift 2
  "$@" /usr/bin/env SBX_TEST_STAGE=/stage SBX_TEST_SCRATCH=/srv SBX_TEST_USER=root \
    /systemd-tests --gtest_color=no --gtest_filter="$filter" </dev/null || status=1
}

suite 'an ordinary user in a login session' 'Cgroups.*-*FailedCall*:*Storm*' runuser -u tester --
suite 'an ordinary user in a service with Delegate=yes' 'Cgroups.*' systemd-run -qP --uid tester -p Delegate=yes
suite 'root in a login session' '*-*FailedCall*:*Storm*:*Self*:*AtOnce*:*Library*:*Private*:*Cpus*' runuser -u root --
echo "guest finished with $status"
/busybox poweroff -f
