// The command's end of the control socket: finding a sandbox, and putting one request to it.
#pragma once

#include <functional>

#include "control/address.hpp"
#include "control/protocol.hpp"

namespace sbx::control {

class Client {
 public:
  // Nothing unless a process of this user's listens there.
  static std::optional<Client> connect(const Address& address);

  Client(Client&&) = default;
  Client& operator=(Client&&) = default;
  ~Client();  // a supervisor that it has woken has stopped again by then

  const Address& address() const { return address_; }
  pid_t pid() const { return pid_; }
  int fd() const { return socket_.get(); }
  bool is_stopped() const;
  // Whether it has more seccomp filters than this process. Then a program in another sandbox may be posing as one.
  bool is_confined() const;

  // Throws if it refuses, or does not greet in that time.
  void send(const Request& request, int descriptor = -1, int milliseconds = 10'000);
  // The next answer. An error throws; no words mean that the sandbox has ended.
  std::optional<Packet> next(int milliseconds = -1);
  // All of it. `take` gets what comes before `done`, which is returned; nothing if the sandbox has ended first.
  std::optional<Packet> ask(const Request& request, const std::function<void(const Packet&)>& take = {});

  void wait_for_end() const;

 private:
  Client(Address address, Fd socket, pid_t pid);
  std::string status() const;

  Address address_;
  Fd socket_;
  pid_t pid_;
  Fd pidfd_;
  bool has_knocked_ = false;
};

struct Listed : Description {
  Address address;
  enum class State : uint8_t { running, stopped, silent } state = State::running;
  bool is_confined = false;
};

// Those that this process may control, the oldest first. One that does not answer is described from /proc.
std::vector<Listed> list_sandboxes();

// By its name or its box's, or else the only one of this project. Throws unless there is exactly one.
Client find_sandbox(std::optional<std::string_view> name);

}  // namespace sbx::control
