// The only code that changes the user's files.
#pragma once

#include "changes/saving.hpp"

namespace sbx::changes {

// Each file is saved, and then replaced whole, and only if it is still the one that was compared. Those that are not
// stay, and are returned. After an interruption, what is done no longer differs, and the rest still does.
//
// Without `saving`, the batch may only add.
std::vector<Conflict> replace_files(const Batch& batch, Saving* saving);

}  // namespace sbx::changes
