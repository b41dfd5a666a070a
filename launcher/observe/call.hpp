// A system call that the filter has diverted to the observer. Its thread waits for the answer.
#pragma once

#include <sys/types.h>

#include <string>

#include "query/questions.hpp"

namespace sbx::observe {

// The program chose all of this and can still change its memory, so nothing here may decide what is allowed, except
// the number and the arguments themselves.
struct Call : query::Syscall {
  pid_t thread = 0;  // as the observer sees it

  // Empty if the address is wrong. They throw if the process may not be looked into.
  std::string bytes_at(size_t index, size_t length) const;
  std::string string_at(size_t index) const;
  // The name of the file that a descriptor among the arguments stands for.
  std::string file_at(size_t index) const;

  // A file in its /proc directory.
  std::string proc(std::string_view name) const;
  // One line of its status file, after the colon.
  std::string status(std::string_view key) const;
  pid_t process() const;
};

// Of the calls that get a mere errno, these are the ones that programs only try.
bool is_only_tried(const Call& call, uint8_t outcome);

}  // namespace sbx::observe
