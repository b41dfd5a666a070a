// Reports each denial once, with what would allow it, and at the end sums the cures up.
#pragma once

#include "kernel/fd.hpp"
#include "observe/denial.hpp"

namespace sbx::observe {

class Explanation : public Audience {
 public:
  using Say = std::function<void(std::string_view)>;

  // If `file` is valid, denials go there as JSON lines, and only the summary is said.
  Explanation(Fd file, bool lists_probes, Say say, Say warn)
      : file_(std::move(file)), lists_probes_(lists_probes), say_(std::move(say)), warn_(std::move(warn)) {}

  void tell(const Denial& denial, const std::function<Actor()>& actor) override;
  void finish(bool succeeded, const query::Diagnosis& diagnosis) override;

 private:
  void report(const Denial& denial, const Actor& actor);
  void offer_shortcuts(const query::Diagnosis& diagnosis) const;
  void add_to_summary(const Denial& denial);

  Fd file_;
  bool lists_probes_;
  Say say_;
  Say warn_;
  std::set<std::string> seen_;
  std::vector<std::pair<Denial, Actor>> probes_;
  bool has_real_denials_ = false;
  bool has_enforced_ = false;
  query::Remedy needed_;
  query::Remedy optional_;
  query::Remedy risky_;
  std::set<std::string> risks_;
};

}  // namespace sbx::observe
