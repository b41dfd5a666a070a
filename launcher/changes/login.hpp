// One login file, kept the same on the host and in a sandbox. A refresh token works once, so a stale copy is a dead
// one.
#pragma once

#include "changes/upper_file.hpp"
#include "run/service.hpp"

namespace sbx::changes {

class SharedLogin {
 public:
  // Before the overlay is mounted. A login that it still holds never takes the place of the host's.
  SharedLogin(const ShownFile& file, UpperFile copy, const run::Warn& warn);

  // `view` is the overlay's root, and `path` leads from there to the login. If both sides have changed it, the host's
  // holds.
  void exchange(int view, const std::string& path);

  // When the overlay is no longer in use. `has_other_account` is what the agent's other files say.
  void finish(bool may_remove_copy, bool has_other_account, const run::Warn& warn);

  bool has_gone_back() const { return has_gone_back_; }
  const Login& rules() const { return std::get<Login>(file_.how); }

 private:
  void take_from_host(int view, const std::string& path, const std::optional<std::string>& hosts);
  void give_to_host(const std::string& content);
  std::optional<std::string> objection_to(const std::string& content) const;

  const ShownFile& file_;
  UpperFile copy_;
  std::optional<std::string> common_;     // what both sides last had
  std::optional<std::string> left_over_;  // from before, and the host has none: it may have logged out since
  std::string kept_;                      // where the host's was put, before the sandbox's went back
  bool is_kept_for_good_ = false;
  bool has_gone_back_ = false;
  bool is_first_ = false;  // the host had none
  bool has_other_account_ = false;
  std::vector<std::string> news_;  // the program may own the terminal, so they wait for its end
  std::string trouble_;            // as of the last exchange
  bool is_undelivered_ = false;    // the trouble lies in writing the host's
};

// Whether two JSON texts name different accounts.
bool differ_in_account(const KeyPatterns& account, const std::string& one, const std::string& other);

}  // namespace sbx::changes
