#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernel/fd.hpp"
#include "util/directory_entry.hpp"

#ifndef STATX_ATTR_MOUNT_ROOT  // musl lacks it
#define STATX_ATTR_MOUNT_ROOT 0x2000
#endif

namespace sbx {

// What the functions here return when they find nothing; it sets errno. An error that may pass says nothing about the
// file, so it throws: a file that is taken for absent would be neither hidden nor guarded.
std::nullopt_t absent_because(int error, const char* path);

// Reads to the end, or until more than `limit` bytes have come. `name` is for the error.
std::string read_up_to(int fd, size_t limit, const std::string& name);

// For small files that may well be absent, such as those in /proc. Empty unless it is a readable regular file.
std::optional<std::string> read_small_file(const std::string& path);

// Both leave errno set when they return nothing.
std::optional<struct stat> status_of(const std::string& path);
std::optional<struct stat> link_status_of(const std::string& path);

std::string read_link(const std::string& path);

// Empty, with errno set, if it cannot be read.
std::string link_target_at(int directory, const std::string& path);

// Sorted, without "." and "..". They return nothing, with errno set, if it cannot be listed.
std::optional<std::vector<DirectoryEntry>> list_entries_at(int directory, const char* path);
inline auto list_entries(const std::string& path) { return list_entries_at(AT_FDCWD, path.c_str()); }
std::optional<std::vector<std::string>> list_directory(const std::string& path);

// Like mkdir -p. Returns the directories that it made.
std::vector<std::string> make_directories(const std::string& path, mode_t mode);

// Unless it exists. It gets the original's mode and, if root makes it, its owner.
void make_directory_like(const std::string& path, const struct stat& original);

// Whatever happens meanwhile, the file is afterwards the old one or the new one, whole.
void replace_file(const std::string& path, std::string_view content, mode_t mode = 0600);

// It must not exist yet. Nothing waits for the disk.
void write_new_file(const std::string& path, std::string_view content);

// Holds a number until exec. Nothing can be read from it or written to it, and /dev/fd/N leads to no file.
Fd make_placeholder();

// The reading end comes first.
std::pair<Fd, Fd> make_pipe();
std::pair<Fd, Fd> make_socket_pair(int type);

// `wanted` is POLLIN or POLLOUT. An error or a hang-up counts too.
bool is_ready(int fd, short wanted, int milliseconds = 0);

bool is_mount_root(int fd);

std::string path_of_descriptor(int fd);

// Nothing if it has been removed, or lies outside the root.
std::optional<std::string> known_working_directory();
std::string working_directory();

// Relative paths start at the working directory.
std::string absolute(std::string_view path);

}  // namespace sbx
