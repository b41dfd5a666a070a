#include "changes/sharing.hpp"

#include "changes/own_copies.hpp"
#include "changes/stranded.hpp"
#include "changes/transcripts.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::changes {

void Sharing::prepare(const Policy& policy, Target& target, const run::Warn& warn) {
  policy_ = &policy;
  warn_ = &warn;
  is_rehearsal_ = target.purpose == Purpose::rehearsal;
}

bool Sharing::open(const Plan& plan) {
  sandbox_ = &plan.sandbox();
  const bool has_work = !policy_->hide.empty() || !policy_->projects.empty() || !sandbox_->transcripts.empty();
  if (is_rehearsal_ || !has_work || !sandbox_->layout.has_kept_overlays()) return false;
  clock_gettime(CLOCK_REALTIME_COARSE, &start_);
  carry_transcripts(*sandbox_, leases_, Moment::before_run, *warn_);
  settle_own_copies(*policy_, plan, leases_, *warn_);
  if (const auto shadowed = newly_shadowed_settings(*policy_, *sandbox_, leases_); !shadowed.empty()) {
    (*warn_)(
        text_of("the host has changed {}, but the sandbox keeps its own older version; `sbx-launch changes discard {}` "
                "gives it the host's",
                some_of(shadowed), shadowed.size() == 1 ? shell_word(shadowed[0]) : "FILE"));
  }
  logins_.clear();
  std::vector<std::string> views;
  for (const ShownFile& file : sandbox_->shown) {
    auto copy = UpperFile::at(file.path, sandbox_->layout, leases_);
    if (!copy || !std::holds_alternative<Login>(file.how) || file.is_withheld) continue;
    const std::string& root = views.emplace_back(sandbox_->layout.enclosing(parent_of(file.path)).first);
    logins_.emplace_back(SharedLogin(file, std::move(*copy), *warn_), relative_to(file.path, root));
  }
  window_.open(std::move(views));
  return true;
}

void Sharing::exchange_logins() {
  for (size_t index = 0; index < logins_.size(); ++index) {
    auto& [login, path] = logins_[index];
    if (const int view = window_.directory(index); view >= 0) login.exchange(view, path);
  }
}

void Sharing::serve() {
  window_.serve();
  exchange_logins();
}

// Some agents keep the tokens in one file, and whose they are in another.
bool Sharing::names_other_account(const Login& login) const {
  return std::ranges::any_of(sandbox_->shown, [&](const ShownFile& file) {
    const auto copy = UpperFile::at(file.path, sandbox_->layout, leases_);
    const auto own = copy && file.content && std::holds_alternative<Filter>(file.how) ? copy->read() : std::nullopt;
    return own && differ_in_account(login.account, *file.content, *own);
  });
}

void Sharing::name_stranded_work() const {
  const std::vector<std::string> stranded = stranded_directories(*policy_, sandbox_->layout, start_);
  if (stranded.empty()) return;
  (*warn_)(text_of("only the sandbox's copy of the home has {}; `sbx-launch changes apply {}` makes it real",
                   some_of(stranded), stranded.size() == 1 ? shell_word(stranded[0]) : "DIR"));
}

void Sharing::finish(run::Outcome& /*outcome*/) {
  // Without a pid namespace, what the program has left running may still use the overlay.
  const bool is_unused = sandbox_->own_pids;
  try {
    exchange_logins();
    window_.close();
    for (auto& [login, path] : logins_)
      login.finish(is_unused, login.has_gone_back() && names_other_account(login.rules()), *warn_);
    carry_transcripts(*sandbox_, leases_, is_unused ? Moment::after_run : Moment::while_in_use, *warn_);
    name_stranded_work();
  } catch (const Error& error) {
    (*warn_)(text_of("not all that is shared has reached the host; the next launch tries again: {}", error.what()));
  }
}

}  // namespace sbx::changes
