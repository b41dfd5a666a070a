#include "observe/understudy.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "run/helper_process.hpp"
#include "util/children.hpp"
#include "util/files.hpp"

namespace sbx::observe {
namespace {

void wait_for_cues(Listener& listener, int cue) {
  for (bool is_on = false;;) {
    pollfd watched[] = {{cue, POLLIN, 0}, {is_on ? listener.fd() : -1, POLLIN, 0}};
    poll(watched, std::size(watched), -1);
    if ((watched[1].revents & POLLIN) != 0) listener.serve();
    if ((watched[1].revents & POLLHUP) != 0) return;
    if (watched[0].revents == 0) continue;
    if (recv(cue, &is_on, sizeof is_on, 0) > 0) {
      send(cue, &is_on, sizeof is_on, MSG_NOSIGNAL);
      continue;
    }
    listener.serve_unanswered();
    cue = -1;
    is_on = true;
  }
}

}  // namespace

Understudy::Understudy(Listener& listener) : listener_(listener) {
  Fd its_end;
  std::tie(cue_, its_end) = make_socket_pair(SOCK_SEQPACKET);
  pid_ = run::start_helper_process("sbx-observer", {listener.fd(), its_end.get()},
                                   [&] { wait_for_cues(listener, its_end.get()); });
}

Understudy::~Understudy() {
  cue_ = {};
  if (listener_.has_ended()) reap(pid_);
}

void Understudy::stand_in(bool on) const {
  if (send(cue_.get(), &on, sizeof on, MSG_NOSIGNAL) > 0) recv(cue_.get(), &on, sizeof on, 0);
}

}  // namespace sbx::observe
