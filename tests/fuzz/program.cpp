// An ELF file, or a script's first line.
#include "host/program.hpp"

#include <sys/mman.h>

#include "base/text.hpp"
#include "fuzz/target.hpp"
#include "kernel/fd.hpp"

namespace sbx::fuzz {

void feed(std::string_view input) {
  constexpr std::string_view kNotInAName(" \t\n\0", 4);
  if (take_prefix(input, "#!")) {
    const auto line = parse_shebang(input);
    return expect(
        !line || (!line->interpreter.empty() && line->interpreter.find_first_of(kNotInAName) == std::string::npos),
        "an interpreter is one word");
  }
  const Fd file(memfd_create("program", 0));
  expect(write_all(file.get(), input) == 0, "the input can be stored");
  const Elf elf = read_elf(file.get(), input.size());
  for (const std::string& name : elf.needed)
    expect(input.find(name + '\0') != std::string_view::npos, "a library's name is a string of the file");
}

}  // namespace sbx::fuzz
