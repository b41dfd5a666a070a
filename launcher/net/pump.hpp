// Moves bytes from one socket to another without copying them.
#pragma once

#include <vector>

#include "kernel/fd.hpp"

namespace sbx::net {

struct Pipe {
  Fd reading;
  Fd writing;
};

// A pump holds a pipe only while bytes wait in it, so an idle connection costs none.
using SparePipes = std::vector<Pipe>;

class Pump {
 public:
  enum class State : uint8_t { waiting, has_more, ended, source_failed, sink_failed };

  // It stops early, with has_more, to let other connections have their turn. An end is passed on as a half-close.
  State run(int from, int to, SparePipes& spares);

  bool is_over() const { return state_ >= State::ended; }

 private:
  State move_some(int from, int to);

  State state_ = State::waiting;
  Pipe pipe_;
  size_t buffered_ = 0;
};

}  // namespace sbx::net
