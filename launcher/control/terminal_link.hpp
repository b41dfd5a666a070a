// Joins the caller's terminal to the pty of an `exec`, so that nothing in the sandbox ever holds that terminal.
//
// With both input and output on it, it is made raw. In a pipeline it is left to the others, such as a pager, until the
// program shows that it wants it by changing its own.
#pragma once

#include <poll.h>
#include <termios.h>

#include <optional>
#include <string>
#include <vector>

#include "control/pty.hpp"

namespace sbx::control {

class TerminalLink {
 public:
  // `streams` are the digits of those that are on the terminal.
  explicit TerminalLink(const std::string& streams);
  TerminalLink(const TerminalLink&) = delete;
  TerminalLink& operator=(const TerminalLink&) = delete;
  ~TerminalLink() { restore(); }

  int slave() const { return pty_.slave.get(); }
  // Once the program has a pty; with a master, it has that one in place of this.
  void begin(Fd master);

  // It also has to be served this often, since nothing tells of a change of settings, or that a job is now in front.
  static constexpr int kMillisecondsBetweenLooks = 50;
  void add_watches(std::vector<pollfd>& watched);
  void serve();
  void resize() const { copy_size(outer_, pty_.master.get()); }
  void drain();
  void restore();

  // Whether the user has typed that control character, such as VINTR, where the terminal did not act on it itself.
  bool take_typed(int character);

 private:
  bool is_in_front() const;
  bool is_wanted() const;
  void make_raw();
  void read_keys();
  bool show_output();

  const int outer_;
  const int screen_;
  const bool has_input_;
  const bool is_whole_;
  Pty pty_;
  termios initial_{};
  std::optional<termios> saved_;  // while it is raw
  bool reads_keys_ = false;
  bool has_hung_up_ = false;
  bool is_closed_ = false;  // by the programs
  std::string keys_;        // still to be passed on
  std::string echo_;        // that the pty is going to make of what the terminal has shown already
  std::string typed_;
};

}  // namespace sbx::control
