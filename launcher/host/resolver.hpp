#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <set>
#include <string>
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
  explicit Resolver(const Machine& machine) : machine_(machine) {}
  // For a tree whose files are not all where their paths say.
  Resolver(const Machine& machine, std::function<std::string(const std::string&)> on_disk)
      : machine_(machine), on_disk_(std::move(on_disk)) {}

  ResolvedPath resolve(std::string_view absolute_path);

  const Machine& machine() const { return machine_; }

 private:
  const Machine& machine_;
  std::function<std::string(const std::string&)> on_disk_;
  std::map<std::string, std::string> known_;  // symlinks with their targets, and directories with none
};

}  // namespace sbx
