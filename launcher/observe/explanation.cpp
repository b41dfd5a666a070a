#include "observe/explanation.hpp"

#include "policy/json.hpp"
#include "policy/loader.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::observe {
namespace {

std::string additions_in(query::Remedy remedy) {
  remedy.advice.clear();
  return remedy.as_text();
}

}  // namespace

void Explanation::tell(const Denial& denial, const std::function<Actor()>& actor) {
  if (!seen_.insert(text_of("{} {} {}", denial.verb, denial.target, denial.cure)).second) return;
  const bool is_probe = denial.weight == Denial::Weight::probe;
  is_probe ? void(probes_.emplace_back(denial, actor())) : add_to_summary(denial);
  if (!is_probe || lists_probes_) report(denial, actor());
}

void Explanation::add_to_summary(const Denial& denial) {
  const bool is_real = denial.weight == Denial::Weight::real;
  has_real_denials_ = has_real_denials_ || is_real;
  has_enforced_ = has_enforced_ || denial.is_enforced;
  if (!denial.remedy.warning.empty()) risks_.insert("one " + denial.remedy.warning);
  (!denial.remedy.warning.empty() ? risky_ : is_real ? needed_ : optional_) |= denial.remedy;
}

void Explanation::report(const Denial& denial, const Actor& actor) {
  using json::Value;
  if (!file_.valid()) {
    const std::string target = denial.target.empty() ? "" : ' ' + shell_word(denial.target);
    const std::string& warning = denial.remedy.warning;
    return say_(text_of("{}[{}]: {}{} {}denied{}{}; {}{}", actor.program, actor.pid, denial.verb, target,
                        denial.is_enforced ? "" : "would be ", denial.is_serving ? " while serving" : "",
                        denial.weight == Denial::Weight::probe ? " (a probe)" : "", denial.remedy.as_sentence(),
                        warning.empty() ? "" : text_of(" (warning: this {})", warning)));
  }
  const auto text = Value::lossy_string;
  Value record = Value::object();
  record.add("pid", Value::number(static_cast<uint64_t>(actor.pid))).add("program", text(actor.program));
  record.add("call", text(denial.call)).add("target", text(denial.target)).add("remedy", text(denial.cure));
  if (denial.is_serving) record.add("phase", Value::string("serving"));
  if (write_all(file_.get(), json::write_line(record)) == 0) return;
  say_("cannot write to the file of --explain; the rest follows here");
  file_ = {};
  report(denial, actor);
}

// A program stops at its first denial, and a server would take a round for each of half a dozen promises.
void Explanation::offer_shortcuts(const query::Diagnosis& diagnosis) const {
  std::string text = "more may follow, which --audit finds in one run if you trust the program";
  if (needed_.promises.has_any({Promise::inet, Promise::unix_sockets})) {
    Policy service;
    PolicyLoader(service).merge_builtin_profile("service");
    const std::string flags = diagnosis.promising(service.named_promises - needed_.promises).as_flags();
    if (!flags.empty()) text += "; most servers need no more than: " + flags;
  }
  say_(text);
}

void Explanation::finish(bool succeeded, const query::Diagnosis& diagnosis) {
  // With nothing else to blame, one of these may not have been harmless after all.
  const bool suspects_probes = !succeeded && !has_real_denials_;
  std::erase_if(probes_, [&](const auto& probe) {
    const auto& [denial, actor] = probe;
    if (!suspects_probes || !denial.is_enforced || !denial.remedy.calls.empty()) return lists_probes_;
    add_to_summary(denial);
    if (!lists_probes_) report(denial, actor);
    return true;
  });
  if (!probes_.empty()) {
    say_(text_of("{} harmless {} denied too; --probes lists {}", probes_.size(),
                 !probes_[0].first.is_enforced ? (probes_.size() == 1 ? "probe would be" : "probes would be")
                 : probes_.size() == 1         ? "probe was"
                                               : "probes were",
                 probes_.size() == 1 ? "it" : "them"));
  }
  for (query::Remedy* sum : {&needed_, &optional_}) diagnosis.tidy(*sum);
  for (query::Remedy* other : {&optional_, &risky_}) other->promises -= needed_.promises;
  if (const std::string flags = additions_in(risky_); !flags.empty())
    warn_(text_of("some cures are risky: {}; only if you mean that, add: {}", some_of(risks_, 3), flags));
  if (const std::string flags = additions_in(optional_); !flags.empty()) {
    say_(text_of("programs often do without the rest; if {}, add: {}",
                 suspects_probes ? "that is why this one failed" : "this one needs it", flags));
  }
  if (const auto remedy = succeeded ? std::nullopt : diagnosis.of_missing_repository()) {
    say_(text_of("git cannot see the repository around the project; if that is why this one failed, add: {}",
                 remedy->as_flags()));
  }
  if (!succeeded && has_enforced_ && !needed_.promises.empty()) offer_shortcuts(diagnosis);
  if (const std::string flags = additions_in(needed_); !flags.empty())
    say_(text_of("to allow what {} denied, add: {}", has_enforced_ ? "was" : "would be", flags));
}

}  // namespace sbx::observe
