// An apply gives an overlay's file a second name in the project instead of copying it, which takes neither time nor
// space. Until the overlay has lost its own name for it, a sandbox there would write to the user's file.
#pragma once

#include "changes/store.hpp"

namespace sbx::changes {

// Around that time. The caller holds the slot's lock. The first returns false if an interrupted apply has begun it, and
// then it lasts until the files are recalled.
bool begin_lending(const Slot& slot);
void end_lending(const Slot& slot);

// If an apply was interrupted, gives the overlay copies of its own again. No sandbox may run on it before that.
void recall_lent_files(const Slot& slot);

}  // namespace sbx::changes
