#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/machine.hpp"

namespace sbx {

struct Symlink {
  std::string path;
  std::string target;
  bool is_last = false;  // no name followed it, so it is the path's own link and not a parent's
};

struct ResolvedPath {
  std::string path;            // holds no symlink, unless `per_process`; where it is missing, the rest is as given
  mode_t mode = 0;             // of what it names
  int error = 0;               // why it names nothing
  bool per_process = false;    // in /proc/self, which has to be looked up by the process that is meant
  std::vector<Symlink> links;  // those followed on the way: a view has to recreate them

  bool exists() const { return error == 0; }
  bool is_missing() const;  // as opposed to out of reach
  bool is_directory() const;
};

// Like realpath, but it visits each directory and symlink once however many paths run through it.
class Resolver {
 public:
  // What is missing may be made, so only a resolver with a short life remembers that.
  enum class Memory : uint8_t { usual, with_missing };

  explicit Resolver(const Machine& machine, Memory memory = Memory::usual) : machine_(machine), memory_(memory) {}
  // For a tree whose files are not all where their paths say.
  Resolver(const Machine& machine, std::function<std::string(const std::string&)> on_disk)
      : machine_(machine), on_disk_(std::move(on_disk)) {}

  ResolvedPath resolve(std::string_view absolute_path);

  // False if the directory lacks the first name of a relative path. It is listed once, however often this is asked.
  bool may_have(const std::string& directory, std::string_view path);

  const Machine& machine() const { return machine_; }

 private:
  struct Entry {
    mode_t mode = 0;
    int error = 0;
    std::string target;  // of a symlink
  };

  const Entry& look_up(const std::string& path);

  const Machine& machine_;
  const Memory memory_ = Memory::usual;
  std::function<std::string(const std::string&)> on_disk_;
  std::unordered_map<std::string, Entry> known_;
  std::map<std::string, std::optional<std::vector<DirectoryEntry>>> listed_;
  Entry last_;
  std::string trunk_ = "/";  // a directory that has been reached, and holds no symlink
};

}  // namespace sbx
