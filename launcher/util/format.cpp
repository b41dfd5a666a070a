#include "util/format.hpp"

#include <fmt/format.h>

namespace sbx {

std::string format_erased(fmt::string_view pattern, fmt::format_args args) { return fmt::vformat(pattern, args); }

}  // namespace sbx
