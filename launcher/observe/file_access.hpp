// What a call means to do to which files.
#pragma once

#include <sys/stat.h>

#include <set>
#include <vector>

#include "confine/confinement.hpp"
#include "kernel/fd.hpp"
#include "observe/call.hpp"
#include "util/path.hpp"

namespace sbx::observe {

enum class Verb : uint8_t {
  read,
  list,
  write,
  execute,
  create,
  link,
  remove,
  rename,
  change,
  stat,
  enter,
  connect,
  bind
};

std::string_view name_of(Verb verb);

struct FileAccess {
  Verb verb = Verb::read;
  Permissions needs;           // on the file
  bool changes_entry = false;  // it creates, removes or renames, which takes `c` on the directory
  bool changes_metadata = false;
  bool may_create = false;  // it would have made the file, had that been missing
  bool must_be_new = false;
  bool replaces_content = false;
  bool follows_link = true;  // the last one

  std::string path;  // without symlinks, as far as it exists
  int error = 0;     // of looking it up
  struct stat file {};
  Fd handle;     // of the file
  Fd directory;  // if it changes an entry
  bool is_dynamic_program = false;

  // Whether it would work but for the sandbox.
  bool is_possible() const;
  bool is_on_read_only_mount() const;
};

// Looks paths up as the sandbox sees them.
class FileView {
 public:
  // As they are spelt, which costs little. A path is absolute, but nothing is known of its file.
  static std::vector<FileAccess> named_by(const Call& call);
  // Leaves out what is no file's name, and adds the interpreters of a script.
  std::vector<FileAccess> look_up(const Call& call, std::vector<FileAccess> named);
  // For a socket's address.
  std::optional<FileAccess> look_up(const Call& call, const std::string& name, FileAccess access);

  // Keeps track of what the run has made, which no rule can name.
  void note_done(const std::vector<FileAccess>& accesses);
  // It refers to the access.
  query::FileQuestion question_for(const FileAccess& access) const;

  // It costs more, and matters only where a link's target may be out of view.
  bool follows_broken_links = false;

 private:
  bool find(const Call& call, FileAccess& access);
  Fd open_inside(const std::string& path, int flags) const;

  Fd root_;
  std::set<std::string, PathOrder> made_;  // none lies beneath another
};

// The calls that Landlock or a read-only mount can refuse, and those that only look.
kernel::SyscallSet file_calls(bool with_looking);

// To connect to a socket file, or to make one.
inline FileAccess socket_file_access(bool binds) {
  if (!binds) return {Verb::connect, Permission::write};
  return {.verb = Verb::bind, .changes_entry = true, .may_create = true, .must_be_new = true, .follows_link = false};
}

// Files that programs try on their own account, and do well without.
bool is_harmless_probe(const FileAccess& access);

// Such as languages and time zones: without them a program works, but differently.
bool is_cosmetic(const FileAccess& access);

}  // namespace sbx::observe
