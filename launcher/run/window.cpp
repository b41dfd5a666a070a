#include "run/window.hpp"

#include <sys/socket.h>

#include <tuple>

#include "util/error.hpp"
#include "util/files.hpp"
#include "util/passing.hpp"

namespace sbx::run {

void Window::open(std::vector<std::string> directories) {
  close();
  paths_ = std::move(directories);
  if (paths_.empty()) return;
  std::tie(inside_, outside_) = make_socket_pair(SOCK_SEQPACKET);
  require(timer_.open());
  require(timer_.tick_every(std::chrono::milliseconds(200)));
}

Status Window::begin_inside() const {
  for (const std::string& path : paths_) {
    const Fd directory = open_resolved(AT_FDCWD, path.c_str(), O_PATH | O_DIRECTORY);
    SBX_TRY(check(send_descriptor(inside_.get(), directory.get()), "show the supervisor", path.c_str()));
  }
  return {};
}

void Window::serve() const { timer_.take_ticks(); }

int Window::directory(size_t index) {
  while (directories_.size() <= index) directories_.push_back(receive_descriptor(outside_.get()));
  return directories_[index].get();
}

}  // namespace sbx::run
