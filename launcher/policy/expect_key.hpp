// The key `expect`.
#pragma once

#include "policy/reader.hpp"

namespace sbx {

void read_expect(Reader& reader, const json::Value& value, Policy& policy);
json::Value write_expect(const Policy& policy);

}  // namespace sbx
