#include "support/terminal.hpp"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <cstdlib>

#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx::testing {

Terminal::Terminal(Invocation invocation)
    : master_(require(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK), "open a terminal")) {
  require(unlockpt(master_.get()), "unlock a terminal");
  invocation.terminal = ptsname(master_.get());
  slave_ = open_path(invocation.terminal.c_str(), O_RDWR | O_NOCTTY);
  if (const auto id = invocation.user) require(fchown(slave_.get(), *id, *id), "give a terminal away");
  termios modes{};
  require(tcgetattr(slave_.get(), &modes), "read a terminal's modes");
  modes.c_lflag &= ~tcflag_t{ECHO};
  require(tcsetattr(slave_.get(), TCSANOW, &modes), "set a terminal's modes");
  resize(24, 80);
  process_ = std::make_unique<Process>(invocation);
}

void Terminal::type(std::string_view keys) const { require(check(write_all(master_.get(), keys), "type")); }

void Terminal::resize(unsigned short rows, unsigned short columns) const {
  const winsize size{rows, columns, 0, 0};
  require(ioctl(master_.get(), TIOCSWINSZ, &size), "resize a terminal");
}

::testing::AssertionResult Terminal::shows(std::string_view text) {
  const bool shown = eventually([&] {
    char buffer[4096];
    const ssize_t count = ::read(master_.get(), buffer, sizeof buffer);
    if (count > 0) unread_.append(buffer, static_cast<size_t>(count));
    return unread_.find(text) != std::string::npos;
  });
  if (!shown) return ::testing::AssertionFailure() << "waited for " << text << ", saw " << printable(unread_);
  unread_.erase(0, unread_.find(text) + text.size());
  return ::testing::AssertionSuccess();
}

}  // namespace sbx::testing
