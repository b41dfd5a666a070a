// The bytes of files, in constant memory.
#pragma once

#include <string>

#include "kernel/fd.hpp"

namespace sbx {

// Into an empty file: by reflink where the file system can, and otherwise with the holes kept. `name` is for errors.
void copy_content(int from, int to, const std::string& name);

// `from` may hold the error of opening it. It has to be a regular file.
void copy_to_new_file(const Fd& from, const std::string& path);

// For reading, through no symlink. If its owner has closed it, it is opened up for that moment.
Fd open_despite_mode(int directory, const char* name);

bool has_same_content(int file, int other, const std::string& name);

// Whether the shorter is the start of the longer.
bool starts_alike(int file, int other, const std::string& name);

}  // namespace sbx
