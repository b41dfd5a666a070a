// Everything that planning reads from a machine. Tests give the planner a machine that they made up.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

#include "host/accounts.hpp"
#include "host/libraries.hpp"
#include "host/mount_table.hpp"
#include "host/program.hpp"
#include "util/directory_entry.hpp"

namespace sbx {

class Machine {
 public:
  Machine() = default;
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  virtual ~Machine() = default;

  // Files. Those that find nothing leave the reason in errno.
  virtual std::optional<struct stat> status_of(const std::string& path) const = 0;
  virtual std::optional<struct stat> link_status_of(const std::string& path) const = 0;
  virtual std::string read_link(const std::string& path) const = 0;
  virtual std::optional<std::vector<DirectoryEntry>> list_entries(const std::string& path) const = 0;
  virtual std::optional<std::string> read_small_file(const std::string& path) const = 0;
  virtual bool has_attribute(const std::string& path, const char* name) const = 0;
  virtual bool permits(const std::string& path, int access_mode) const = 0;  // R_OK and the like
  virtual bool is_on_writable_mount(const std::string& path) const = 0;
  virtual MountTable mount_table() const = 0;

  // The process that plans. An empty variable counts as missing: "${EMPTY}/" must not come to mean "/".
  virtual std::optional<std::string> variable(const std::string& name) const = 0;
  virtual std::string working_directory() const = 0;
  virtual pid_t own_pid() const = 0;
  virtual Account own_account() const = 0;
  virtual bool is_inherited(int fd) const = 0;
  virtual std::optional<std::string> terminal_name(int fd) const = 0;
  virtual bool is_under_serving() const = 0;
  virtual uint64_t hard_limit(int resource) const = 0;
  virtual uint64_t random_number() const = 0;

  virtual std::string host_name() const = 0;
  virtual Account find_user(const std::string& name_or_number) const = 0;
  virtual gid_t find_group(const std::string& name_or_number) const = 0;
  // What the name service says of an id, as a line of /etc/passwd or /etc/group. Empty if it has none.
  virtual std::string ask_name_service(const std::string& database, uint32_t id) const = 0;

  // See program.hpp, libraries.hpp and injector.hpp.
  virtual Program find_program(std::vector<std::string> command, const Lookup& lookup) const = 0;
  virtual Execution execution_of(const std::string& file) const = 0;
  virtual LoaderFiles find_loader_files(const Program& program, const Environment& environment, const Lookup& lookup,
                                        bool with_system) const = 0;
  virtual bool has_file_capabilities(const std::string& path) const = 0;
  virtual bool can_name_descriptors() const = 0;
  virtual bool can_write_out_injector() const = 0;
  virtual std::optional<std::string> find_installed_injector(std::string_view name) const = 0;
  virtual std::optional<std::string> find_installed_stage_two() const = 0;

  // $HOME and $TMPDIR, if they are absolute paths.
  std::optional<std::string> home_directory() const { return absolute_variable("HOME"); }
  std::optional<std::string> temporary_directory() const { return absolute_variable("TMPDIR"); }

  // /tmp, /var/tmp and $TMPDIR.
  std::vector<std::string> temporary_directories() const;

  // sbx's own directory under an XDG base, such as $XDG_CONFIG_HOME or else ~/.config.
  std::optional<std::string> config_directory() const { return xdg_directory("XDG_CONFIG_HOME", ".config"); }
  std::optional<std::string> state_directory() const { return xdg_directory("XDG_STATE_HOME", ".local/state"); }
  std::optional<std::string> data_directory() const { return xdg_directory("XDG_DATA_HOME", ".local/share"); }

 private:
  std::optional<std::string> absolute_variable(const std::string& name) const;
  std::optional<std::string> xdg_directory(const std::string& name, std::string_view under_home) const;
};

}  // namespace sbx
