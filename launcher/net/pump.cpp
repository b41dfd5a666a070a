#include "net/pump.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include "net/sockets.hpp"

namespace sbx::net {
namespace {

constexpr int kPipeSize = 1 << 20;
constexpr size_t kMostSpares = 4;
constexpr int kMovesInATurn = 16;

Pipe take_pipe(SparePipes& spares) {
  if (!spares.empty()) {
    Pipe pipe = std::move(spares.back());
    spares.pop_back();
    return pipe;
  }
  int ends[2];
  if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) return {};
  fcntl(ends[0], F_SETPIPE_SZ, kPipeSize);  // a smaller one works too
  return {Fd(ends[0]), Fd(ends[1])};
}

ssize_t move_bytes(int from, int to, size_t most) {
  return splice(from, nullptr, to, nullptr, most, SPLICE_F_MOVE | SPLICE_F_NONBLOCK);
}

}  // namespace

Pump::State Pump::move_some(int from, int to) {
  if (buffered_ == 0) {
    ssize_t count = move_bytes(from, pipe_.writing.get(), kPipeSize);
    // splice stops for good at urgent data, which only recv steps over.
    if (char byte = 0; (count == 0 || (count < 0 && errno == EAGAIN)) && (count = recv(from, &byte, 1, 0)) == 1)
      count = write(pipe_.writing.get(), &byte, 1);
    if (count < 0) return errno == EAGAIN ? State::waiting : State::source_failed;
    if (count == 0) {
      end_properly(to);
      return State::ended;
    }
    buffered_ = static_cast<size_t>(count);
  }
  const ssize_t count = move_bytes(pipe_.reading.get(), to, buffered_);
  if (count < 0) return errno == EAGAIN ? State::waiting : State::sink_failed;
  buffered_ -= static_cast<size_t>(count);
  return State::has_more;
}

Pump::State Pump::run(int from, int to, SparePipes& spares) {
  if (is_over()) return state_;
  if (buffered_ == 0) pipe_ = take_pipe(spares);
  int moves = 0;
  do state_ = move_some(from, to);
  while (state_ == State::has_more && ++moves < kMovesInATurn);
  if (buffered_ != 0) return state_;
  if (pipe_.reading.valid() && spares.size() < kMostSpares) spares.push_back(std::move(pipe_));
  pipe_ = {};
  return state_;
}

}  // namespace sbx::net
