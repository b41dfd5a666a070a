#include "control/status_writer.hpp"

#include "plan/status_file.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx::control {

void StatusWriter::open(const Plan& plan) { is_wanted_ = plan.sandbox().layout.nodes.contains(kStatusFile); }

void StatusWriter::add(const std::string& line) {
  constexpr int kMostMilliseconds = 1000;
  if (!is_wanted_) return;
  try {
    if (!file_.valid())
      file_ = std::move(Lender::take(lender_.ask_for(Lender::Loan::status_file).get(), kMostMilliseconds)[0]);
    write_all(file_.get(), printable(line) + '\n');
    written_ += line.size();
  } catch (const Error&) {  // the sandbox is ending, or stuck; `log` has it all the same
    is_wanted_ = false;
  }
}

void StatusWriter::add_refusal(const std::string& entry) {
  constexpr size_t kMostBytes = 1 << 20;
  constexpr size_t kMostRemembered = 1000;
  const auto now = std::chrono::steady_clock::now();
  if (!is_wanted_ || written_ > kMostBytes || now < next_refusals_[entry]) return;
  if (next_refusals_.size() > kMostRemembered) next_refusals_.clear();
  next_refusals_[entry] = now + std::chrono::seconds(1);
  add("refused " + entry);
}

}  // namespace sbx::control
