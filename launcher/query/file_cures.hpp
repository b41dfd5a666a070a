// The least rule that takes an obstacle away.
#pragma once

#include "query/exposure.hpp"
#include "query/remedy.hpp"

namespace sbx::query {

enum class Breadth : uint8_t {
  exact,
  // For a program, which goes on to other files: the system is offered whole, and so is a directory in which many
  // files have been denied.
  foresighted,
};

class FileCures {
 public:
  FileCures(const Policy& policy, const Host& host, const Plan& plan, const FileRules& rules, Breadth breadth)
      : policy_(policy), host_(host), plan_(plan), rules_(rules), breadth_(breadth) {}

  // `made` is as in FileQuestion.
  Remedy of(Obstacle obstacle, const std::string& made);

  // Makes the sum of several cures as short as it can be, with none of them undoing another.
  void tidy(Remedy& sum) const;

  Exposure& exposure() { return exposure_; }

 private:
  std::string with_its_kind(std::string path, Permissions wanted);
  Remedy find(const Obstacle& obstacle);
  Remedy granting(const Obstacle& obstacle, Permissions wanted) const;
  // Why it would not work, or nothing.
  std::optional<std::string> flaw_of(const Remedy& remedy, const Obstacle& obstacle) const;

  const Policy& policy_;
  const Host& host_;
  const Plan& plan_;
  const FileRules& rules_;
  Breadth breadth_;
  Exposure exposure_{*host_.machine, &rules_};
  using Key = std::pair<std::string, uint64_t>;  // a path and the letters that are wanted there
  std::map<Key, Remedy> known_;
  std::map<Key, std::set<std::string>> denied_in_;
};

}  // namespace sbx::query
