#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

namespace sbx::testing {

// A directory that is removed with all in it. It lies outside /tmp, which a private /tmp would cover.
class Scratch {
 public:
  explicit Scratch(std::optional<uid_t> owner = std::nullopt);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::string& path() const { return path_; }
  std::string at(std::string_view name) const;

  // These make the missing parents, and return the absolute path.
  std::string directory(std::string_view name) const;
  std::string write(std::string_view name, std::string_view content, mode_t mode = 0644) const;
  std::string link(std::string_view name, const std::string& target) const;

 private:
  void give_away(const std::string& path) const;

  std::optional<uid_t> owner_;
  std::string path_;
};

// Sets a variable of this process for a while.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::optional<std::string>& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { assign(previous_); }

 private:
  void assign(const std::optional<std::string>& value) const;

  std::string name_;
  std::optional<std::string> previous_;
};

}  // namespace sbx::testing
