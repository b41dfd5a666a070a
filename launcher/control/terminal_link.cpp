#include "control/terminal_link.hpp"

#include <unistd.h>

#include <algorithm>

#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::control {
namespace {

constexpr tcflag_t kByLines = ICANON | ECHO;

}  // namespace

TerminalLink::TerminalLink(const std::string& streams)
    : outer_(streams.front() - '0'),
      screen_(streams.back() - '0'),
      has_input_(streams.starts_with('0')),
      is_whole_(streams.starts_with("01")),
      // Otherwise the settings may be those of a shell's prompt, or of a pager.
      pty_(open_pty("/dev/ptmx", outer_, !is_whole_ || !is_in_front())) {
  require(check(pty_.slave.get(), "make a pty for the program"));
  tcgetattr(pty_.slave.get(), &initial_);
}

void TerminalLink::begin(Fd master) {
  pty_.slave = {};
  if (master.valid()) pty_.master = std::move(master);
}

// One that is not the controlling terminal has no job control.
bool TerminalLink::is_in_front() const {
  const pid_t group = tcgetpgrp(outer_);
  return group < 0 || group == getpgrp();
}

bool TerminalLink::is_wanted() const {
  termios inner{};
  return is_whole_ || (tcgetattr(pty_.master.get(), &inner) == 0 && (inner.c_lflag & kByLines) != kByLines);
}

void TerminalLink::make_raw() {
  termios settings{};
  if (saved_ || tcgetattr(outer_, &settings) != 0) return;
  // Whole lines that were typed ahead have been shown, and a Ctrl-D among them would turn into a NUL.
  for (int lines = 0;
       lines < 64 && has_input_ && (settings.c_lflag & ICANON) != 0 && !has_hung_up_ && is_ready(outer_, POLLIN);
       ++lines)
    read_keys();
  saved_ = settings;
  cfmakeraw(&settings);
  if (!is_whole_) settings.c_oflag = saved_->c_oflag;
  tcsetattr(outer_, TCSADRAIN, &settings);
  resize();
}

void TerminalLink::restore() {
  if (const auto settings = std::exchange(saved_, std::nullopt)) tcsetattr(outer_, TCSADRAIN, &*settings);
}

void TerminalLink::add_watches(std::vector<pollfd>& watched) {
  const bool is_ours = !has_hung_up_ && is_in_front();
  is_ours&& is_wanted() ? make_raw() : is_ours ? restore() : void();
  termios outer{};
  reads_keys_ = is_ours && keys_.empty() &&
                (saved_ || (has_input_ && tcgetattr(outer_, &outer) == 0 && (outer.c_lflag & ICANON) != 0));
  if (reads_keys_) watched.push_back({outer_, POLLIN, 0});
  if (!is_closed_)
    watched.push_back({pty_.master.get(), static_cast<short>(keys_.empty() ? POLLIN : POLLIN | POLLOUT), 0});
}

void TerminalLink::read_keys() {
  char buffer[4096];
  termios outer{};
  const bool is_there = tcgetattr(outer_, &outer) == 0;
  const ssize_t length = read(outer_, buffer, sizeof buffer);
  has_hung_up_ = !is_there || (length < 0 && errno != EAGAIN);
  if (length < 0 || has_hung_up_) return;
  const std::string_view keys(buffer, static_cast<size_t>(length));
  keys_ += keys;
  if ((outer.c_lflag & ICANON) == 0) {
    std::ranges::copy_if(keys, std::back_inserter(typed_),
                         [&](char key) { return key < ' ' && typed_.find(key) == std::string::npos; });
    return;
  }
  if (!keys.ends_with('\n')) keys_ += static_cast<char>(initial_.c_cc[VEOF]);
  if ((initial_.c_lflag & ECHO) != 0) echo_ += replace_all(keys, "\n", "\r\n");
}

// False if there was none.
bool TerminalLink::show_output() {
  char buffer[16 << 10];
  const ssize_t length = read(pty_.master.get(), buffer, sizeof buffer);
  is_closed_ = length < 0 && errno == EIO;  // for now: /dev/tty can be opened again
  if (length <= 0) return false;
  std::string text(buffer, static_cast<size_t>(length));
  const auto echoed = static_cast<size_t>(std::ranges::mismatch(text, echo_).in1 - text.begin());
  const bool is_echo = echoed == std::min(text.size(), echo_.size());
  if (is_echo) text.erase(0, echoed);
  echo_.erase(0, is_echo ? echoed : echo_.size());
  if (!saved_ || !is_whole_) text = replace_all(text, "\r\n", "\n");  // the terminal puts it back
  for (std::string_view rest = text; !rest.empty() && is_ready(screen_, POLLOUT, -1);) {
    const ssize_t written = write(screen_, rest.data(), rest.size());
    if (written < 0 && errno != EAGAIN) break;
    rest.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
  }
  return true;
}

void TerminalLink::serve() {
  if (reads_keys_ && is_in_front() && is_ready(outer_, POLLIN)) read_keys();
  if (const ssize_t written = keys_.empty() ? 0 : write(pty_.master.get(), keys_.data(), keys_.size()); written > 0)
    keys_.erase(0, static_cast<size_t>(written));
  show_output();
}

// What the program left running may never fall silent.
void TerminalLink::drain() {
  constexpr int kMostReads = 64;
  for (int reads = 0; reads < kMostReads && show_output();) ++reads;
}

bool TerminalLink::take_typed(int character) {
  return std::erase(typed_, static_cast<char>(initial_.c_cc[character])) > 0;
}

}  // namespace sbx::control
