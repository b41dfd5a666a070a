// Random policies over random trees. The seed is fixed; --gtest_repeat goes on to further cases.
#pragma once

#include <map>
#include <random>
#include <set>

#include "support/end_to_end.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx::testing {

struct Access {
  std::string operation;  // the probe's
  std::string path;       // holds no symlink
  std::string spelling;   // may
};

// What docs/policy.md and docs/views.md say.
struct Model {
  std::set<std::string> promises;
  std::map<std::string, std::string> rules;
  std::set<std::string> hidden;

  bool allows(const Access& access) const {
    const auto has = [letters = letters_at(access.path)](char letter) {
      return letters.find(letter) != std::string::npos;
    };
    if (access.operation == "list")
      return (!is_hidden(access.path) || leads_to_a_grant(access.path)) && can_read(has('r') || has('l'));
    if (is_hidden(access.path)) return false;
    if (access.operation == "write") return has('w') && promises.contains("wpath");
    if (access.operation == "make") return has('c') && promises.contains("cpath");
    if (access.operation == "exec") return has('x') && can_read(has('r')) && promises.contains("exec");
    return can_read(has('r'));
  }

  // Rights add up, unless the nearest rule is read-only.
  std::string letters_at(std::string path) const {
    std::string letters;
    bool read_only = false;
    bool lists = false;
    for (; path != "/"; path = parent_of(path)) {
      if (rules.contains(path) && rules.at(path) == "l" && !is_hidden(path)) lists = true;
      if (!is_granted(path)) continue;
      if (letters.empty()) read_only = rules.at(path).find_first_of("wc") == std::string::npos;
      letters += rules.at(path);
    }
    if (read_only) std::erase_if(letters, [](char letter) { return letter == 'w' || letter == 'c'; });
    return lists ? letters + 'l' : letters;
  }

 private:
  bool can_read(bool is_granted) const { return is_granted && promises.contains("rpath"); }
  bool is_granted(const std::string& path) const {
    return rules.contains(path) && !hidden.contains(path) && rules.at(path) != "l";
  }

  bool is_hidden(std::string path) const {
    while (path != "/" && !hidden.contains(path) && !is_granted(path)) path = parent_of(path);
    return hidden.contains(path);
  }

  bool leads_to_a_grant(const std::string& path) const {
    return std::ranges::any_of(
        rules, [&](const auto& rule) { return is_beneath(rule.first, path) && is_granted(rule.first); });
  }
};

class RandomPolicies : public EndToEnd {
 protected:
  static constexpr int kCases = 25;

  void SetUp() override { REQUIRE(landlock() + namespaces()); }

  static size_t below(size_t bound) {
    static std::mt19937 random(1);
    return random() % bound;
  }

  const std::string& any_path() const { return paths_[below(paths_.size())]; }

  void grow(const std::string& directory, int depth) {
    paths_.push_back(top_.directory(directory));
    for (const char* operation : {"list", "make"}) accesses_.push_back({operation, directory});
    for (size_t child = 0, count = 1 + below(3); child < count; ++child) {
      const std::string path = text_of("{}/{}", directory, child);
      if (depth > 0 && below(3) != 0) {
        grow(path, depth - 1);
        continue;
      }
      paths_.push_back(write(path, "", 0755));
      // The probe leaves files open, and one that is open for writing cannot be executed.
      for (const char* operation : {"exec", "read", "write"}) accesses_.push_back({operation, path});
    }
  }

  // The path itself, or a way to it through new symlinks, absolute or relative.
  std::string spelling_of(const std::string& path) {
    if (below(3) != 0) return path;
    std::string_view through = path;
    while (through != paths_.front() && below(2) == 0) through = parent_of(through);
    const std::string target = below(2) == 0 ? std::string(through) : text_of("../{}", relative_to(through, at(".")));
    const std::string link =
        top_.link(text_of("work/links/{}", ++links_), below(4) == 0 ? spelling_of(std::string(through)) : target);
    return join_path(link, relative_to(path, through));
  }

  void make_case(int number) {
    paths_.clear();
    accesses_.clear();
    grow(at(text_of("tree{}", number)), 3);
    for (Access& access : accesses_) access.spelling = spelling_of(access.path);
    model_ = {{"stdio", "rpath", "wpath", "cpath", "exec"}};
    if (below(3) == 0) remove_a_promise();
    options_.clear();
    for (size_t left = 1 + below(6); left > 0; --left) {
      std::string letters;
      for (size_t bits = 1 + below(15), letter = 0; letter < 4; ++letter)
        letters.append(bits >> letter & 1, "rwxc"[letter]);
      if (below(8) == 0) letters = "l";
      const std::string& path = left == 1 && below(2) == 0 ? paths_.front() : any_path();
      std::string& known = model_.rules[path];
      known = letters == "l" && !known.empty() && known != "l" ? known + letters : letters;
      options_ += text_of(" -v {}:{}", letters, spelling_of(path));
    }
    for (size_t left = below(3); left > 0; --left) add_a_hide();
  }

  void add_a_hide() { options_ += " --hide " + spelling_of(*model_.hidden.insert(any_path()).first); }

  void remove_a_promise() {
    constexpr const char* kPromises[] = {"rpath", "wpath", "cpath", "exec"};
    model_.promises.erase(kPromises[below(std::size(kPromises))]);
    if (!model_.promises.contains("rpath")) model_.promises.erase("exec");
  }

  // What the kernel allows. An empty file that may be executed turns out not to be a program.
  std::vector<bool> observe() {
    policy_ = text_of("sbx -p {}{}", join(model_.promises, ","), options_);
    std::string command = policy_ + " probe each";
    for (const Access& access : accesses_) {
      command += access.operation == "make" ? text_of(" mkdir {}/new{}", access.spelling, ++made_)
                                            : text_of(" {} {}", access.operation, access.spelling);
    }
    const Outcome outcome = sh(command);
    std::vector<bool> allowed;
    for (const std::string_view result : split(outcome.out, "\n")) {
      allowed.push_back(result == "ok" || result == "ENOEXEC");
      // From Landlock or a cover, from the filter, from a read-only mount, and beside a grant in a hidden directory.
      EXPECT_TRUE(allowed.back() || result == "EACCES" || result == "EPERM" || result == "EROFS" || result == "ENOENT")
          << outcome;
    }
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(allowed.size(), accesses_.size()) << outcome;
    allowed.resize(accesses_.size());
    return allowed;
  }

  std::string story_of(size_t index) const {
    return text_of("{} {} as {} under {}", accesses_[index].operation, accesses_[index].path, accesses_[index].spelling,
                   policy_);
  }

  std::vector<std::string> paths_;
  std::vector<Access> accesses_;
  Model model_;
  std::string options_;
  std::string policy_;
  int links_ = 0;
  int made_ = 0;
};

}  // namespace sbx::testing
