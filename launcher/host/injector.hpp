#pragma once

#include <optional>
#include <string>

namespace sbx {

// As the loader was given it. Nothing unless this code is in libsbx.so.
std::optional<std::string> directory_of_shared_library();

// Whether the loader can be pointed at a descriptor, which takes /proc.
bool can_name_descriptors();

// The file size limit holds for memory files too.
bool can_write_out_injector();

// The injector of this name that was installed or built with this launcher, if it is there, is the very one that the
// launcher carries, and can be loaded.
std::optional<std::string> find_installed_injector(std::string_view name);

// Where the build that holds stage 2 alone is installed, if only root can replace it and no security module can keep
// it from a program's loader. The path holds no link. What the file holds is not looked at.
std::optional<std::string> find_installed_stage_two();

// One of the programs that sbx installs for its own use.
std::optional<std::string> find_own_program(std::string_view name);

}  // namespace sbx
