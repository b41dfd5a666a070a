#include "support/planning.hpp"

namespace sbx::testing {
namespace {

constexpr const char* kSession = "/user.slice/user-1000.slice/session-1.scope";
constexpr const char* kUsersSystemd = "/user.slice/user-1000.slice/user@1000.service";
constexpr const char* kMemoryLimit = R"({"limits": {"memory": "1G"}})";

class PlanningLimits : public Planning {
 protected:
  void add_cgroup(const std::string& name, const char* controllers) {
    machine_.mounts["/sys/fs/cgroup"] = "cgroup2";
    machine_.add_file("/sys/fs/cgroup" + name + "/cgroup.controllers", controllers);
    machine_.add_file("/sys/fs/cgroup" + name + "/cgroup.subtree_control");
  }

  void start_in(const std::string& name) {
    add_cgroup(name, "cpu memory pids");
    machine_.add_file("/proc/self/cgroup", "0::" + name + "\n");
  }
};

TEST_F(PlanningLimits, ALoginSessionAsksTheUsersSystemdForWhatThatHas) {
  start_in(kSession);
  EXPECT_THAT(refusal_of(kMemoryLimit), HasSubstr("dbus-user-session"));
  machine_.add_socket("/run/user/1000/bus");
  add_cgroup(kUsersSystemd, "memory pids");
  EXPECT_EQ(plan(kMemoryLimit).sandbox().cgroup.value().bus, "/run/user/1000/bus");
  EXPECT_THAT(refusal_of(R"({"limits": {"cpus": 1}})"), AllOf(HasSubstr("controller cpu"), HasSubstr("user@.service")));
}

TEST_F(PlanningLimits, NoSandboxLeavesItsService) {
  machine_.add_socket("/run/user/1000/bus");
  add_cgroup(kUsersSystemd, "memory");
  start_in(std::string(kUsersSystemd) + "/app.slice/judge.service");
  EXPECT_THAT(refusal_of(kMemoryLimit), AllOf(HasSubstr("judge.service"), HasSubstr("Delegate=yes")));
}

TEST_F(PlanningLimits, NoScopeIsAWayOutOfALimitOrAskedForWithAForeignPid) {
  machine_.add_socket("/run/user/1000/bus");
  add_cgroup(kUsersSystemd, "memory");
  start_in(kSession);
  machine_.add_file("/sys/fs/cgroup/user.slice/memory.max", "1000000000\n");
  EXPECT_TRUE(plan(kMemoryLimit).sandbox().cgroup);
  machine_.add_file(text_of("/sys/fs/cgroup{}/cpu.max", kSession), "50000 100000\n");
  EXPECT_THAT(refusal_of(kMemoryLimit), AllOf(HasSubstr("outside the limits"), HasSubstr(kSession)));
  machine_.add_file("/proc/1/comm", "sbx-init\n");
  EXPECT_THAT(refusal_of(kMemoryLimit), HasSubstr("no systemd to ask"));
}

TEST_F(PlanningLimits, TheCgroupIsReadOnlyUnlessPathRulesProtectIt) {
  start_in("/mine");
  EXPECT_EQ(plan(kMemoryLimit).sandbox().cgroup.value().bus, "");
  EXPECT_EQ(mount_at(plan(kMemoryLimit), "/sys/fs/cgroup/mine"), "/sys/fs/cgroup host ro");
  EXPECT_EQ(plan(R"({"limits": {"memory": "1G"}, "paths": {"/": "rx"}})").sandbox().namespaces.flags, 0);
  forbid_namespaces();
  EXPECT_THAT(unenforced(plan(kMemoryLimit)), ElementsAre("keep the program in its cgroup"));
}

TEST_F(PlanningLimits, TheFirstVersionIsRefusedOrSampled) {
  machine_.mounts["/sys/fs/cgroup/memory"] = "cgroup";
  EXPECT_THAT(refusal_of(kMemoryLimit), HasSubstr("cgroup v1"));
  EXPECT_TRUE(plan(kMemoryLimit).sandbox().sampled.contains(Limit::memory));
}

}  // namespace
}  // namespace sbx::testing
