#include "support/scratch.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "host/local.hpp"
#include "kernel/fd.hpp"
#include "util/environment.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sbx::testing {
namespace {

namespace fs = std::filesystem;

// Root's build directory may be out of the test user's reach.
std::string scratch_parent() {
  if (auto chosen = variable("SBX_TEST_SCRATCH")) return *chosen;
  return geteuid() == 0 ? "/srv" : SBX_BUILD_DIR;
}

void unlock(const fs::path& directory) {
  std::error_code ignored;
  fs::permissions(directory, fs::perms::owner_all, fs::perm_options::add, ignored);
  for (const auto& entry : fs::directory_iterator(directory, ignored)) {
    if (entry.is_directory(ignored) && !entry.is_symlink(ignored)) unlock(entry.path());
  }
}

}  // namespace

Scratch::Scratch(std::optional<uid_t> owner) : owner_(owner), path_(join_path(scratch_parent(), "sbx-test-XXXXXX")) {
  if (mkdtemp(path_.data()) == nullptr) require(-1, "make", path_.c_str());
  path_ = fs::canonical(path_);
  require(chmod(path_.c_str(), 0755), "open up", path_.c_str());
  give_away(path_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  unlock(path_);
  fs::remove_all(path_, ignored);
}

std::string Scratch::at(std::string_view name) const { return fs::path(join_path(path_, name)).lexically_normal(); }

void Scratch::give_away(const std::string& path) const {
  if (owner_) require(lchown(path.c_str(), *owner_, *owner_), "give away", path.c_str());
}

std::string Scratch::directory(std::string_view name) const {
  for (const std::string& made : make_directories(at(name), 0755)) give_away(made);
  return at(name);
}

std::string Scratch::write(std::string_view name, std::string_view content, mode_t mode) const {
  std::string path = at(name);
  directory(parent_of(path));
  const Fd file = open_path(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, mode);
  require(check(file.valid() ? write_all(file.get(), content) : file.get(), "write", path.c_str()));
  give_away(path);
  return path;
}

std::string Scratch::link(std::string_view name, const std::string& target) const {
  std::string path = at(name);
  directory(parent_of(path));
  require(symlink(target.c_str(), path.c_str()), "make the link", path.c_str());
  give_away(path);
  return path;
}

ScopedVariable::ScopedVariable(std::string name, const std::optional<std::string>& value)
    : name_(std::move(name)), previous_(variable(name_)) {
  assign(value);
}

void ScopedVariable::assign(const std::optional<std::string>& value) const {
  value ? setenv(name_.c_str(), value->c_str(), 1) : unsetenv(name_.c_str());
}

}  // namespace sbx::testing
