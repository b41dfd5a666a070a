#include "plan/filtering.hpp"

#include "changes/merge_settings.hpp"
#include "policy/json.hpp"
#include "support/unit.hpp"

namespace sbx::testing {
namespace {

std::string filtered(FileFormat format, std::string_view text) {
  const Audience audience{[](std::string_view directory) { return directory == "/mine"; },
                          [](std::string_view name) { return name == "KEPT"; }};
  return filter_text({format, {"*token", "env *", "!env EDITOR"}, {"projects"}}, text, audience).text;
}

std::string in_one_line(const std::string& text) { return json::write_line(json::parse(text, "")); }

TEST(Filtering, IniLosesSecretsCommentsAndPasswordsInUrls) {
  EXPECT_EQ(filtered(FileFormat::ini,
                     "\xef\xbb\xbf"
                     "a = 1 ; old: s\r\n# TOKEN=s\n//r/:_authToken=s\n[s]\nurl=https://u:s@r/\n"
                     "  https://s@q/\nToKeN: s\n  more-of-it\n"),
            "a = 1\n[s]\nurl=https://r/\n  https://q/\n");
}

TEST(Filtering, AReferenceStaysIfTheSandboxHasTheVariable) {
  EXPECT_EQ(filtered(FileFormat::ini, "atoken=${KEPT}\nbtoken=${REMOVED}\n"), "atoken=${KEPT}\n");
}

TEST(Filtering, AFileWithNothingToLoseStaysAsItIs) {
  EXPECT_EQ(filtered(FileFormat::json, "{ \"a\" :1 }"), "{ \"a\" :1 }");
  EXPECT_EQ(filtered(FileFormat::ini, "\na=1\r\n"), "\na=1\r\n");
}

TEST(Filtering, JsonLosesSecretsAtAnyDepthAndOtherProjects) {
  EXPECT_EQ(in_one_line(filtered(FileFormat::json, R"({"list": [{"token": {"a": "s"}, "b": 1}], // s
      "env": {"EDITOR": "vi", "X": "s"}, "projects": {"/mine": {"env": {"X": "s"}}, "/other": {}}})")),
            in_one_line(R"({"list": [{"b": 1}], "env": {"EDITOR": "vi"}, "projects": {"/mine": {"env": {}}}})"));
}

TEST(Filtering, TomlLosesTablesDottedKeysAndLongStrings) {
  EXPECT_EQ(filtered(FileFormat::toml,
                     "a = [\n 1, # s\n]\nb.token = '''\ns\n'''\nenv.X = \"s\"\n[projects.\"/other\"]\n"
                     "c = 1\n[projects.\"/mine\"]\nc = \"#\"\n"),
            "a = [\n 1,\n]\n[projects.\"/mine\"]\nc = \"#\"\n");
}

TEST(Filtering, TomlLosesMembersOfInlineTables) {
  EXPECT_EQ(
      filtered(FileFormat::toml, R"(a = { token = "s", b = [1, 2], "c,d" = { env = { X = "s" }, e = "}" }, f = {} })"),
      "a.b = [1, 2]\na.\"c,d\".e = \"}\"\na.f = {}\n");
}

TEST(Filtering, NeitherQuotesNorSlashesCarryASecretThrough) {
  EXPECT_EQ(filtered(FileFormat::ini, "a=\"b\" ; old \"s\"\nc=\"d ; e\"\nf=https://u:s/s@r/\ng=https://r:81/@scope\n"),
            "a=\"b\"\nc=\"d ; e\"\nf=https://r/\ng=https://r:81/@scope\n");
}

TEST(Filtering, YamlLosesWholeBlocksAndStaysValid) {
  EXPECT_EQ(filtered(FileFormat::yaml, "scopes:\n  a:\n    token: >\n      s\nlist:\n- b: 1\n"),
            "scopes:\n  a: {}\nlist:\n- b: 1\n");
}

TEST(Filtering, WhatCannotBeToldApartIsRefusedWithoutQuotingIt) {
  const std::pair<FileFormat, const char*> samples[] = {{FileFormat::ini, "hush"},
                                                        {FileFormat::ini, "export a=hush"},
                                                        {FileFormat::json, "{\"a\": hush}"},
                                                        {FileFormat::toml, "a = [{ token = \"hush\" }]"},
                                                        {FileFormat::ini, "a=1\n  https://r/:_authToken=hush"},
                                                        {FileFormat::toml, "a = \"hush"},
                                                        {FileFormat::yaml, "a: {token: hush}"},
                                                        {FileFormat::yaml, "a: *hush"}};
  for (const auto& sample : samples) {
    EXPECT_THAT(error_from([&] { filtered(sample.first, sample.second); }),
                AllOf(Not(HasSubstr("hush")), Not(HasSubstr("no error"))))
        << sample.second;
  }
}

TEST(MergingSettings, BothSidesChangesStayAndTheHostsWin) {
  using changes::merge_settings;
  EXPECT_EQ(in_one_line(merge_settings(FileFormat::json, R"({"a": {"b": 1, "c": 1}, "d": 1})",
                                       R"({"a": {"b": 2, "c": 1}})", R"({"a": {"b": 3, "c": 3}, "d": 1, "e": 3})")
                            .value()),
            in_one_line(R"({"a": {"b": 2, "c": 3}, "e": 3})"));
  EXPECT_EQ(merge_settings(FileFormat::toml, "[s]\na = 1\n", "[s]\na = 2\n", "top = 3\n[s]\na = 3\n[t]\nb = 3\n"),
            "top = 3\n[s]\na = 2\n[t]\nb = 3\n");
  EXPECT_EQ(merge_settings(FileFormat::json, "{}", "{}", "{"), std::nullopt);
}

}  // namespace
}  // namespace sbx::testing
