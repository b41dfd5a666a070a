#include "control/pty.hpp"

#include <sys/ioctl.h>
#include <termios.h>

namespace sbx::control {

Pty open_pty(const char* multiplexer, int model, bool only_size) {
  constexpr int kUnlocked = 0;
  Pty pty{open_path(multiplexer, O_RDWR | O_NOCTTY | O_NONBLOCK)};
  const long result =
      pty.master.valid() ? kernel::call(SYS_ioctl, pty.master.get(), TIOCSPTLCK, &kUnlocked) : pty.master.get();
  pty.slave =
      Fd(result < 0 ? result : kernel::call(SYS_ioctl, pty.master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (termios settings{}; !only_size && tcgetattr(model, &settings) == 0)
    tcsetattr(pty.slave.get(), TCSANOW, &settings);
  copy_size(model, pty.master.get());
  return pty;
}

void copy_size(int from, int to) {
  if (winsize size{}; ioctl(from, TIOCGWINSZ, &size) == 0) ioctl(to, TIOCSWINSZ, &size);
}

}  // namespace sbx::control
