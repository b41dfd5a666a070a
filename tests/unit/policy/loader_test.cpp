#include "policy/keys.hpp"
#include "policy/profiles.hpp"
#include "policy/words.hpp"
#include "support/unit.hpp"

namespace sbx::testing {
namespace {

Policy policy_in(const std::string& file) {
  Policy policy;
  PolicyLoader(policy).merge_file(file);
  return policy;
}

TEST(PolicyReader, MistakesNameThePlaceTheCauseAndTheCure) {
  const std::pair<std::string, std::string_view> cases[] = {
      {"{\n\"promisses\": 1}", R"(p.json:2: unknown key "promisses"; did you mean "promises"?)"},
      {"{\"promises\": [\n\"stdio\",\n\"rpth\"]}",
       R"(p.json:3: promises: unknown promise "rpth"; did you mean "rpath"?)"},
      {R"({"syscalls": {"deny": ["opne"]}})", R"(did you mean "open"?)"},
      {R"({"syscalls": {"alow": []}})", R"(did you mean "allow"?)"},
      {R"({"penalty": "kil"})", R"(did you mean "kill"?)"},
      {R"({"paths": {"/": "rq"}})", R"(unknown permission "rq")"},
      {R"({"paths": {"": "r"}})", "a path is empty"},
      {R"({"paths": {"/a\u0000b": "r"}})", "NUL"},
      {R"({"paths": {"${SBX_TEST_UNSET}/a": "r"}})", "SBX_TEST_UNSET is not set"},
      {R"({"paths": {"${OPEN": "r"}})", "no closing"},
      {R"({"system": "yes"})", R"(system: expected true or false, not the string "yes")"},
      {R"({"keep_fds": [-1]})", "not a descriptor number"},
      {R"({"version": 2, "novelty": 1})", "version 2 is newer"},
      {R"({"extends": "readonli"})", R"(did you mean "readonly"?)"},
      {"{\"system\": true,\n\"system\": false}", R"(p.json:2: duplicate key "system")"},
      {"{\n\"system\": true,\n}", "p.json:2: trailing comma"},
      {"{\n\n\"system\" true}", "p.json:3: invalid JSON"},
      {"{} {}", "invalid JSON"},
      {"[]", "expected an object"},
      {" \n", "empty"},
      {std::string("\xff\xfe{\0}\0", 6), "UTF-16"},
      {std::string("{}\n\0{", 5), "NUL"},
      {std::string(100'000, '['), "more than 32 levels"},
      {std::string(json::kMaxBytes + 1, ' '), "16 MiB"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(error_from([&, &text = text] { policy_from(text); }), AllOf(HasSubstr("p.json"), HasSubstr(message)));
  }
}

TEST(PolicyReader, TakesFilesAsEditorsSaveThem) {
  const Policy policy = policy_from(
      "\xef\xbb\xbf{\r\n// why\r\n\"promises\": \"STDIO,Rpath\", /* and */ \"paths\": {\"/\": \"RX\"}}\r\n");
  EXPECT_EQ(policy.promises, parse_promises("stdio rpath"));
  EXPECT_EQ(policy.paths->at(0).permissions, kReadExecute);
}

TEST(PolicyReader, TheLimitOnRulesIsExact) {
  std::string text = R"({"paths": {"/0": "r")";
  for (size_t rule = 1; rule < kMaxRules; ++rule) text += text_of(R"(, "/{}": "r")", rule);
  EXPECT_EQ(policy_from(text + "}}").paths->size(), kMaxRules);
  EXPECT_THAT(error_from([&] { policy_from(text + R"(, "/more": "r"}})"); }), HasSubstr("100000 rules"));
}

TEST(PolicyReader, ExpandsPaths) {
  const Scratch top;
  const ScopedVariable home("HOME", "/home/a");
  const ScopedVariable empty("SBX_TEST_EMPTY", "");
  const Policy policy = policy_in(top.write("d/p.json", R"({"paths": {
      "~/x": "r", "${POLICY_DIR}/y": "r", "/$${HOME}": "r", "${SBX_TEST_EMPTY}/": "r?"}})"));
  ASSERT_EQ(policy.paths->size(), 3U);
  EXPECT_EQ(policy.paths->at(0).path, "/home/a/x");
  EXPECT_EQ(policy.paths->at(1).path, top.at("d/y"));
  EXPECT_EQ(policy.paths->at(2).path, "/${HOME}");
}

TEST(PolicyMerging, BasesComeFirstAndListsAddUp) {
  const Scratch top;
  top.write("d/base.json", R"({"promises": "inet", "penalty": "kill", "keep_fds": [4], "syscalls": {"deny": "bpf"}})");
  const Policy policy =
      policy_in(top.write("d/p.json", R"({"deny_promises": "inet", "penalty": "eperm", "keep_fds": [5],
      "syscalls": {"allow": "bpf"}, "promises": "proc", "extends": ["strict", "./base.json"]})"));
  EXPECT_EQ(policy.promises, parse_promises("stdio proc"));
  EXPECT_EQ(policy.penalty, Penalty::eperm);
  EXPECT_THAT(policy.keep_fds, ElementsAre(4, 5));
  EXPECT_THAT(syscall_names(policy.allowed_calls), ElementsAre("bpf"));
  EXPECT_TRUE(policy.denied_calls.empty());
}

TEST(PolicyMerging, DenyingStartsFromTheFullSetAndAnEmptyListConfines) {
  EXPECT_EQ(policy_from(R"({"deny_promises": "inet"})").promises, kAllPromises - Promise::inet - Promise::route);
  EXPECT_EQ(policy_from(R"({"promises": []})").promises, Promises());
  EXPECT_EQ(policy_from("{}").promises, std::nullopt);
}

TEST(PolicyMerging, CyclesAndOddFilesAreErrors) {
  const Scratch top;
  top.write("a.json", R"({"extends": "./link.json"})");
  top.link("link.json", "a.json");
  EXPECT_THAT(error_from([&] { policy_in(top.at("a.json")); }), HasSubstr("cycle"));
  EXPECT_THAT(error_from([&] { policy_in(top.path()); }), HasSubstr("is a directory"));
  EXPECT_THAT(error_from([&] { policy_in("/dev/zero"); }), HasSubstr("16 MiB"));
}

TEST(Profiles, TheUsersOwnCannotShadowABuiltInOne) {
  const Scratch top;
  const ScopedVariable config("XDG_CONFIG_HOME", top.path());
  top.write("sbx/policies/strict.json", R"({"promises": "inet"})");
  top.write("sbx/policies/mine.json", R"({"extends": "strict", "promises": "rpath"})");
  EXPECT_EQ(policy_from(R"({"extends": "mine"})").promises, parse_promises("stdio rpath"));
}

TEST(Profiles, EachReadsBackFromItsOwnJson) {
  for (const Profile& profile : all_profiles()) {
    if (!profile.file.empty()) continue;
    const std::string written = json::write(to_json(policy_from(profile.text)));
    EXPECT_EQ(json::write(to_json(policy_from(written))), written) << profile.name;
    EXPECT_THAT(written, HasSubstr("description")) << profile.name;
  }
}

TEST(Profiles, AUsersOwnWinsOverALaterBuiltInNameButWeakensNoOther) {
  const Scratch top;
  const ScopedVariable home("HOME", top.path());
  const ScopedVariable settings("XDG_CONFIG_HOME", top.path());
  for (const char* name : {"credentials", "strict"})
    top.write(text_of("sbx/policies/{}.json", name), R"({"private_dev": true})");
  EXPECT_TRUE(policy_from(R"({"extends": "credentials"})").private_dev);
  EXPECT_FALSE(policy_from(R"({"extends": "strict"})").private_dev);
  EXPECT_TRUE(policy_from(R"({"extends": "agent"})").hide.contains(top.at(".ssh")));
}

}  // namespace
}  // namespace sbx::testing
