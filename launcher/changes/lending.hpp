// An apply gives an overlay's file a second name in the project instead of copying it, which takes neither time nor
// space. Until the overlay has lost its own name for it, a sandbox there would write to the user's file.
#pragma once

#include <sys/stat.h>

#include "changes/store.hpp"

namespace sbx::changes {

// Around that time. The caller holds the slot's lock. The first returns false if an interrupted apply has begun it, and
// then it lasts until the files are recalled.
bool begin_lending(const Slot& slot);
void end_lending(const Slot& slot);

// Whether a file would bring nothing along that a copy drops, and miss nothing that a copy inherits in that directory.
bool is_as_good_as_a_copy(int file, const struct stat& status, int directory);

// Once the file is in its place.
void remove_overlays_mark(int file, const std::string& path);

// If an apply was interrupted, gives the overlay copies of its own again. No sandbox may run on it before that.
void recall_lent_files(const Slot& slot);

}  // namespace sbx::changes
