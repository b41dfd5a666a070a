// One word for another program's parser. None of the results can drive a terminal.
#pragma once

#include <string>
#include <string_view>

namespace sbx {

// Control characters take $'...', which bash, zsh, busybox and POSIX.1-2024 know.
std::string shell_word(std::string_view text);

// For a command line in a unit file.
std::string systemd_word(std::string_view text);

// For a value in `environment=`. It has no escapes, so this throws for what it cannot hold.
std::string supervisord_word(std::string_view text);

}  // namespace sbx
