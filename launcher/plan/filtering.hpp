// A file of settings without its secrets, and without what it says of other projects.
#pragma once

#include <functional>

#include "plan/settings_files.hpp"

namespace sbx {

// What a filter has to know of the sandbox.
struct Audience {
  std::function<bool(std::string_view directory)> has_project;
  std::function<bool(std::string_view name)> has_variable;
};

struct FilteredText {
  std::string text;                  // the original, if there was nothing to take out
  std::vector<std::string> dropped;  // the settings that `drop` named
};

// Throws if the text cannot be understood well enough to be sure. The message quotes nothing from it.
FilteredText filter_text(const Filter& filter, std::string_view text, const Audience& audience);

// Case does not matter.
bool names_setting(const KeyPatterns& patterns, const KeyPath& keys);

}  // namespace sbx
