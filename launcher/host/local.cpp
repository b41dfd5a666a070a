#include "host/local.hpp"
#include "confine/serving.hpp"

#include <sys/random.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdlib>

#include "host/injector.hpp"
#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx {
namespace {

class LocalMachine final : public Machine {
 public:
  using Path = const std::string&;

  std::optional<struct stat> status_of(Path path) const override { return sbx::status_of(path); }
  std::optional<struct stat> link_status_of(Path path) const override { return sbx::link_status_of(path); }
  std::string read_link(Path path) const override { return sbx::read_link(path); }
  std::optional<std::vector<DirectoryEntry>> list_entries(Path path) const override { return sbx::list_entries(path); }
  std::optional<std::string> read_small_file(Path path) const override { return sbx::read_small_file(path); }
  bool permits(Path path, int access_mode) const override { return access(path.c_str(), access_mode) == 0; }
  MountTable mount_table() const override { return read_mount_table(); }

  bool is_on_writable_mount(Path path) const override {
    struct statvfs mount {};
    return statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) == 0;
  }

  bool has_attribute(Path path, const char* name) const override {
    if (lgetxattr(path.c_str(), name, nullptr, 0) >= 0) return true;
    absent_because(errno, path.c_str());
    return false;
  }

  std::optional<std::string> variable(const std::string& name) const override {
    const char* const value = std::getenv(name.c_str());
    if (value == nullptr || *value == '\0') return std::nullopt;
    return value;
  }

  std::string working_directory() const override { return sbx::working_directory(); }
  pid_t own_pid() const override { return getpid(); }
  Account own_account() const override { return {geteuid(), getegid()}; }

  // sbx's own are close-on-exec, which an inherited one cannot be.
  bool is_inherited(int fd) const override { return fcntl(fd, F_GETFD) == 0; }

  std::optional<std::string> terminal_name(int fd) const override {
    char name[64];
    if (ttyname_r(fd, name, sizeof name) != 0) return std::nullopt;
    return name;
  }

  bool is_under_serving() const override { return serving::is_in_force(); }
  uint64_t hard_limit(int resource) const override {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 ? limit.rlim_max : RLIM_INFINITY;
  }
  uint64_t random_number() const override {
    uint64_t number = 0;
    require(getrandom(&number, sizeof number, 0), "get random bytes");
    return number;
  }

  std::string host_name() const override {
    char name[256] = {};
    gethostname(name, sizeof name - 1);
    return name;
  }

  Account find_user(const std::string& name) const override { return sbx::find_user(name); }
  gid_t find_group(const std::string& name) const override { return sbx::find_group(name); }

  std::string ask_name_service(const std::string& database, uint32_t id) const override {
    return sbx::ask_name_service(database, id);
  }

  Program find_program(std::vector<std::string> command, const Lookup& lookup) const override {
    return sbx::find_program(std::move(command), lookup);
  }

  Execution execution_of(Path file) const override { return sbx::execution_of(file); }

  LoaderFiles find_loader_files(const Program& program, const Environment& environment, const Lookup& lookup,
                                bool with_system) const override {
    return sbx::find_loader_files(program, environment, lookup, with_system);
  }

  bool has_file_capabilities(Path path) const override { return sbx::has_file_capabilities(path); }
  bool can_name_descriptors() const override { return sbx::can_name_descriptors(); }
  bool can_write_out_injector() const override { return sbx::can_write_out_injector(); }
  std::optional<std::string> find_installed_injector(std::string_view name) const override {
    return sbx::find_installed_injector(name);
  }
  std::optional<std::string> find_installed_stage_two() const override { return sbx::find_installed_stage_two(); }
};

}  // namespace

// Never destroyed, because a caller's threads may still be spawning while it exits.
const Machine& this_machine() {
  static const Machine* const kMachine = new LocalMachine;
  return *kMachine;
}

}  // namespace sbx
