// Which files the dynamic loader will read to start a program.
#pragma once

#include <string>
#include <vector>

#include "host/program.hpp"
#include "util/environment.hpp"

namespace sbx {

inline constexpr const char* kSystemLibraryDirectories[] = {"/usr/lib", "/usr/lib64", "/lib", "/lib64",
                                                            "/usr/local/lib"};

struct LoaderFiles {
  std::vector<std::string> configuration;
  // Each is a shared library for this ABI: naming a file in DT_NEEDED or RUNPATH does not make it readable.
  std::vector<std::string> libraries;
};

// Follows DT_NEEDED from a dynamic program as its loader would. A library that cannot be found is left for the loader
// to report. Those in the system's directories are listed only `with_system`.
LoaderFiles find_loader_files(const Program& program, const Environment& environment, const Lookup& lookup,
                              bool with_system);

}  // namespace sbx
