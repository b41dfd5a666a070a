// The part of a review that is about branches, tags and stashes.
#pragma once

#include "git/review.hpp"

namespace sbx::git {

class RefReview {
 public:
  RefReview(const Sides& sides, Review& review) : sides_(sides), review_(review) {}

  // Whether the host's branch can end up where the sandbox's is, if nothing holds it.
  bool can_arrive(const std::string& branch) const;

  // The branch must not move, so its new commits go to one beside it. `why` completes "it ...".
  void hold(const std::string& branch, const std::string& why) { held_.try_emplace(branch, why); }

  // For a commit that may be on no branch.
  void keep_detached(const std::string& commit) { detached_.insert(commit); }

  // To be called last.
  void finish();

 private:
  void review_ref(const std::string& name, const Ref& ref);
  void review_branch(const std::string& name, const std::string& id);
  void review_deletions();
  void review_detached();
  void review_stashes();
  void keep_beside(const std::string& name, const std::string& id, const std::string& why);
  void update(const std::string& name, const std::string& id, const std::string& remark);
  bool is_free(const std::string& name) const;
  bool has_host_rewound(const std::string& branch, const std::string& id) const;

  const Sides& sides_;
  Review& review_;
  const Refs& host_ = sides_.host_refs();
  const Refs& own_ = sides_.sandbox_refs();
  std::map<std::string, std::string> held_;
  std::set<std::string> detached_;
  std::set<std::string> remote_;
  std::set<std::string> made_;
};

}  // namespace sbx::git
