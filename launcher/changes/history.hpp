// The steps that can be undone in one project, with copies of the files that they name.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "changes/project.hpp"
#include "changes/step.hpp"
#include "kernel/fd.hpp"

namespace sbx::changes {

inline constexpr size_t kStepsKept = 10;

class History {
 public:
  // Makes it if need be, and waits until nobody else uses it.
  explicit History(const Project& project);
  History(const History&) = delete;
  History& operator=(const History&) = delete;
  ~History();  // one without steps leaves nothing

  // That of the nearest of the possible projects that has one.
  static std::optional<Project> find_around(const std::string& directory);
  // That of another directory which had this path.
  static std::optional<Project> find_earlier(const std::string& path);

  const std::string& project() const { return project_.path; }
  std::string copies() const { return project_.directory + "/files"; }
  std::string directory_of(unsigned id) const;

  // Oldest first.
  const std::vector<unsigned>& ids() const { return ids_; }
  unsigned next_id() const { return ids_.empty() ? 1 : ids_.back() + 1; }

  Step read(unsigned id) const { return load(id, true); }
  Step read_heading(unsigned id) const { return load(id, false); }
  // 0 if there is none.
  unsigned last_snapshot() const;
  // A snapshot's records for the whole project.
  Records whole_snapshot(unsigned id) const;

  // An apply or an undo is unfinished from when it is written until it is said to be finished.
  void write(const Step& step);
  bool is_unfinished(unsigned id) const;
  void finish(unsigned id) const;

  // Copies an open file, or a symlink that is open as a path. No copy that is cut short ever has that name.
  void add_copy(int original, const struct stat& file, const std::string& name, const std::string& path);
  // Waits until the copies are on disk.
  void flush();

  // Removes the steps before the last ten, but for the newest snapshot and what the last undo went back to, and the
  // copies that no step names.
  void trim();
  // Removes what a step that failed has left, as far as it can.
  void tidy() noexcept;
  // With all steps. Nothing more can be done with this object.
  void remove();

 private:
  Step load(unsigned id, bool with_records) const;
  std::string file_of(unsigned id) const;
  void sweep() const;
  void remove_unless_named(std::set<std::string, std::less<>> copies) const;
  std::vector<std::string> remnants() const;

  Project project_;
  Fd lock_;
  Fd copies_;
  std::vector<unsigned> ids_;
  std::vector<std::string> unflushed_;
};

// A copy's name starts with the step that made it.
std::string name_for_copy(unsigned id, size_t serial);

}  // namespace sbx::changes
