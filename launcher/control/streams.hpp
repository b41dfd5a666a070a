// The standard streams of an `exec`. Only pipes and /dev/null go in as they are. A file of the caller's could be opened
// again from inside, for writing too, or not at all as /dev/stdout; so its bytes are copied.
#pragma once

#include <poll.h>

#include <string>
#include <vector>

#include "kernel/fd.hpp"

namespace sbx::control {

bool is_nameless_pipe(int fd);

class Streams {
 public:
  Streams();

  // The digits of those that are terminals, which the caller has to replace.
  const std::string& terminals() const { return terminals_; }
  int for_program(int stream) const { return given_[stream].valid() ? given_[stream].get() : stream; }
  // Once the program has them.
  void let_go();

  void add_watches(std::vector<pollfd>& watched) const;
  void serve();
  // Copies what the program has written. For what it has left running, a process stays behind to go on with that.
  void finish();
  // The errno with which input or output was lost, if any.
  int error() const { return error_; }

 private:
  struct Copy {
    int stream;
    Fd pipe;
    std::string pending;

    int from() const { return stream == 0 ? stream : pipe.get(); }
    int to() const { return stream == 0 ? pipe.get() : stream; }
  };

  bool copy_whole_input(const struct stat& file);
  void add_copy(int stream);
  // Returns how many bytes it has read.
  size_t advance(Copy& copy);
  void give_back_input();

  std::string terminals_;
  Fd given_[3];
  std::vector<Copy> copies_;
  Fd unread_;  // the program's end of its input
  int error_ = 0;
};

}  // namespace sbx::control
