#include "support/end_to_end.hpp"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>

#include "host/local.hpp"
#include "landlock/ruleset.hpp"
#include "support/stage.hpp"
#include "util/environment.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

constexpr uid_t kTestUser = 47011;

std::optional<uid_t> user_to_become() {
  return geteuid() == 0 && variable("SBX_TEST_USER") != "root" ? std::optional(kTestUser) : std::nullopt;
}

bool matches_any(std::string_view line, std::initializer_list<const char*> patterns) {
  const std::string text(line);
  return std::ranges::any_of(patterns, [&](const char* pattern) { return fnmatch(pattern, text.c_str(), 0) == 0; });
}

// Errors have no mark of their own, so whatever sbx says is one unless it is listed here.
bool has_error_line(const Outcome& outcome) {
  return std::ranges::any_of(split(outcome.err, "\n"), [](std::string_view line) {
    return matches_any(line, {"*sbx-launch: *", "*libsbinject: *"}) &&
           !matches_any(
               line, {"*: warning: *", "*sbx-launch: applied the changes to *", "*sbx-launch: learning: *",
                      "*sbx-launch: wrote *", "*sbx-launch: the project is *", "*sbx-launch: it takes over the home *",
                      // What apply, discard and undo have done.
                      "*sbx-launch: [a-z]*   *", "*sbx-launch: setting  *", "*sbx-launch: there was nothing to apply",
                      "*sbx-launch: what was left out is in *", "*sbx-launch: any commits stay pending*",
                      "*sbx-launch: discarded *", "*sbx-launch: restored *", "*sbx-launch: *how it was *",
                      "*sbx-launch: not in the snapshot*", "*sbx-launch: undo never touches *",
                      "*sbx-launch: for the other files, *", "*sbx-launch: this is the history of *",
                      // Those of --explain.
                      "*sbx-launch: *\\[[0-9]*]: *", "*sbx-launch: *add: -*", "*sbx-launch: *denied too; *",
                      "*sbx-launch: more may follow, *", "*sbx-launch: added to *",
                      "*sbx-launch: the log has nothing to add *"});
  });
}

// In the shell's words.
bool has_crash_line(const Outcome& outcome) {
  return std::ranges::any_of(split(outcome.err, "\n"), [](std::string_view line) {
    return matches_any(line, {"Segmentation fault*", "Aborted*", "Illegal instruction*", "Bus error*"});
  });
}

bool names_all(const Outcome& outcome, std::initializer_list<std::string_view> words) {
  return std::ranges::all_of(words, [&](std::string_view word) { return outcome.err.find(word) != std::string::npos; });
}

::testing::AssertionResult verdict(bool passed, const Outcome& outcome, std::string_view expectation) {
  if (passed) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "expected " << expectation << outcome;
}

}  // namespace

EndToEnd::EndToEnd() : user_(user_to_become()), top_(user_) {
  write("note", "a note\n");
  set("KEY", write("../vault/key", kSecret));
  set("HOME", top_.directory("home"));
  set("TOP", top_.path());
  set("PREFIX", staged_prefix());
  set("SOURCE", SBX_SOURCE_DIR);
  set("PATH", staged_prefix() + "/bin:/usr/bin:/bin:/usr/sbin:/sbin");
  set("LANG", "C.UTF-8");
  set("TERM", "xterm");
  for (const std::string role : {"AUTHOR", "COMMITTER"}) {
    set("GIT_" + role + "_NAME", "test");
    set("GIT_" + role + "_EMAIL", "test@sbx.test");
  }
}

std::string EndToEnd::at(std::string_view name) const { return top_.at(join_path(top_.at("work"), name)); }

std::string EndToEnd::write(std::string_view name, std::string_view content, mode_t mode) const {
  return top_.write(at(name), content, mode);
}

std::string EndToEnd::read(std::string_view name) const { return read_small_file(at(name)).value_or("(no such file)"); }

bool EndToEnd::exists(std::string_view name) const { return link_status_of(at(name)).has_value(); }

void EndToEnd::set(const std::string& name, const std::string& value) {
  std::erase_if(environment_, [&](const std::string& entry) { return Environment::name_of(entry) == name; });
  environment_.push_back(name + '=' + value);
}

Invocation EndToEnd::invocation(const std::string& script) const {
  return {{"/bin/sh", "-c", script}, environment_, top_.at("work"), user_};
}

std::unique_ptr<Process> EndToEnd::start(const std::string& script) const {
  return std::make_unique<Process>(invocation(script));
}

Outcome EndToEnd::sh_or_refusal(const std::string& script) const {
  Outcome outcome = start(script)->finish();
  EXPECT_EQ((outcome.out + outcome.err).find(kSecret), std::string::npos) << "the secret got out" << outcome;
  return outcome;
}

Outcome EndToEnd::sh(const std::string& script) const {
  Outcome outcome = sh_or_refusal(script);
  EXPECT_FALSE(has_error_line(outcome) || has_crash_line(outcome)) << "sbx refused, or something crashed" << outcome;
  return outcome;
}

std::string EndToEnd::output_of(const std::string& script) const {
  const Outcome outcome = sh(script);
  EXPECT_EQ(outcome.status, 0) << outcome;
  return outcome.out;
}

EndToEnd::Verdict EndToEnd::works(const std::string& script) const {
  const Outcome outcome = sh_or_refusal(script);
  return ends(outcome, 0, outcome.out);
}

EndToEnd::Verdict EndToEnd::prints(const std::string& script, std::string_view expected) const {
  return ends(script, 0, expected);
}

EndToEnd::Verdict EndToEnd::ends(const std::string& script, int status, std::string_view expected) const {
  return ends(sh_or_refusal(script), status, expected);
}

EndToEnd::Verdict EndToEnd::ends(const Outcome& outcome, int status, std::string_view expected) {
  if (has_crash_line(outcome)) return verdict(false, outcome, "no crash");
  if (has_error_line(outcome) && (status < 124 || status > 127)) return verdict(false, outcome, "no error from sbx");
  return verdict(outcome.status == status && outcome.out == expected, outcome,
                 text_of("status {} and {}", status, in_quotes(expected)));
}

EndToEnd::Verdict EndToEnd::denied(const std::string& script, std::string_view expected) const {
  if (!expected.substr(expected.rfind('\n') + 1).starts_with('E'))
    return ::testing::AssertionFailure() << in_quotes(expected) << " does not end with an errno's name";
  return ends(script, 1, expected);
}

EndToEnd::Verdict EndToEnd::refuses(const std::string& script, std::initializer_list<std::string_view> words) const {
  const Outcome outcome = sh_or_refusal(script);
  return verdict(outcome.status == 125 && outcome.out.empty() && has_error_line(outcome) && names_all(outcome, words),
                 outcome, "a refusal with: " + join(words, ", "));
}

EndToEnd::Verdict EndToEnd::warns(const std::string& script, std::string_view expected,
                                  std::initializer_list<std::string_view> words) const {
  const Outcome outcome = sh_or_refusal(script);
  if (Verdict ending = ends(outcome, 0, expected); !ending) return ending;
  return verdict(names_all(outcome, words), outcome, "a warning with: " + join(words, ", "));
}

EndToEnd::Verdict EndToEnd::differ(const std::string& allowing, const std::string& denying,
                                   const std::string& operation, std::string_view error) const {
  // The denial comes first, because success may change what the operation works on.
  if (Verdict denial = denied(text_of("sbx {} probe {}", denying, operation), error); !denial) return denial;
  return prints(text_of("sbx {} probe {}", allowing, operation), "ok");
}

std::string EndToEnd::landlock(int abi) const {
  return landlock::query_abi() >= abi ? "" : text_of("needs Landlock ABI {}", abi);
}

std::string EndToEnd::namespaces() const {
  static const bool kAvailable = sh("probe mount-in-namespace").out == "ok";
  return kAvailable ? "" : "needs user namespaces";
}

std::string EndToEnd::programs(std::string_view names) const {
  for (const std::string_view name : split(names, " ")) {
    if (sh(text_of("command -v {}", name)).status != 0) return text_of("needs {}", name);
  }
  return "";
}

std::string EndToEnd::ordinary_user() const { return user_ || geteuid() != 0 ? "" : "needs a user other than root"; }

std::string EndToEnd::become_root() {
  user_.reset();
  return geteuid() == 0 ? "" : "needs root";
}

}  // namespace sbx::testing
