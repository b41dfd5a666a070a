// A process that answers the diverted calls while the observer is stopped, and once it is gone, however it went. It
// reports nothing, and ends with the last process that has the filter.
#pragma once

#include "observe/listener.hpp"

namespace sbx::observe {

class Understudy {
 public:
  explicit Understudy(Listener& listener);
  Understudy(const Understudy&) = delete;
  Understudy& operator=(const Understudy&) = delete;
  ~Understudy();  // it takes over, if there is anything to take

  // Returns once it has begun to answer, or has stopped. Two that answer at once could each wait for the same call.
  void stand_in(bool on) const;

 private:
  const Listener& listener_;
  Fd cue_;
  pid_t pid_ = 0;
};

}  // namespace sbx::observe
