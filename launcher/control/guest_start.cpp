#include "control/guest_start.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <map>

#include "child/fresh_start.hpp"
#include "control/monitor.hpp"
#include "control/protocol.hpp"
#include "control/pty.hpp"
#include "plan/invocation.hpp"
#include "plan/stages.hpp"
#include "run/failure.hpp"
#include "util/files.hpp"

namespace sbx::control {
namespace {

class GuestStart {
 public:
  GuestStart(const Policy& policy, const Plan& plan, run::Zygote::Heritage& heritage)
      : policy_(policy), sandbox_(plan.sandbox()), process_(plan.process()), heritage_(heritage) {}

  // Before any file is read that the sandbox may have written.
  void give_up_privileges() {
    require(child::enter_cgroup(heritage_.cgroup));
    require(setsid(), "leave the first program's terminal");
    require(child::Privileges(process_.credentials).drop());
    require(prctl(PR_SET_DUMPABLE, 0), "shield the new process");
    process_.credentials.keeps_privileges = true;  // it has none left to drop
  }

  // Half of a start is spent on page faults, which a dry run takes in advance.
  void rehearse() const {
    seccomp::Assembler assembler;
    seccomp::compile(filter_for(process_.confinement, process_.layers), assembler);
    ExecOrder::parse(ExecOrder().bytes());
    const child::ProcessSetup setup(process_, process_.invocation);
    try {
      find_what_runs();
    } catch (const Error&) {  // it has no shell
    }
  }

  [[noreturn]] void run(Packet& request) {
    const bool has_monitor = request.word(0) == kOnTerminal;
    take_order(request.descriptors.at(0).get());
    for (Fd& own : request.descriptors) move_above_pipes(own);
    move_above_pipes(second_ruleset_);
    socket_ = request.descriptors[0].get();
    observer_ = request.descriptors.size() > 1 ? request.descriptors[1].get() : -1;
    if (has_monitor == order_.terminals.empty()) fail("the order contradicts the request");
    choose_directory();
    if (has_monitor) take_terminal();
    if (observer_ < 0) process_.observation.reset();
    replace_program(host_, find_what_runs(), process_);
    place_descriptors();
    if (has_monitor) parent_ = leave_monitor_behind(order_.terminals[0] - '0');
    become_program();
  }

 private:
  void take_order(int socket) {
    constexpr size_t kLongestOrder = 16 << 20;
    std::string bytes;
    std::vector<Fd> named;
    for (bool is_whole = false; !is_whole;) {
      std::optional<Packet> packet = await_packet(socket, -1);
      if (!packet) continue;
      if (packet->words.empty() || bytes.size() > kLongestOrder) fail("the command has not arrived whole");
      if (packet->words == Words{""})
        named.push_back(packet->descriptors.size() == 1 ? std::move(packet->descriptors[0]) : Fd());
      if (packet->descriptors.size() == std::size(streams_)) std::ranges::move(packet->descriptors, &streams_[0]);
      bytes.append(bytes_of_words(packet->words)).pop_back();
      is_whole = streams_[0].valid();
    }
    order_ = ExecOrder::parse(bytes);
    const std::set<int> numbers = descriptors_named_in(order_.command);
    named.resize(numbers.size());  // an older release sends none
    for (size_t index = 0; const int number : numbers) {
      if (Fd& pipe = named[index++]; pipe.valid()) pipes_[number] = std::move(pipe);
    }
  }

  // The pipes have to get the numbers that they had for the caller.
  void move_above_pipes(Fd& own) const {
    if (own.valid() && pipes_.contains(own.get()))
      own = Fd(require(fcntl(own.get(), F_DUPFD_CLOEXEC, pipes_.rbegin()->first + 1), "pass on a pipe"));
  }

  void place_descriptors() {
    std::vector<Redirection> places{{streams_[0].get(), 0}, {streams_[1].get(), 1}, {streams_[2].get(), 2}};
    process_.invocation.kept_fds.clear();
    for (const auto& [number, pipe] : pipes_) {
      places.push_back({pipe.get(), number});
      process_.invocation.kept_fds.push_back(number);
    }
    require(child::redirect(places));
  }

  int terminal() const { return streams_[order_.terminals[0] - '0'].get(); }

  // The caller's, if the sandbox works there or sees it as it is. It starts out in the launcher's.
  void choose_directory() {
    const std::string& callers = order_.directory;
    const auto holds = [&](std::string_view place) { return place != "/" && is_within(callers, place); };
    const std::string own = process_.directory ? *process_.directory : working_directory();
    const auto is_in_view = [&] {
      return callers != "/" && !order_.directory_id.empty() &&
             ExecOrder::identity_of(callers.c_str()) == order_.directory_id;
    };
    const bool is_meant =
        callers.starts_with('/') && (holds(own) || std::ranges::any_of(sandbox_.workplaces, holds) || is_in_view());
    const std::string& chosen = is_meant ? callers : own;
    if (chosen != callers) send_packet(socket_, {"", text_of("this starts in {}", chosen)});
    require(chdir(chosen.c_str()), "change to", chosen.c_str());
    set_working_directory(process_.invocation.environment, chosen);
    process_.directory.reset();
  }

  // The host's pty has no name in a private /dev, and no rule covers it. So one from there takes its place.
  void take_terminal() {
    const auto mount = sandbox_.layout.mounts.find("/dev/pts");
    const bool has_own = mount != sandbox_.layout.mounts.end() && mount->second.kind == Mount::Kind::terminals;
    const Pty pty = has_own ? open_pty("/dev/pts/ptmx", terminal()) : Pty();
    if (pty.slave.valid())
      require(check(send_packet(socket_, {""}, std::array{pty.master.get()}), "hand a terminal over"));
    for (const char stream : pty.slave.valid() ? order_.terminals : "")
      streams_[stream - '0'] = Fd(require(fcntl(pty.slave.get(), F_DUPFD_CLOEXEC, 3), "pass on a terminal"));

    Environment callers({"TERM=" + order_.term});
    policy_.env.apply_to(callers);
    if (const auto term = callers.get("TERM"); term && !term->empty())
      process_.invocation.environment.set("TERM", *term);
  }

  Program find_what_runs() const {
    const Environment& environment = process_.invocation.environment;
    const Lookup lookup{std::optional<std::string>(environment.get("PATH"))};
    if (!order_.command.empty()) return find_program(order_.command, lookup);
    const std::string shell(environment.get("SHELL").value_or(""));
    return find_program({shell.starts_with('/') && access(shell.c_str(), X_OK) == 0 ? shell : "/bin/sh"}, lookup);
  }

  [[noreturn]] void become_program() {
    const child::Ties ties{.parent = parent_, .observer = observer_, .report = socket_};
    child::ProcessSetup setup(process_, process_.invocation);
    child::Failure failure = setup.inherit_domain(second_ruleset_.get(), ties);
    child::unblock_signals();
    if (!failure) failure = setup.become_program(ties);

    // The filter may be in force, and deny even malloc.
    const auto& [action, subject, error] = failure.status;
    char buffer[2 * PATH_MAX];
    TextWriter text(buffer);
    text.put("cannot ").put(action).put(subject != nullptr ? " " : "").put(subject != nullptr ? subject : "");
    if (error != 0) text.put(": ").put(error_text(error));
    if (failure.step == child::Failure::Step::exec && error == EACCES)
      text.put("; it has the first program's rules, which do not let it be executed");
    setup.write_past_filter(socket_, {text.text().data(), text.text().size() + 1});
    kernel::exit_process(run::exit_status_for(failure.step, error));
  }

  const Policy& policy_;
  const SandboxPlan& sandbox_;
  ProcessPlan process_;
  run::Zygote::Heritage& heritage_;
  pid_t parent_ = getppid();
  const Host host_ = inspect_host();
  int socket_ = -1;
  int observer_ = -1;
  Fd second_ruleset_{heritage_.second_ruleset};
  Fd streams_[3];
  std::map<int, Fd> pipes_;  // by the numbers that the command names
  ExecOrder order_;
};

// Once the socket is shut, the init learns that it has to start another.
Packet await_request(int socket, bool is_spare) {
  constexpr int kMillisecondsAsSpare = 2000;
  std::optional<Packet> request = await_packet(socket, is_spare ? kMillisecondsAsSpare : -1);
  if (!request && shutdown(socket, SHUT_RD) == 0) request = receive_packet(socket);
  if (!request || request->words.empty()) kernel::exit_process(0);
  return std::move(*request);
}

}  // namespace

void start_guest(const Policy& policy, const Plan& plan, run::Zygote::Heritage& heritage, bool is_spare) {
  std::optional<Packet> request;
  try {
    GuestStart start(policy, plan, heritage);
    start.give_up_privileges();
    child::reset_signal_actions();  // a spare has time for it
    if (is_spare) start.rehearse();
    start.run(request.emplace(await_request(heritage.passed.get(), is_spare)));
  } catch (const std::exception& error) {
    if (!request) request = await_request(heritage.passed.get(), is_spare);
    send_packet(request->descriptors.at(0).get(),
                {std::string(std::string_view(error.what()).substr(0, 2 * PATH_MAX))});
    const auto* const known = dynamic_cast<const Error*>(&error);
    kernel::exit_process(known != nullptr ? known->exit_status() : kExitRefused);
  }
}

}  // namespace sbx::control
