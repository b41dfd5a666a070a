#pragma once

#include <optional>
#include <string>

#include "policy/home_rules.hpp"

namespace sbx::changes {

// Both sides' changes to `base`, setting by setting. Where both have changed one, the host's holds. Nothing if the
// texts cannot be matched up.
std::optional<std::string> merge_settings(FileFormat format, const std::string& base, const std::string& hosts,
                                          const std::string& sandboxs);

}  // namespace sbx::changes
