// The system's files that views would otherwise change: accounts, the resolver, ssh's settings and /proc.
#include "support/end_to_end.hpp"

namespace sbx::testing {
namespace {

class SystemFiles : public EndToEnd {
 protected:
  void SetUp() override { REQUIRE(namespaces() + landlock() + programs("unshare mount")); }

  // `setup` runs as root of a namespace with a copy of /etc, and `script` as an ordinary user in there.
  std::string on_other_host(const std::string& setup, const std::string& script) const {
    write("../setup", "set -e; cp -r /etc ../etc 2>/dev/null || true; mount --bind ../etc /etc\n" + setup +
                          "\nexec unshare -U --map-user=4242 --map-group=4242 sh -e ../script");
    write("../script", script);
    return "unshare -Urm sh ../setup";
  }
};

TEST_F(SystemFiles, AProgramFindsItsLibrariesByItsOwnPath) {
  REQUIRE(programs("java"));
  EXPECT_WORKS("sbx --system-ro --private-root java -version");
  EXPECT_DENIED("sbx --system-ro --private-root probe read /proc/1/cmdline", "EACCES");
}

TEST_F(SystemFiles, AUserFromADirectoryServiceHasAName) {
  write("../getent",
        "#!/bin/sh\ncase $1 in passwd) echo 'far:hash:4242:4242::/:/bin/sh' ;; *) echo 'team:x:4242:' ;; esac\n", 0755);
  EXPECT_PRINTS(on_other_host("echo 'passwd: files sss' >/etc/nsswitch.conf; mount --bind ../getent /usr/bin/getent",
                              "sbx --system-ro --private-root sh -c 'id -un; id -gn; grep far /etc/passwd'"),
                "far\nteam\nfar:x:4242:4242::/:/bin/sh");
}

TEST_F(SystemFiles, OtherUsersCanBeFakedAndTheirAclsLeftBehind) {
  REQUIRE(programs("fakeroot setfacl"));
  EXPECT_PRINTS("sbx --profile untrusted fakeroot sh -c 'chown 7:7 note && stat -c %u note'", "7");
  EXPECT_PRINTS("setfacl -m u:7:r note; sbx --profile untrusted cp -dR --preserve=timestamps,links note copy; ls",
                "copy\nnote");
}

TEST_F(SystemFiles, AResolversNewFileIsSeen) {
  write("../run/resolver/conf", "old\n");
  write("inside", "touch up; until [ -e go ]; do sleep 0.01; done; cat /etc/resolv.conf");
  EXPECT_PRINTS(on_other_host("chmod -R go+rX ../run; ln -sfn $TOP/run/resolver/conf /etc/resolv.conf",
                              "for options in '--system-ro --rw .' '--profile claude'; do\n"
                              "rm -f up go; sbx $options sh inside & until [ -e up ]; do sleep 0.01; done\n"
                              "sed -i s/$/+/ ../run/resolver/conf; touch go; wait $!; done"),
                "old+\nold++");
}

TEST_F(SystemFiles, SshReadsItsSettingsInAnyNamespace) {
  REQUIRE(programs("ssh setpriv") + become_root());
  write("included/a.conf", "Port 2299\n");
  EXPECT_PRINTS(
      "chown -R 0:0 included; unshare -m sh -c 'mount --bind included /etc/ssh/ssh_config.d && "
      "setpriv --reuid nobody --regid $(id -g nobody) --clear-groups sbx --private-tmp ssh -G host.test' | grep ^port",
      "port 2299");
}

}  // namespace
}  // namespace sbx::testing
