// A machine as it would be with one more file, and the directories on the way to it.
#pragma once

#include "host/machine.hpp"

namespace sbx {

class Supposition : public Machine {
 public:
  using Path = const std::string&;

  // The path holds no symlink.
  Supposition(const Machine& real, std::string path, bool is_directory);

  std::optional<struct stat> status_of(Path path) const override;
  std::optional<struct stat> link_status_of(Path path) const override;
  std::optional<std::vector<DirectoryEntry>> list_entries(Path path) const override;
  bool permits(Path path, int access_mode) const override;
  bool is_on_writable_mount(Path path) const override;

  std::string read_link(Path path) const override { return real_.read_link(path); }
  std::optional<std::string> read_small_file(Path path) const override { return real_.read_small_file(path); }
  bool has_attribute(Path path, const char* name) const override { return real_.has_attribute(path, name); }
  MountTable mount_table() const override { return real_.mount_table(); }
  std::optional<std::string> variable(Path name) const override { return real_.variable(name); }
  std::string working_directory() const override { return real_.working_directory(); }
  pid_t own_pid() const override { return real_.own_pid(); }
  Account own_account() const override { return real_.own_account(); }
  bool is_inherited(int fd) const override { return real_.is_inherited(fd); }
  std::optional<std::string> terminal_name(int fd) const override { return real_.terminal_name(fd); }
  bool is_under_serving() const override { return real_.is_under_serving(); }
  uint64_t hard_limit(int resource) const override { return real_.hard_limit(resource); }
  uint64_t random_number() const override { return real_.random_number(); }
  std::string host_name() const override { return real_.host_name(); }
  Account find_user(Path name) const override { return real_.find_user(name); }
  gid_t find_group(Path name) const override { return real_.find_group(name); }
  std::string ask_name_service(Path database, uint32_t id) const override {
    return real_.ask_name_service(database, id);
  }
  Program find_program(std::vector<std::string> command, const Lookup& lookup) const override {
    return real_.find_program(std::move(command), lookup);
  }
  Execution execution_of(Path file) const override { return real_.execution_of(file); }
  LoaderFiles find_loader_files(const Program& program, const Environment& environment, const Lookup& lookup,
                                bool with_system) const override {
    return real_.find_loader_files(program, environment, lookup, with_system);
  }
  bool has_file_capabilities(Path path) const override { return real_.has_file_capabilities(path); }
  bool can_name_descriptors() const override { return real_.can_name_descriptors(); }
  bool can_write_out_injector() const override { return real_.can_write_out_injector(); }
  std::optional<std::string> find_installed_injector(std::string_view name) const override {
    return real_.find_installed_injector(name);
  }
  std::optional<std::string> find_installed_stage_two() const override { return real_.find_installed_stage_two(); }

 private:
  bool is_supposed(std::string_view path) const;
  mode_t type_of(std::string_view path) const;

  const Machine& real_;
  std::string path_;
  bool is_directory_;
  std::string existing_;  // the nearest directory above it that really exists
};

}  // namespace sbx
