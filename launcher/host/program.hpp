// Finds what a command will really run, as execvp and the kernel would.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/elf.hpp"

namespace sbx {

struct Program {
  // What to pass to execve. It is the command itself, unless a `#!/usr/bin/env` had to be stepped over.
  std::string exec_path;
  std::vector<std::string> arguments;

  std::vector<std::string> scripts;  // from the command to the last before the binary; absolute
  std::string binary;                // absolute
  std::optional<Elf> elf;            // absent if the binary may be executed but not read

  bool is_dynamic() const { return elf && !elf->interpreter.empty(); }
};

struct Lookup {
  std::optional<std::string> search_path;  // $PATH
  std::optional<std::string> directory;    // where the program will start, if not here
  std::function<std::string(const std::string&)> through_overlays;

  std::string locate(std::string_view path) const;  // makes it absolute
  std::string on_disk(const std::string& path) const { return through_overlays ? through_overlays(path) : path; }
};

// Errors carry the exit status that a shell would give: 127 if it is not found, 126 if it cannot be executed.
Program find_program(std::vector<std::string> command, const Lookup& lookup);

bool has_file_capabilities(const std::string& path);

// What executing a file takes besides the file. One that cannot be read takes nothing.
struct Execution {
  std::optional<std::string> interpreter;  // of a script
  bool is_dynamic = false;
};
Execution execution_of(const std::string& file);

struct Shebang {
  std::string interpreter;
  std::optional<std::string> argument;
};

// `head` is the start of a file, after the "#!". Nothing if the kernel would not accept it.
std::optional<Shebang> parse_shebang(std::string_view head);

}  // namespace sbx
