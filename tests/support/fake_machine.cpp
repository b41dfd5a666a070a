#include "support/fake_machine.hpp"

#include "host/resolver.hpp"
#include "util/error.hpp"

namespace sbx::testing {
namespace {

constexpr const char* kFakeLoader = "/usr/lib/ld.so";
constexpr const char* kFakeLibrary = "/usr/lib/libc.so.6";

std::nullopt_t nothing_because(int error) {
  errno = error;
  return std::nullopt;
}

}  // namespace

FakeMachine::FakeMachine() : variables{{"HOME", "/home/ann"}} {
  for (const char* path : {"/tmp", "/var/tmp", "/proc", "/dev/shm", "/home/ann/app"}) add_directory(path);
  for (const char* path : {"/usr/bin/tool", "/usr/bin/static", kFakeLoader, kFakeLibrary, "/etc/hosts"}) add_file(path);
  add("/dev/null", {S_IFCHR | 0666});
  add_link("/bin", "usr/bin");
}

void FakeMachine::add(const std::string& path, File file) {
  if (path != "/" && !files_.contains(parent_of(path))) add_directory(std::string(parent_of(path)));
  files_.insert_or_assign(path, std::move(file));
}

std::optional<struct stat> FakeMachine::link_status_of(const std::string& path) const {
  const auto found = find_enclosing(files_, path);
  if (found->first != path) {
    if (S_ISLNK(found->second.mode))
      return link_status_of(join_path(Resolver(*this).resolve(parent_of(path)).path, base_name(path)));
    return nothing_because(S_ISDIR(found->second.mode) ? ENOENT : ENOTDIR);
  }
  struct stat status {};
  status.st_mode = found->second.mode;
  status.st_uid = status.st_gid = kUser;
  return status;
}

std::optional<struct stat> FakeMachine::status_of(const std::string& path) const {
  if (path.starts_with("/proc/self/")) return link_status_of(path);  // a resolver would ask again
  const ResolvedPath found = Resolver(*this).resolve(path);
  return found.exists() ? link_status_of(found.path) : nothing_because(found.error);
}

std::optional<std::vector<DirectoryEntry>> FakeMachine::list_entries(const std::string& path) const {
  const ResolvedPath directory = Resolver(*this).resolve(path);
  if (!directory.is_directory()) return nothing_because(directory.exists() ? ENOTDIR : directory.error);
  std::vector<DirectoryEntry> entries;
  for (const auto& [name, file] : files_) {
    if (name != "/" && parent_of(name) == directory.path)
      entries.push_back({std::string(base_name(name)), file.mode & S_IFMT});
  }
  return entries;
}

std::optional<std::string> FakeMachine::read_small_file(const std::string& path) const {
  const ResolvedPath file = Resolver(*this).resolve(path);
  if (!S_ISREG(file.mode)) return nothing_because(ENOENT);
  return files_.at(file.path).content;
}

bool FakeMachine::has_attribute(const std::string& /*path*/, const char* /*name*/) const {
  errno = ENODATA;
  return false;
}

std::optional<std::string> FakeMachine::variable(const std::string& name) const {
  return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
}

std::optional<std::string> FakeMachine::terminal_name(int fd) const {
  return terminals.contains(fd) ? std::optional(terminals.at(fd)) : std::nullopt;
}

Account FakeMachine::find_user(const std::string& name_or_number) const {
  if (name_or_number != "daemon") fail("there is no user {}", name_or_number);
  return {1, 2};
}

Program FakeMachine::find_program(std::vector<std::string> command, const Lookup& /*lookup*/) const {
  const std::string path = join_path("/usr/bin", command.front());
  if (!status_of(path)) throw Error(path + ": not found", Error::Cause::mistake, kExitNotFound);
  return {path, std::move(command), {}, path, Elf{true, base_name(path) == "static" ? "" : kFakeLoader}};
}

LoaderFiles FakeMachine::find_loader_files(const Program& /*program*/, const Environment& /*environment*/,
                                           const Lookup& /*lookup*/, bool with_system) const {
  return with_system ? LoaderFiles{{}, {kFakeLibrary}} : LoaderFiles{};
}

}  // namespace sbx::testing
