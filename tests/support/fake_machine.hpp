// A machine that exists only in memory, for planning against.
#pragma once

#include <map>
#include <set>

#include "host/machine.hpp"

namespace sbx::testing {

// It starts with a small system, /home/ann as $HOME, and /home/ann/app as the working directory. Each program in
// /usr/bin is dynamic, but for `static`.
class FakeMachine : public Machine {
 public:
  static constexpr uid_t kUser = 1000;

  FakeMachine();

  // These make the missing parents.
  void add_directory(const std::string& path) { add(path, {S_IFDIR | 0755}); }
  void add_file(const std::string& path, std::string content = {}) { add(path, {S_IFREG | 0644, std::move(content)}); }
  void add_link(const std::string& path, std::string target) { add(path, {S_IFLNK | 0777, std::move(target)}); }
  void add_socket(const std::string& path) { add(path, {S_IFSOCK | 0777}); }

  std::map<std::string, std::string> variables;
  MountTable mounts;
  std::set<int> inherited;
  std::map<int, std::string> terminals;
  std::map<std::string, std::string> directory_service;  // the user's line in each database
  bool has_proc = true;

  std::optional<struct stat> status_of(const std::string& path) const override;
  std::optional<struct stat> link_status_of(const std::string& path) const override;
  std::string read_link(const std::string& path) const override { return files_.at(path).content; }
  std::optional<std::vector<DirectoryEntry>> list_entries(const std::string& path) const override;
  std::optional<std::string> read_small_file(const std::string& path) const override;
  bool has_attribute(const std::string& path, const char* name) const override;
  bool permits(const std::string& path, int /*access_mode*/) const override { return status_of(path).has_value(); }
  bool is_on_writable_mount(const std::string& path) const override { return status_of(path).has_value(); }
  MountTable mount_table() const override { return mounts; }

  std::optional<std::string> variable(const std::string& name) const override;
  std::string working_directory() const override { return "/home/ann/app"; }
  pid_t own_pid() const override { return 77; }
  Account own_account() const override { return {kUser, kUser}; }
  bool is_inherited(int fd) const override { return inherited.contains(fd); }
  std::optional<std::string> terminal_name(int fd) const override;
  bool is_under_serving() const override { return false; }
  uint64_t hard_limit(int /*resource*/) const override { return UINT64_MAX; }
  uint64_t random_number() const override { return 0xabc; }

  std::string host_name() const override { return "made-up"; }
  Account find_user(const std::string& name_or_number) const override;
  gid_t find_group(const std::string& name_or_number) const override { return find_user(name_or_number).gid; }
  std::string ask_name_service(const std::string& database, uint32_t /*id*/) const override {
    return directory_service.contains(database) ? directory_service.at(database) : "";
  }

  Program find_program(std::vector<std::string> command, const Lookup& lookup) const override;
  Execution execution_of(const std::string& /*file*/) const override { return {}; }
  LoaderFiles find_loader_files(const Program& program, const Environment& environment, const Lookup& lookup,
                                bool with_system) const override;
  bool has_file_capabilities(const std::string& /*path*/) const override { return false; }
  bool can_name_descriptors() const override { return has_proc; }
  bool can_write_out_injector() const override { return true; }
  std::optional<std::string> find_installed_injector(std::string_view /*name*/) const override { return std::nullopt; }
  std::optional<std::string> find_installed_stage_two() const override { return std::nullopt; }

 private:
  struct File {
    mode_t mode;
    std::string content;  // or a link's target
  };

  void add(const std::string& path, File file);

  std::map<std::string, File, PathOrder> files_;
};

}  // namespace sbx::testing
