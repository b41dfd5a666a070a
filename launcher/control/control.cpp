#include "control/control.hpp"

#include <unistd.h>

#include "control/address.hpp"
#include "control/grants.hpp"
#include "net/allowlist.hpp"
#include "util/files.hpp"

namespace sbx::control {
namespace {

using json::Value;
using Verb = Request::Verb;

// It follows a directory that is renamed, and does not fail for one that is gone.
std::string own_directory() { return link_target_at(AT_FDCWD, "/proc/self/cwd"); }

}  // namespace

Control& Control::add_to(run::Services& services, net::RelayService* relay, observe::Recorder* log) {
  Guests& guests = run::add_service<Guests>(services);
  const Lender& lender = run::add_service<Lender>(services);
  return static_cast<Control&>(
      **services.insert(services.begin(), std::make_unique<Control>(guests, lender, relay, log)));
}

Control::Control(Guests& guests, const Lender& lender, net::RelayService* relay, observe::Recorder* log)
    : guests_(guests), lender_(lender), relay_(relay), journal_(log, [this] {
        if (server_) server_->feed_streams();
      }) {
  if (relay != nullptr) relay->report_to([this](const net::Event& event) { see_relay_event(event); });
}

observe::Audience& Control::hear_denials() {
  hears_denials_ = true;
  return logged_;
}

bool Control::has_cured(const observe::Denial& denial) const {
  const query::Remedy& remedy = denial.remedy;
  if (!remedy.promises.empty() || !remedy.calls.empty() || !remedy.connect_ports.empty() || denial.is_serving)
    return false;
  if (const auto dialled = remedy.hosts.empty() ? std::nullopt : split_host_and_port(denial.target)) {
    const RelayPlan* const rules = relay_ != nullptr ? relay_->rules() : nullptr;
    return rules != nullptr && std::ranges::any_of(rules->allow, [&](const HostRule& rule) {
             return rule.covers(std::string(dialled->host), dialled->port.value_or(0));
           });
  }
  Permissions wanted = remedy.writable.empty() ? kRead : kReadWrite;
  for (const auto& [path, permissions] : remedy.paths) wanted |= permissions;
  return paths_ && denial.target.starts_with('/') && paths_->allows(denial.target, wanted);
}

// A name that is taken is refused before anything has been done for the launch.
void Control::prepare(const Policy& policy, Target& target, const run::Warn& warn) {
  policy_ = &policy;
  target_ = &target;
  warn_ = warn;
  if (!target.is_named)
    target.name = name_for_this_process(policy.box.empty() ? base_name('/' + target.command.at(0)) : policy.box);
  if (target.is_named || target.asks) listen();
}

void Control::listen() {
  Fd listener = listen_as(target_->name, target_->is_named);
  if (target_->is_named || target_->asks) require(check(listener.get(), "listen for commands to the sandbox"));
  if (listener.valid()) server_.emplace(std::move(listener), poller_, std::bind_front(&Control::handle, this));
}

bool Control::open(const Plan& plan) {
  plan_ = &plan;
  status_.open(plan);
  if (!server_) listen();
  if (!server_) guests_.expect_none();
  return server_.has_value();
}

// The program works, so trouble here is no reason to end it.
void Control::serve() {
  try {
    server_->serve();
  } catch (const Error& error) {
    warn_(text_of("{}; the sandbox can no longer be found, and what was added to it is gone", error.what()));
    paths_.reset();
    server_.reset();
  }
}

void Control::see_relay_event(const net::Event& event) {
  using Kind = net::Event::Kind;
  if (event.kind == Kind::asking) questions_.try_emplace(event.text, ++questions_asked_);
  if (event.kind == Kind::no_longer_asking) questions_.erase(event.text);
  const auto denial = observe::denial_in(event, target_->observation && target_->observation->audits);
  if (denial && denial->is_enforced && !denial->remedy.hosts.empty()) status_.add_refusal(denial->target);
  if (denial && !hears_denials_) logged_.tell(*denial, [] { return observe::Actor(); });
  logged_.see_relay_event(event);
  if (event.kind == Kind::asking && server_) server_->feed_streams();
}

void Control::handle(Server::Id client, const Request& request, std::span<Fd> descriptors) {
  switch (request.verb) {
    case Verb::describe: {
      Words words = describe().words();
      words.insert(words.begin(), reply::kDone);
      return server_->send(client, words);
    }
    case Verb::exec:
      if (descriptors.empty()) fail("exec has come without its order");
      if (!paths_) return admit_guest(client, descriptors[0].get(), request.is_marked);
      return paths_->follow_host([this, client, request, order = std::make_shared<Fd>(std::move(descriptors[0]))] {
        admit_guest(client, order->get(), request.is_marked);
      });
    case Verb::stop:
      warn_("`sbx-launch stop` is ending the sandbox");
      outside_->stop();
      return server_->send(client, {reply::kDone});
    case Verb::allow:
    case Verb::revoke:
    case Verb::decline: return change(client, request);
    case Verb::log: return server_->stream(client, events(request.is_marked));
    case Verb::questions:
      if (!target_->asks)
        fail("this sandbox was not started with --ask, so nothing waits; `log` shows what it refused");
      return server_->stream(client, questions());
  }
}

void Control::admit_guest(Server::Id client, int order, bool is_on_terminal) {
  if (!server_->has(client)) return;
  try {
    const Fd observer = observer_ != nullptr ? observer_->expect_guest() : Fd();
    guests_.hand_over(server_->socket_of(client), order, observer.get(), is_on_terminal);
    server_->close(client);
  } catch (const Error& error) {
    server_->send(client, {reply::kError, error.what()});
  }
}

Description Control::describe() const {
  return {target_->name,
          getpid(),
          own_directory(),
          started_.tv_sec,
          policy_->box,
          questions_.size(),
          plan_->sandbox().workplaces,
          target_->command};
}

void Control::change(Server::Id client, const Request& request) {
  const Grant& grant = request.grant;
  if (!grant.is_path()) {
    const NetworkChange made = change_network(request, *policy_, *plan_, relay_);
    if (request.verb != Verb::revoke) questions_.erase(grant.subject);  // before the relay says so
    if (!made.warning.empty()) server_->send(client, {reply::kWarning, made.warning});
    return confirm(client, request, made.is_needed);
  }
  // The launcher may have given its standard error up.
  const auto warn = [this](std::string_view text) {
    warn_(text);
    journal_.record("warning", {}, [&] { return Value::object().add("text", Value::lossy_string(text)); });
  };
  if (!paths_) paths_.emplace(*policy_, *target_, *plan_, lender_, poller_, warn);
  const auto report = [this, client, request](const Packet& result) {
    const std::string kind = result.word(0);
    if (kind == reply::kDone || kind == reply::kNote) return confirm(client, request, kind == reply::kDone);
    server_->send(client, result.words);
  };
  paths_->request(
      {{grant.subject, grant.named, grant.kind == Grant::Kind::writing}, request.verb == Verb::allow, report});
}

void Control::confirm(Server::Id client, const Request& request, bool was_needed) {
  const Grant& grant = request.grant;
  const std::string& name = target_->name;
  if (!was_needed) {
    server_->send(client, {reply::kNote, text_of("{} has {} already", name, grant.as_flags())});
  } else if (request.verb != Verb::decline) {
    const bool adds = request.verb == Verb::allow;
    const char* const event = adds ? "granted" : "revoked";
    journal_.record(event, {}, [&] {
      return Value::object().add("flag", Value::string(grant.flag())).add("target", Value::lossy_string(grant.subject));
    });
    status_.add(text_of("{} {} {}", event, grant.flag(), grant.subject));
    const std::string subject = (grant.kind == Grant::Kind::port ? "the published port " : "") + grant.subject;
    server_->send(client, {reply::kNote, adds ? text_of("{} has {} until it ends; to make that last, {}", name, subject,
                                                        how_to_keep(grant, *policy_))
                                              : text_of("{} no longer has {}", name, subject)});
  }
  server_->send(client, {reply::kDone});
}

Server::Source Control::events(bool follows) {
  if (relay_ != nullptr) relay_->catch_up();
  journal_.write_out_repeats();
  const uint64_t end = journal_.end();
  return [this, follows, end, next = uint64_t{0}, has_begun = false]() mutable -> std::optional<Words> {
    if (!std::exchange(has_begun, true))
      return Words{reply::kData,
                   observe::event_line(getpid(), "start", observe::start_of(*target_, own_directory()), 1, started_)};
    if (next >= (follows ? journal_.end() : end))
      return follows && !has_ended_ ? std::nullopt : std::optional(Words{reply::kDone});
    const uint64_t dropped = journal_.first() - std::min(next, journal_.first());
    next += dropped;
    return Words{reply::kData, journal_.line(next++, dropped)};
  };
}

// One is given for each request, the oldest, so none is stale when it is put to the user.
Server::Source Control::questions() const {
  return [this]() -> std::optional<Words> {
    const auto oldest = std::ranges::min_element(questions_, {}, &decltype(questions_)::value_type::second);
    return oldest != questions_.end() ? std::optional(Words{reply::kDone, oldest->first}) : std::nullopt;
  };
}

void Control::finish(run::Outcome& outcome) {
  paths_.reset();
  status_.close();
  if (relay_ != nullptr) relay_->catch_up();
  if (poller_.fd() >= 0) {
    journal_.write_out_repeats();
    journal_.add("end", observe::end_of(outcome));
  }
  has_ended_ = true;
  if (server_) server_->feed_streams();
  server_.reset();
}

}  // namespace sbx::control
