// What a client speaks, from its first bytes.
#pragma once

#include <cstdint>
#include <string_view>

namespace sbx::http {

enum class Opening : uint8_t { unknown_yet, tls, http, ssh, other };

Opening opening_of(std::string_view bytes);

}  // namespace sbx::http
