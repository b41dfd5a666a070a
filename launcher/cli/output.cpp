#include "cli/output.hpp"

#include <unistd.h>

#include <algorithm>

#include "host/local.hpp"
#include "kernel/fd.hpp"
#include "util/environment.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

std::string amount(uint64_t value, std::initializer_list<std::pair<uint64_t, std::string_view>> units) {
  const auto* unit =
      std::find_if(units.begin(), units.end() - 1, [&](const auto& row) { return value >= 2 * row.first; });
  return text_of("{} {}", value / unit->first, unit->second);
}

}  // namespace

std::string coloured(std::string_view text, Colour colour, int fd) {
  if (variable("NO_COLOR") || variable("TERM") == "dumb" || isatty(fd) == 0) return std::string(text);
  return text_of("\033[1;3{}m{}\033[0m", static_cast<char>(colour), text);
}

void print_raw(std::string_view text) { require(check(write_all(STDOUT_FILENO, text), "write to standard output")); }

void print_line(std::string_view line) { print_raw(printable(line) + '\n'); }

void print_error(std::string_view message) {
  write_all(STDERR_FILENO, text_of("{} {}\n", coloured("sbx-launch:", Colour::red, STDERR_FILENO), printable(message)));
}

void print_note(std::string_view message) { write_all(STDERR_FILENO, text_of("sbx-launch: {}\n", printable(message))); }

void print_warning(std::string_view message) {
  write_all(STDERR_FILENO,
            text_of("sbx-launch: {} {}\n", coloured("warning:", Colour::yellow, STDERR_FILENO), printable(message)));
}

std::string size_text(uint64_t bytes) { return amount(bytes, {{1 << 30, "GiB"}, {1 << 20, "MiB"}, {1 << 10, "KiB"}}); }

std::string age_text(time_t time) {
  return amount(seconds_since(time), {{86400, "days"}, {3600, "h"}, {60, "min"}, {1, "s"}});
}

uint64_t seconds_since(time_t time) { return static_cast<uint64_t>(std::max<time_t>(::time(nullptr) - time, 0)); }

bool confirmed(const std::string& question) {
  if (isatty(STDIN_FILENO) == 0) return true;
  write_all(STDERR_FILENO, text_of("sbx-launch: {} [y/N] ", printable(question)));
  char answer[64] = {};
  return read(STDIN_FILENO, answer, sizeof answer - 1) > 0 &&
         (lower_case(trim(answer)) == "y" || lower_case(trim(answer)) == "yes");
}

}  // namespace sbx::cli
