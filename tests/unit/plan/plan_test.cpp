// Stages, namespaces, ids and supervision.
#include <linux/capability.h>
#include <sched.h>
#include <sys/resource.h>

#include "plan/advice.hpp"
#include "support/planning.hpp"

namespace sbx::testing {
namespace {

TEST_F(Planning, StageTwoRunsOnlyWhereItChangesSomething) {
  EXPECT_TRUE(plan(R"({"promises": "stdio rpath"})").process().stage_two.narrows_calls);
  EXPECT_TRUE(plan(R"({"paths": {}})").process().stage_two.narrows_paths);
  EXPECT_FALSE(plan(R"({"promises": "stdio"})", {{"static"}}).process().stage_two.needed());
  EXPECT_FALSE(plan(R"({"promises": "stdio rpath prot_exec", "paths": {"/": "rx"}})").process().stage_two.needed());
}

TEST_F(Planning, StageTwoThatCannotBeLoadedIsNotLeftOutInSilence) {
  machine_.has_proc = false;
  EXPECT_THAT(refusal_of(R"({"promises": "stdio"})"), AllOf(HasSubstr("loader allowance"), HasSubstr("/proc")));
  const Plan carried = plan(R"({"promises": "stdio", "private_root": true})");
  EXPECT_THAT(unenforced(carried), IsEmpty());
  EXPECT_TRUE(carried.sandbox().layout.nodes.contains(carried.process().stage_two.library));
}

TEST_F(Planning, ALaunchGetsOnlyTheNamespacesThatItUses) {
  const auto flags = [&](std::string_view text) { return plan(text).sandbox().namespaces.flags; };
  EXPECT_EQ(flags(R"({"system": true})"), 0);
  EXPECT_EQ(flags(R"({"private_tmp": true})"), CLONE_NEWUSER | CLONE_NEWNS);
  EXPECT_EQ(flags(R"({"network": "none"})"), CLONE_NEWUSER | CLONE_NEWNET);
  EXPECT_EQ(flags(R"({"limits": {"processes": 5}})"), CLONE_NEWUSER);
  EXPECT_EQ(flags(R"({"pid_namespace": true})"), CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC);
  host_.capabilities = uint64_t{1} << CAP_SYS_ADMIN | uint64_t{1} << CAP_SYS_CHROOT;
  EXPECT_EQ(flags(R"({"private_tmp": true})"), CLONE_NEWNS);
}

TEST_F(Planning, ALaunchIsSupervisedOnlyIfSomethingNeedsAParent) {
  for (const char* text : {R"({"private_tmp": true})", R"({"overlays": {".": "discard"}})", R"({"project": "."})"})
    EXPECT_FALSE(plan(text).sandbox().is_supervised) << text;
  machine_.add_directory("/home/ann/app/.git");
  for (const char* text : {R"({"pid_namespace": true})", R"({"overlays": {".": "keep"}})", R"({"home": "overlay"})",
                           R"({"limits": {"timeout": 1}})", R"({"network": {"allow": []}})", R"({"project": "."})"})
    EXPECT_TRUE(plan(text).sandbox().is_supervised) << text;
}

TEST_F(Planning, TheInitDoesNotCountAgainstTheProgramsProcesses) {
  const auto most = [&](std::string_view text) { return plan(text).process().limits.at(0).value; };
  EXPECT_EQ(most(R"({"limits": {"processes": 5}})"), 5U);
  EXPECT_EQ(most(R"({"limits": {"processes": 5, "timeout": 1}})"), 6U);
  host_.uid = 0;
  EXPECT_THAT(unenforced(plan(R"({"limits": {"processes": 5}})")), ElementsAre("limit the processes"));
}

TEST_F(Planning, OnlyRootChangesIdsOrKeepsCapabilities) {
  constexpr const char* kText = R"({"uid": "daemon", "gid": "daemon", "capabilities": "chown"})";
  EXPECT_THAT(unenforced(plan(kText)), ElementsAre("change the uid", "change the gid", HasSubstr("chown")));
  EXPECT_EQ(plan(kText).process().credentials.account, std::nullopt);
  host_.capabilities = ~uint64_t{0};
  EXPECT_EQ(plan(kText).process().credentials.account, (Account{1, 2}));
  EXPECT_EQ(plan(kText).process().credentials.capabilities, uint64_t{1} << CAP_CHOWN);
}

TEST_F(Planning, ThreadsRuleOutWhatCannotReachThemAll) {
  const Target threaded{.caller = Caller{.has_threads = true}};
  EXPECT_THAT(unenforced(plan(R"({"system": true})", threaded)), IsEmpty());
  EXPECT_TRUE(plan(R"({"system": true})", threaded).process().all_threads);
  EXPECT_THAT(unenforced(plan(R"({"private_tmp": true})", threaded)), ElementsAre("enforce private_tmp"));
  host_.landlock_abi = 7;
  EXPECT_THAT(unenforced(plan(R"({"system": true})", threaded)), ElementsAre("enforce the path rules"));
}

TEST_F(Planning, EachRuleThatAMissingLayerDropsIsNamed) {
  remove_landlock();
  EXPECT_THAT(unenforced(plan(R"({"promises": "stdio tmppath debug", "paths": {}, "network": {"bind_ports": []}})")),
              ElementsAre(HasSubstr("path rules"), HasSubstr("loader"), HasSubstr("tmppath"), HasSubstr("debug"),
                          HasSubstr("port rules")));
  host_.no_seccomp = {"no seccomp", "build it in"};
  forbid_namespaces();
  EXPECT_THAT(unenforced(plan(R"({"network": "none", "syscalls": {"deny": "mkdir"}})")),
              ElementsAre(HasSubstr("base guard"), HasSubstr("syscalls"), HasSubstr("network")));
}

TEST_F(Planning, BestEffortGivesEachRemedyOnce) {
  forbid_namespaces();
  EXPECT_THAT(plan(R"({"private_dev": true, "private_root": true})").findings().settle(true),
              ElementsAre("cannot enforce private_root: no namespaces; allow them",
                          "cannot enforce private_dev: no namespaces"));
}

TEST_F(Planning, WithoutAFreshProcTheWarningSaysWhatIsMissing) {
  host_.no_fresh_proc = {"it is covered", "uncover it"};
  const auto warnings = [&](std::string_view text) { return plan(text).findings().settle(true); };
  EXPECT_THAT(warnings(R"({"extends": "workspace"})"),
              ElementsAre(AllOf(HasSubstr("uncover it"), HasSubstr("no /proc"), HasSubstr("--ro /proc"))));
  for (const char* text : {R"({"extends": "workspace", "paths": {"/proc": "r"}})", R"({"pid_namespace": true})"})
    EXPECT_THAT(warnings(text), ElementsAre(Not(HasSubstr("no /proc")))) << text;
}

TEST_F(Planning, ALaterRuleForTheSameFileWins) {
  machine_.add_directory("/data/real");
  machine_.add_link("/data/alias", "real");
  const Plan made = plan(R"({"paths": {"/data/real": "rwc", "/data/alias": "r"}})");
  ASSERT_EQ(made.process().grants.size(), 1U);
  EXPECT_EQ(granted(made, "/data/real"), "r");
}

TEST_F(Planning, MistakesAreNotExcusedByBestEffort) {
  EXPECT_THAT(refusal_of(R"({"best_effort": true, "paths": {"/absent": "r"}})"), HasSubstr("/absent"));
  EXPECT_THAT(refusal_of(R"({"best_effort": true, "promises": "stdio exec"})"), HasSubstr("rpath"));
}

TEST_F(Planning, RulesThatCancelAreReported) {
  const auto advice = [&](std::string_view text) { return rules_that_cancel(policy(text), machine_); };
  EXPECT_THAT(advice(R"({"promises": "stdio rpath", "paths": {".": "rwc"}})"), ElementsAre(HasSubstr("wpath cpath")));
  EXPECT_THAT(advice(R"({"paths": {".": "x"}})"), ElementsAre(HasSubstr("x without r")));
  EXPECT_THAT(advice(R"({"extends": "worker", "paths": {".": "r"}})"), IsEmpty());
}

TEST_F(Planning, OnlyInheritedDescriptorsThatAreAskedForStayOpen) {
  machine_.inherited = {3, 4, 7, 8, 63};
  const Environment activated(Lines{"LISTEN_PID=77", "LISTEN_FDS=1"});
  const auto kept = [&](const Target& target) {
    return plan(R"({"keep_fds": [7, 9]})", target).process().invocation.kept_fds;
  };
  EXPECT_THAT(kept({{"tool", "--in=/dev/fd/63"}, activated}), ElementsAre(3, 7, 63));
  EXPECT_THAT(kept({{"tool"}, Environment(Lines{"LISTEN_PID=78", "LISTEN_FDS=1", "A=1"})}), ElementsAre(7));
  EXPECT_THAT(kept({.command = {"tool", "/dev/fd/63"}, .descriptors = {{{20, 1}, {21, 5}}}}), ElementsAre(5));
}

TEST_F(Planning, AnAllowlistReplacesTheResolverAndHidesTheProxy) {
  machine_.add_file("/run/resolver/resolv.conf");
  machine_.add_link("/etc/resolv.conf", "../run/resolver/resolv.conf");
  machine_.add_socket("/run/nscd/socket");
  const Plan made = plan(R"({"network": {"allow": ["a.test"]}})",
                         {{"tool"}, Environment(Lines{"HTTPS_PROXY=http://proxy.test:3128", "A=1", "B=2"})});
  EXPECT_EQ(mount_at(made, "/run/resolver/resolv.conf"), "/run/resolver/resolv.conf text ro");
  EXPECT_EQ(mount_at(made, "/run/nscd/socket"), "/run/nscd blank ro");
  EXPECT_EQ(made.sandbox().relay.value().proxies.others.value().host, "proxy.test");
  EXPECT_THAT(made.process().invocation.environment.entries(), ElementsAre("A=1", "B=2"));
}

}  // namespace
}  // namespace sbx::testing
