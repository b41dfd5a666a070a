#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sbx {

// Reads to the end, or until more than `limit` bytes have come. `name` is for the error.
std::string read_up_to(int fd, size_t limit, const std::string& name);

// For small files that may well be absent, such as those in /proc. Empty unless it is a readable regular file.
std::optional<std::string> read_small_file(const std::string& path);

// Both leave errno set when they return nothing.
std::optional<struct stat> status_of(const std::string& path);
std::optional<struct stat> link_status_of(const std::string& path);

std::string read_link(const std::string& path);

// Sorted, without "." and "..". Returns nothing, with errno set, if it cannot be listed.
std::optional<std::vector<std::string>> list_directory(const std::string& path);

// Like mkdir -p. Returns the directories that it made.
std::vector<std::string> make_directories(const std::string& path, mode_t mode);

std::string working_directory();

// Relative paths start at the working directory.
std::string absolute(std::string_view path);

}  // namespace sbx
