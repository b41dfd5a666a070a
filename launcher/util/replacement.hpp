// Small files in directories that a sandbox can write, where any name may be a trap.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kernel/fd.hpp"

namespace sbx {

// Nothing unless it is a regular file of up to 16 MiB, reached through no link. errno is then ENOENT only if there is
// nothing of that name.
std::optional<std::string> read_regular_file(int directory, const std::string& path);

// Through no link, making what is missing of it. It holds the error otherwise.
Fd make_and_open_directory(int directory, std::string_view path);

// The next version of a file, which takes its place in one step or not at all.
class Replacement {
 public:
  // The draft has the file's name and this suffix. If it `is_lock`, one that exists is somebody else's.
  Replacement(int directory, std::string name, std::string_view suffix, bool is_lock = false);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  bool is_locked_out() const { return draft_.error() == EEXIST; }

  // It keeps the file's mode and owner. A new one is private to the directory's owner.
  void commit(std::string_view content);

 private:
  int directory_;
  std::string name_;
  std::string draft_name_;
  Fd draft_;
};

// A file that root makes belongs to the owner of `like`.
void give_to_owner_of(int like, int file);

}  // namespace sbx
