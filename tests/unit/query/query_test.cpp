// What a plan allows, and the least cure.
#include <fcntl.h>

#include "query/description.hpp"
#include "query/diagnosis.hpp"
#include "query/verdict.hpp"
#include "support/planning.hpp"

namespace sbx::testing {
namespace {

class Querying : public Planning {
 protected:
  // Empty if it is allowed.
  std::string cure_for(std::string_view text, query::FileQuestion question) const {
    question.is_possible = [] { return true; };
    question.is_on_read_only_mount = [] { return false; };
    const Policy asked = policy(text);
    const Plan made = plan(text);
    const auto remedy =
        query::Diagnosis(asked, host_, made, query::Coverage(made.process(), machine_), query::Breadth::exact)
            .of({.files = {question}});
    return remedy ? remedy->as_flags() : "";
  }

  std::string description_of(std::string_view text) const {
    return query::describe(policy(text), host_, plan(text, {.purpose = Purpose::description}), {});
  }
};

TEST_F(Querying, AFileIsCuredByTheRuleAndThePromiseThatItLacks) {
  const query::FileQuestion reading{.path = "/etc/hosts", .needs = kRead, .mode = S_IFREG};
  const query::FileQuestion writing{.path = "/etc/hosts", .needs = Permission::write, .mode = S_IFREG};
  EXPECT_EQ(cure_for(R"({"system": true})", reading), "");
  EXPECT_EQ(cure_for(R"({"paths": {}})", reading), "-v r:/etc/hosts");
  EXPECT_EQ(cure_for(R"({"promises": "stdio rpath", "system": true})", writing), "-p wpath -v w:/etc/hosts");
}

TEST_F(Querying, TheLoaderAllowanceCountsOnlyWhileLoading) {
  const query::Coverage coverage(plan(R"({"paths": {}})").process(), machine_);
  EXPECT_EQ(coverage.by_promises("/usr/lib/libc.so.6", true), kRead);
  EXPECT_EQ(coverage.by_promises("/usr/lib/libc.so.6", false), Permissions());
}

TEST(Verdicts, TheFewestPromisesThatAllowACallAreFound) {
  const seccomp::Selection stdio{seccomp::Facts(Promise::stdio)};
  const query::Syscall opening{query::SyscallName("openat").id, {0, 0, O_WRONLY | O_CREAT}};
  EXPECT_EQ(query::outcome_of(stdio, opening, {}), seccomp::kViolation);
  EXPECT_EQ(query::promises_that_allow(stdio, opening, {}), (Promises{Promise::wpath, Promise::cpath}));
  EXPECT_EQ(query::promises_that_allow(stdio, {query::SyscallName("mount").id}, {}), std::nullopt);
}

TEST_F(Querying, ADescriptionClaimsNothingThatThePlanHasDropped) {
  machine_.add_file("/home/ann/app/.env");
  constexpr const char* kText = R"({"best_effort": true, "hide": ".env", "limits": {"processes": 5}, "system": true,
                                    "paths": {".": "rwc"}, "network": {"bind_ports": 80}})";
  const auto claims = {"\nHidden\n", "processes: 5", "ports to bind", "all else is denied"};
  for (const char* claim : claims) EXPECT_THAT(description_of(kText), HasSubstr(claim));
  forbid_namespaces();
  remove_landlock();
  for (const char* claim : claims) EXPECT_THAT(description_of(kText), Not(HasSubstr(claim)));
}

TEST_F(Querying, ADescriptionKnowsThatAKeptOverlayIsSupervised) {
  EXPECT_THAT(description_of(R"({"overlays": {".": "keep"}})"), HasSubstr("Process (supervised)"));
  EXPECT_THAT(description_of(R"({"overlays": {".": "discard"}})"), HasSubstr("keeps the launcher's pid"));
}

}  // namespace
}  // namespace sbx::testing
