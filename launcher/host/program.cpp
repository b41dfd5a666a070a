#include "host/program.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.hpp"
#include "kernel/fd.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

constexpr size_t kHeadLength = 256;  // as much of a script as the kernel reads
constexpr size_t kMaxScripts = 8;
constexpr std::string_view kDefaultSearchPath = "/bin:/usr/bin";

class Finder {
 public:
  explicit Finder(const Lookup& lookup) : lookup_(lookup) {}

  Program find(std::vector<std::string> command) {
    std::string path = search(command.front());
    program_.exec_path = path;
    program_.arguments = command;
    while (const auto shebang = inspect(path)) {
      command.front() = path;
      if (const auto words = command_for_env(*shebang); !words.empty()) {
        command.insert(command.begin(), words.begin(), words.end());
        path = program_.exec_path = search(command.front());
        program_.arguments = command;
      } else {
        if (shebang->argument) command.insert(command.begin(), *shebang->argument);
        command.insert(command.begin(), path = shebang->interpreter);
        require_executable(path);
      }
    }
    return std::move(program_);
  }

 private:
  // 0, or why execve would refuse the file.
  int obstacle(const std::string& path) const {
    const std::string file = lookup_.on_disk(lookup_.locate(path));
    const auto status = status_of(file);
    if (!status) return errno;
    if (!S_ISREG(status->st_mode)) return S_ISDIR(status->st_mode) ? EISDIR : EACCES;
    return access(file.c_str(), X_OK) == 0 ? 0 : errno;
  }

  [[noreturn]] void give_up(const std::string& name, std::string_view reason, int exit_status) const {
    if (program_.scripts.empty()) throw Error(text_of("{}: {}", name, reason), Error::Cause::mistake, exit_status);
    throw Error(text_of("{}: its interpreter {}: {}", program_.scripts.back(), name, reason), Error::Cause::mistake,
                exit_status);
  }

  void require_executable(const std::string& path) const {
    const int error = obstacle(path);
    if (error == 0) return;
    if (error == ENOENT && path.ends_with('\r'))
      give_up(path, "not found; the script has CRLF line ends", kExitNotFound);
    give_up(path, error_text(error), error == ENOENT ? kExitNotFound : kExitNotExecutable);
  }

  std::string search(const std::string& name) const {
    if (name.find('/') != std::string::npos) {
      require_executable(name);
      return name;
    }
    std::optional<std::string> unusable;
    for (const auto directory : split(lookup_.search_path ? *lookup_.search_path : kDefaultSearchPath, ":", true)) {
      std::string candidate = std::string(directory.empty() ? "." : directory).append(1, '/').append(name);
      const int error = obstacle(candidate);
      if (error == 0) return candidate;
      if (error == EACCES && !unusable && status_of(lookup_.locate(candidate))) unusable = candidate;
    }
    if (unusable) require_executable(*unusable);
    give_up(name, name.ends_with('\r') ? "not found; the script has CRLF line ends" : "command not found",
            kExitNotFound);
  }

  // Records the file as a script, and returns its #! line, or as the binary.
  std::optional<Shebang> inspect(const std::string& path) {
    const std::string file = lookup_.locate(path);
    const Fd fd = open_path(lookup_.on_disk(file).c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (fd.error() == EACCES) {
      program_.binary = file;
      return std::nullopt;
    }
    require(check(fd.get(), "read", path.c_str()));
    char buffer[kHeadLength];
    std::string_view head(buffer,
                          static_cast<size_t>(require(read(fd.get(), buffer, sizeof buffer), "read", path.c_str())));
    if (head.starts_with(kElfMagic)) {
      inspect_binary(path, fd.get());
      program_.binary = file;
      return std::nullopt;
    }
    auto shebang = take_prefix(head, "#!") ? parse_shebang(head) : std::nullopt;
    if (!shebang) give_up(path, "neither an ELF program nor a script with a #! line", kExitNotExecutable);
    if (program_.scripts.size() == kMaxScripts) give_up(path, "too many levels of #! scripts", kExitNotExecutable);
    program_.scripts.push_back(file);
    return shebang;
  }

  void inspect_binary(const std::string& path, int fd) {
    struct stat status {};
    require(fstat(fd, &status), "read", path.c_str());
    try {
      program_.elf = read_elf(fd, static_cast<uint64_t>(status.st_size));
    } catch (const Error& error) {
      fail("cannot run {}: {}", path, error.what());
    }
    if (program_.is_dynamic()) program_.elf->interpreter = lookup_.locate(program_.elf->interpreter);
  }

  // What `env` would run, if that takes no more than splitting at spaces. Stepping over env spares the exec promise.
  static std::vector<std::string> command_for_env(const Shebang& shebang) {
    if ((shebang.interpreter != "/usr/bin/env" && shebang.interpreter != "/bin/env") || !shebang.argument) return {};
    std::string_view text = *shebang.argument;
    const bool splits = take_prefix(text, "-S");
    if (text.find_first_of(splits ? "\"'\\$#" : " \t") != std::string_view::npos) return {};
    const auto words = split(text, " \t");
    if (words.empty() || words[0].starts_with('-') || words[0].find('=') != std::string_view::npos) return {};
    return {words.begin(), words.end()};
  }

  const Lookup& lookup_;
  Program program_;
};

}  // namespace

std::string Lookup::locate(std::string_view path) const {
  return directory ? join_path(*directory, path) : absolute(path);
}

Program find_program(std::vector<std::string> command, const Lookup& lookup) {
  return Finder(lookup).find(std::move(command));
}

bool has_file_capabilities(const std::string& path) {
  const ssize_t size = getxattr(path.c_str(), "security.capability", nullptr, 0);
  if (size < 0) absent_because(errno, path.c_str());
  return size > 0;
}

Execution execution_of(const std::string& file) {
  const auto status = status_of(file);
  if (!status || !S_ISREG(status->st_mode)) return {};
  const Fd fd = open_path(file.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY);
  char buffer[kHeadLength];
  std::string_view head(buffer, static_cast<size_t>(std::max<ssize_t>(read(fd.get(), buffer, sizeof buffer), 0)));
  if (const auto shebang = take_prefix(head, "#!") ? parse_shebang(head) : std::nullopt) return {shebang->interpreter};
  try {
    return {
        {},
        head.starts_with(kElfMagic) && !read_elf(fd.get(), static_cast<uint64_t>(status->st_size)).interpreter.empty()};
  } catch (const Error&) {  // the kernel will not run it either
    return {};
  }
}

std::optional<Shebang> parse_shebang(std::string_view head) {
  constexpr std::string_view kBlank = " \t";
  constexpr size_t kLongestLine = kHeadLength - 3;
  std::string_view line = head.substr(0, std::min(head.find_first_of(std::string_view("\n\0", 2)), kLongestLine));
  const bool cut_short = line.size() == kLongestLine && head.size() > kLongestLine && head[kLongestLine] != '\n';
  line.remove_prefix(std::min(line.find_first_not_of(kBlank), line.size()));
  if (line.empty() || (cut_short && line.find_first_of(kBlank) == std::string_view::npos)) return std::nullopt;

  Shebang shebang{std::string(take_field(line, kBlank)), {}};
  if (const size_t start = line.find_first_not_of(kBlank); start != std::string_view::npos) {
    shebang.argument = line.substr(start, line.find_last_not_of(kBlank) + 1 - start);
  }
  return shebang;
}

}  // namespace sbx
