// Which of a plan's path rules and views stands in the way of an access. The promises are not its business.
#pragma once

#include "plan/plan.hpp"
#include "query/coverage.hpp"
#include "query/questions.hpp"

namespace sbx::query {

struct Obstacle {
  enum class Kind : uint8_t { ungranted, read_only, concealed };

  Kind kind = Kind::ungranted;
  std::string path;  // that a rule would have to name
  Permissions wanted;
  std::string cause;
  std::string protector;  // the rule that protects this on purpose, if one does
  bool is_final = false;  // no further flag beats that rule
};

// A rule for a file that is still to be made has to name its directory.
std::string_view subject_of(const FileQuestion& access);
// What Landlock asks for there.
Permissions letters_for(const FileQuestion& access);

class FileRules {
 public:
  FileRules(const Plan& plan, const Machine& machine, Coverage coverage);

  // A read-only rule beneath a writable one is a mount, which cannot be removed or replaced.
  bool replaces_read_only(const FileQuestion& access) const;

  std::optional<Obstacle> obstacle_to(const FileQuestion& access, bool loading) const;

  // Whether a fresh sandbox has the host's file there, and the rules let it be used so.
  bool allows(const std::string& path, Permissions wanted) const;

  // The rules that give the access, as a phrase.
  std::string grounds_for(const FileQuestion& access) const;

  const Coverage& coverage() const { return coverage_; }
  bool is_hidden(std::string_view path) const { return find_enclosing(hidden_, path) != hidden_.end(); }
  // Whether a rule for the directory would reach it, as no mount or hidden path lies between.
  bool is_shown_along_with(std::string_view path, std::string_view directory) const;

 private:
  bool is_concealed(const FileQuestion& access, bool is_hidden) const;
  bool lists_only_part(const FileQuestion& access) const;
  std::optional<Obstacle> concealment_of(const FileQuestion& access) const;
  std::optional<Obstacle> read_only_mount_of(const FileQuestion& access) const;
  Permissions ungranted(std::string_view path, Permissions wanted, bool loading) const;
  std::string name_of_view(const std::string& root) const;

  const Plan& plan_;
  const Layout& layout_ = plan_.sandbox().layout;
  const Machine& machine_;
  Coverage coverage_;
  std::map<std::string_view, const HiddenPath*, PathOrder> hidden_;
};

}  // namespace sbx::query
