// All that the command line prints goes through here, so that no user's text reaches a terminal unescaped.
#pragma once

#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>

namespace sbx::cli {

enum class Colour : char { red = '1', green = '2', yellow = '3' };

// Plain unless `fd` is a terminal and NO_COLOR is unset.
std::string coloured(std::string_view text, Colour colour, int fd);

// Escapes the line, and ends it.
void print_line(std::string_view line);

// For text that is safe already.
void print_raw(std::string_view text);

void print_error(std::string_view message);
void print_warning(std::string_view message);
void print_note(std::string_view message);

// In the largest unit of which there are at least two.
std::string size_text(uint64_t bytes);
std::string age_text(time_t time);
uint64_t seconds_since(time_t time);

// Asks only on a terminal. Elsewhere the command line has been the answer.
bool confirmed(const std::string& question);

}  // namespace sbx::cli
