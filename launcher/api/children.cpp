#include "api/children.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>

#include <map>
#include <mutex>

#include "run/in_child.hpp"
#include "run/signals.hpp"
#include "util/error.hpp"

namespace sbx::api {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kWarningInterval = 200ms;

class Table {
 public:
  // It is never destroyed, because other threads may still wait while the process exits.
  static Table& instance() {
    static Table* const table = [] {
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
      return new Table;
    }();
    return *table;
  }

  void put(pid_t pid, std::shared_ptr<ChildRecord> record) {
    const std::lock_guard lock(mutex);
    if (records_.size() >= sweep_at_) {
      std::erase_if(records_, [](const auto& entry) { return has_been_reaped(entry.first); });
      sweep_at_ = std::max(kFirstSweep, 2 * records_.size());
    }
    records_[pid] = std::move(record);
  }

  // A child that somebody else has started gets a blank one.
  std::shared_ptr<ChildRecord> find(pid_t pid) {
    const std::lock_guard lock(mutex);
    const auto found = records_.find(pid);
    return found != records_.end() ? found->second : std::make_shared<ChildRecord>();
  }

  // By now its pid may be another child's.
  void erase(pid_t pid, const ChildRecord& record) {
    const std::lock_guard lock(mutex);
    if (const auto found = records_.find(pid); found != records_.end() && found->second.get() == &record)
      records_.erase(found);
  }

  std::vector<std::string> collect(Mailbox& mailbox) const {
    const std::lock_guard lock(mutex);
    return mailbox.collect();
  }

 private:
  static constexpr size_t kFirstSweep = 64;
  static inline std::mutex mutex;

  static bool has_been_reaped(pid_t pid) {
    siginfo_t ignored{};
    return waitid(P_PID, static_cast<id_t>(pid), &ignored, WEXITED | WNOHANG | WNOWAIT) < 0 && errno == ECHILD;
  }

  std::map<pid_t, std::shared_ptr<ChildRecord>> records_;
  size_t sweep_at_ = kFirstSweep;
};

void pass_on_warnings(ChildRecord& record) {
  if (!record.mailbox) return;
  const auto warn = record.warn.lock();
  for (const std::string& warning : Table::instance().collect(*record.mailbox)) {
    if (warn) (*warn)(warning);
  }
}

bool ends_within(int pidfd, std::chrono::milliseconds time) {
  pollfd watched{pidfd, POLLIN, 0};
  const int ready = poll(&watched, 1, static_cast<int>(std::clamp<int64_t>(time.count(), 0, INT32_MAX)));
  if (ready < 0 && errno != EINTR) require(ready, "wait for the child");
  return ready > 0;
}

// If the supervisor was killed, its init ends the sandbox, and has the last word.
void await_init(ChildRecord& record) {
  const Fd init(kernel::call(SYS_pidfd_open, record.init, 0));
  const auto deadline = Clock::now() + 10s;
  for (bool is_gone = !init.valid();; is_gone = ends_within(init.get(), 10ms) || Clock::now() > deadline) {
    pass_on_warnings(record);
    if (is_gone || record.mailbox->outcome()) return;
  }
}

// All that can be told from outside.
run::Outcome outcome_of(int wait_status, const rusage& counted, const ChildRecord& record, bool is_spent) {
  run::Outcome outcome = run::Outcome::from_wait_status(wait_status);
  if (is_spent) outcome.blame(run::Outcome::End::cpu, SIGKILL);
  if (record.kills_for_violations && outcome.signal == SIGSYS) outcome.blame(run::Outcome::End::violation, SIGSYS);
  outcome.usage = run::Usage::of(counted);
  outcome.usage.wall = std::chrono::ceil<std::chrono::microseconds>(Clock::now() - record.started);
  // The kernel counts the caller's memory for a child that has shared it, so a peak below that says nothing.
  rusage own{};
  if (getrusage(RUSAGE_SELF, &own) != 0 || counted.ru_maxrss <= own.ru_maxrss) outcome.usage.peak_memory = 0;
  return outcome;
}

}  // namespace

void remember_child(pid_t pid, std::shared_ptr<ChildRecord> record) { Table::instance().put(pid, std::move(record)); }

bool await_child(pid_t pid, int pidfd, std::optional<std::chrono::milliseconds> timeout) {
  const auto record = Table::instance().find(pid);
  if (!timeout && !record->mailbox) return true;  // reaping waits too
  const auto deadline = timeout ? Clock::now() + *timeout : Clock::time_point::max();
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    const bool has_ended = ends_within(pidfd, record->mailbox ? std::min(left, kWarningInterval) : left);
    pass_on_warnings(*record);
    if (has_ended || Clock::now() >= deadline) return has_ended;
  }
}

Ended reap_child(pid_t pid, int pidfd, bool wants_outcome) {
  Ended ended{.record = Table::instance().find(pid)};
  ChildRecord& record = *ended.record;
  if (wants_outcome && record.mailbox && !record.mailbox->outcome()) await_init(record);
  const auto told = wants_outcome && record.mailbox ? record.mailbox->outcome() : std::nullopt;
  const bool may_be_spent = wants_outcome && !record.is_supervisor && record.cpu_ms;
  while (may_be_spent && !ends_within(pidfd, 1h)) continue;
  const bool is_spent = may_be_spent && run::has_used_up_cpu(pid, record.cpu_ms);
  rusage counted{};
  try {
    ended.wait_status = run::wait_for(pidfd, &counted);
    Table::instance().erase(pid, record);
  } catch (const Error&) {
    Table::instance().erase(pid, record);
    if (!told) throw;
    ended.wait_status = told->wait_status();  // the caller ignores SIGCHLD, or has a handler that reaps
  }
  if (wants_outcome) ended.outcome = told ? *told : outcome_of(ended.wait_status, counted, record, is_spent);
  return ended;
}

void signal_child(pid_t pid, int pidfd, int signal) {
  const bool is_request = signal == SIGKILL && Table::instance().find(pid)->is_supervisor;
  if (is_request && run::ask_supervisor_to_kill(pidfd) == 0) return;
  require(check(kernel::call(SYS_pidfd_send_signal, pidfd, signal, nullptr, 0), "signal the child"));
}

}  // namespace sbx::api
