// `why` and --explain against the kernel, over random policies.
#include <cstring>

#include "host/local.hpp"
#include "policy/json.hpp"
#include "support/random_policies.hpp"

namespace sbx::testing {
namespace {

class AdviceProperties : public RandomPolicies {
 protected:
  void make_case_with_views(int number) {
    constexpr const char* kViews[] = {"", "", " --private-root", " --readonly-root"};
    make_case(number);
    policy_ = text_of("-p {}{}{}", join(model_.promises, ","), options_, kViews[below(std::size(kViews))]);
  }

  const Access& any_access() const { return accesses_[below(accesses_.size())]; }

  // The launcher may warn, but has to accept the flags.
  bool kernel_allows(const Access& access, const std::string& flags = {}) {
    const std::string result = sh(text_of("sbx {} {} probe {}", policy_, flags, operation_for(access))).out;
    return result == "ok" || result == "ENOEXEC";
  }

  std::string operation_for(const Access& access) {
    return access.operation == "make" ? text_of("create {}/new{}", access.spelling, ++made_)
                                      : text_of("{} {}", access.operation, access.spelling);
  }

  Outcome why(const Access& access) const {
    const bool makes = access.operation == "make";
    const std::string verb = makes ? "create" : access.operation == "list" ? "read" : access.operation;
    return sh(text_of("sbx why {} {} {}{}", policy_, verb, access.spelling, makes ? "/new" : ""));
  }

  static std::string cure_in(const Outcome& answer) {
    const size_t start = answer.out.find("allow with ");
    return start == std::string::npos ? "" : answer.out.substr(start + 11);
  }

  // A letter that the cure works without may only repeat one that the path has already, and would lose.
  void expect_least(const Access& access, const std::string& cure) {
    for (size_t flag = cure.find("-v "); flag != std::string::npos; flag = cure.find("-v ", flag + 1)) {
      const size_t colon = cure.find(':', flag);
      const std::string path(split(std::string_view(cure).substr(colon + 1), " ")[0]);
      for (size_t letter = flag + 3; letter < colon; ++letter) {
        const std::string less = colon == flag + 4 ? std::string(cure).erase(flag, colon + 1 + path.size() - flag)
                                                   : std::string(cure).erase(letter, 1);
        const bool is_repeated = model_.letters_at(resolve_path(path).path).find(cure[letter]) != std::string::npos;
        EXPECT_TRUE(is_repeated || !kernel_allows(access, less)) << cure << " without " << cure[letter];
        needed_letters_ += is_repeated ? 0 : 1;
      }
    }
    for (const char* promise : {"rpath", "wpath", "cpath", "exec"}) {
      // Only a launch with rpath may have exec.
      if (!matches(text_of("-p *{}*", promise), cure.substr(0, cure.find("-v "))) || matches("-p *rpath exec*", cure))
        continue;
      std::string less = cure;
      EXPECT_FALSE(kernel_allows(access, less.replace(less.find(promise), std::strlen(promise), "stdio"))) << cure;
    }
  }

  int needed_letters_ = 0;
};

TEST_F(AdviceProperties, WhyAgreesWithTheKernel) {
  std::map<bool, int> verdicts;
  for (int number = 0; number < kCases; ++number) {
    make_case_with_views(number);
    for (int asked = 0; asked < 8; ++asked) {
      const Access& access = any_access();
      const bool is_allowed = kernel_allows(access);
      const Outcome answer = why(access);
      ASSERT_EQ(answer.status, is_allowed ? 0 : 1) << answer;
      // The rules have to know it, and not just the sandbox that is tried after them.
      ASSERT_EQ(answer.out.find("real sandbox"), std::string::npos) << answer;
      ++verdicts[is_allowed];
    }
  }
  EXPECT_GT(std::min(verdicts[true], verdicts[false]), kCases);
}

TEST_F(AdviceProperties, EachCureWorksAndNeedsAllItsLetters) {
  for (int number = 0; number < kCases; ++number) {
    make_case_with_views(number);
    for (int asked = 0; asked < 4; ++asked) {
      const Access& access = any_access();
      const Outcome answer = why(access);
      SCOPED_TRACE(answer);
      const std::string cure = cure_in(answer);
      if (answer.status == 0) continue;
      // No flag beats --hide.
      ASSERT_TRUE(!cure.empty() || answer.out.find("hidden by --hide") != std::string::npos);
      if (cure.empty()) continue;
      ASSERT_TRUE(kernel_allows(access, cure));
      expect_least(access, cure);
      sh(text_of("sbx --explain=../found {} probe {}", policy_, operation_for(access)));
      EXPECT_EQ(json::parse(read("../found"), "found").find("remedy")->text, cure);
    }
  }
  EXPECT_GT(needed_letters_, kCases);
}

}  // namespace
}  // namespace sbx::testing
