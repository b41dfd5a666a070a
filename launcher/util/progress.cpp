#include "util/progress.hpp"

#include <unistd.h>

#include "kernel/fd.hpp"
#include "util/format.hpp"

namespace sbx {

using std::chrono_literals::operator""ms;

Progress::Progress(std::string_view what, size_t total) : what_(what), total_(total), next_(Clock::now() + 400ms) {}

Progress::~Progress() {
  if (is_shown_) write_all(STDERR_FILENO, "\r\033[K");
}

void Progress::step() {
  ++done_;
  if (Clock::now() < next_) return;
  is_shown_ = isatty(STDERR_FILENO) != 0;
  next_ = is_shown_ ? Clock::now() + 100ms : Clock::time_point::max();
  if (is_shown_)
    write_all(STDERR_FILENO,
              text_of("\rsbx-launch: {}: {}{}", what_, done_, total_ > 0 ? text_of(" of {}", total_) : ""));
}

}  // namespace sbx
