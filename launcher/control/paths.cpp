#include "control/paths.hpp"

#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "control/path_holder.hpp"
#include "run/helper_process.hpp"
#include "util/children.hpp"
#include "util/files.hpp"

namespace sbx::control {

// The innermost go first, as their places lie in the others.
Paths::~Paths() {
  constexpr int kMostMilliseconds = 5000;
  poller_.forget(timer_.fd());
  for (; !holders_.empty(); holders_.pop_back()) {
    const Holder& holder = holders_.back();
    if (holder.pid == 0) continue;
    poller_.forget(holder.socket.get());
    shutdown(holder.socket.get(), SHUT_WR);
    std::optional<Packet> last;
    do last = await_packet(holder.socket.get(), kMostMilliseconds);
    while (last && !last->words.empty());
    last ? waitpid(holder.pid, nullptr, 0) : kill(holder.pid, SIGKILL);
  }
}

bool Paths::allows(std::string_view path, Permissions permissions) const {
  return std::ranges::any_of(holders_, [&](const Holder& holder) {
    return holder.holds && is_within(path, holder.subject.path) &&
           with_implied(holder.subject.permissions()).has(permissions);
  });
}

Paths::Holder* Paths::holder_of(std::string_view path) {
  const auto found = std::ranges::find_if(holders_, [&](const Holder& holder) {
    return holder.holds && (holder.subject.path == path || holder.subject.named == path);
  });
  return found != holders_.end() ? &*found : nullptr;
}

void Paths::request(Change change) {
  if (!timer_.is_open()) start_timer();
  follow_host();
  requests_.push_back(std::move(change));
  begin_next();
}

void Paths::start_timer() {
  Timer timer;
  require(timer.open());
  require(timer.tick_every(std::chrono::milliseconds(200)));
  poller_.watch(timer.fd(), [this] {
    if (timer_.take_ticks() && busy_ == nullptr) follow_host();
  });
  timer_ = std::move(timer);
}

void Paths::follow_host(std::function<void()> then) {
  for (Holder& holder : holders_) {
    const auto now = holder.has_mount ? link_status_of(holder.subject.path) : std::nullopt;
    if (!now || (holder.file && now->st_dev == holder.file->st_dev && now->st_ino == holder.file->st_ino)) continue;
    holder.file = now;
    const auto report = [this](const Packet& result) {
      if (result.word(0) == reply::kError) warn_(text_of("the host has replaced an added path: {}", result.word(1)));
    };
    requests_.push_back({.subject = holder.subject, .adds = true, .report = report, .renews = true});
  }
  if (then) requests_.push_back({{}, false, [then = std::move(then)](const Packet& /*nothing*/) { then(); }});
  begin_next();
}

// What has been added beneath the path goes first and comes back last, so each is always mounted on those above it.
void Paths::expand(Change change) {
  if (change.subject.path.empty()) return steps_.push_back(std::move(change));
  const Holder* same = holder_of(change.subject.path);
  if (change.renews && (same == nullptr || same->subject.is_writable != change.subject.is_writable)) return;
  if (same == nullptr && !change.adds) same = holder_of(change.subject.named);
  if (same != nullptr && !change.adds) change.subject = same->subject;
  const bool is_there = same != nullptr && same->subject.is_writable == change.subject.is_writable && !change.renews;
  if (change.adds ? is_there : same == nullptr) {
    if (change.adds) return change.report({{reply::kNote}});
    return change.report(
        {{reply::kError, text_of("{} is not among the paths that `allow` has added; what a sandbox has "
                                 "from its start lasts until it ends",
                                 change.subject.path)}});
  }
  const auto aside = [report = change.report](const Packet& result) {
    if (result.word(0) == reply::kError) report({{reply::kWarning, result.word(1)}});
  };
  std::vector<AddedPath> inner;
  for (const Holder& holder : holders_) {
    if (holder.holds && is_beneath(holder.subject.path, change.subject.path)) inner.push_back(holder.subject);
  }
  for (const AddedPath& path : inner) steps_.push_front({path, false, aside});
  // A request that is going to be refused must disturb nothing.
  if (change.adds && (same != nullptr || !inner.empty())) {
    const auto unless_refused = [this, report = change.report](const Packet& result) {
      if (result.word(0) != reply::kError) return;
      steps_.clear();
      report(result);
    };
    steps_.push_front({change.subject, true, unless_refused, true});
  }
  if (same != nullptr && change.adds) steps_.push_back({same->subject, false, aside});
  // Its answer comes when all is as it will be.
  const auto result = std::make_shared<Words>();
  steps_.push_back({change.subject, change.adds, [result, report = change.report](const Packet& packet) {
                      packet.word(0) == reply::kWarning ? report(packet) : void(*result = packet.words);
                    }});
  if (same != nullptr && change.adds)
    steps_.push_back({same->subject, true, [](const Packet& /*unless it failed*/) {}});
  for (const AddedPath& path : inner) steps_.push_back({path, true, aside});
  steps_.push_back({{}, false, [result, report = change.report](const Packet& /*nothing*/) { report({*result}); }});
}

void Paths::begin_next() {
  while (busy_ == nullptr && !(steps_.empty() && requests_.empty())) {
    if (steps_.empty()) {
      Change change = std::move(requests_.front());
      requests_.pop_front();
      expand(std::move(change));
      continue;
    }
    try {
      steps_.front().subject.path.empty() ? end_step({}) : begin(steps_.front());
    } catch (const Error& error) {
      end_step({{reply::kError, error.what()}});
    }
  }
}

void Paths::begin(const Change& step) {
  constexpr size_t kMostHolders = 64;
  const std::string& path = step.subject.path;
  if (!step.adds) {
    Holder* const holder = holder_of(path);
    if (holder != nullptr && !holder->has_mount) {
      holder->holds = false;
      std::erase_if(holders_, [](const Holder& one) { return one.pid == 0 && !one.holds; });
      step.report({{reply::kWarning, text_of("{} lies in another directory that has been added", path)}});
      return end_step({{reply::kDone}});
    }
    if (holder == nullptr || send_packet(holder->socket.get(), {"revoke"}) < 0)
      fail("{} cannot be taken away: the helper that added it has been killed; stop the sandbox", path);
    busy_ = holder;
    return;
  }
  if (holder_of(path) != nullptr && !step.only_checks) fail("{} stays as it was", path);
  if (holders_.size() == kMostHolders) fail("no more than {} paths can be added to a sandbox", kMostHolders);
  std::vector<AddedPath> added;
  for (const Holder& holder : holders_) {
    if (holder.holds && !is_within(holder.subject.path, path)) added.push_back(holder.subject);
  }
  const Fd loan = lender_.ask_for(Lender::Loan::namespaces);
  const auto file = link_status_of(path);
  auto [ours, its] = make_socket_pair(SOCK_SEQPACKET);
  const pid_t pid = run::start_helper_process("sbx-path", {its.get(), loan.get()}, [&, socket = its.get()] {
    const RunningSandbox running{policy_, target_, plan_, added};
    step.only_checks ? check_path(running, step.subject, socket) : hold_path(running, step.subject, socket, loan.get());
  });
  Holder& holder = holders_.emplace_back(Holder{step.subject, pid, std::move(ours), file});
  poller_.watch(holder.socket.get(), [this, &holder] { hear(holder); });
  busy_ = &holder;
}

void Paths::hear(Holder& holder) {
  const auto packet = receive_packet(holder.socket.get());
  if (!packet) return;
  const bool is_awaited = &holder == busy_;
  if (packet->word(0) == reply::kWarning) return is_awaited ? steps_.front().report(*packet) : warn_(packet->word(1));
  if (packet->word(0) == reply::kDone && is_awaited) holder.holds = holder.has_mount = steps_.front().adds;
  if (holder.has_mount && !holder.file) holder.file = link_status_of(holder.subject.path);  // it has just been made
  // It will need a mount of its own when the outer one goes.
  if (packet->word(0) == reply::kNote && is_awaited && !steps_.front().only_checks)
    holder.holds = allows(holder.subject.path, holder.subject.permissions());
  if (packet->words.empty()) {
    poller_.forget(holder.socket.get());
    shutdown(holder.socket.get(), SHUT_RDWR);  // if only the read has failed, this tells it to end
    reap(std::exchange(holder.pid, 0));
    if (holder.has_mount) warn_(text_of("the helper that looks after {} has been killed", holder.subject.path));
  }
  if (is_awaited)
    end_step(packet->words.empty() ? Packet{{reply::kError, "a helper has ended unexpectedly"}}
                                   : Packet{packet->words});
  if (packet->words.empty() && !holder.holds)
    holders_.remove_if([&](const Holder& other) { return &other == &holder; });
  begin_next();
}

void Paths::end_step(const Packet& result) {
  const Change step = std::move(steps_.front());
  steps_.pop_front();
  busy_ = nullptr;
  step.report(result);
}

}  // namespace sbx::control
