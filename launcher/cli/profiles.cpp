#include "policy/profiles.hpp"

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "policy/json.hpp"
#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx::cli {
namespace {

// Without merging it, which could fail for want of a variable that the listing has no use for.
std::string summary_of(const Profile& profile) {
  try {
    const auto text = profile.file.empty() ? std::string(profile.text) : read_small_file(profile.file);
    if (!text) fail("{} cannot be read", profile.file);
    const json::Value document = json::parse(*text, profile.file);
    const json::Value* description = document.find("description");
    const std::string summary = description != nullptr ? description->text : "";
    return profile.file.empty() ? summary : text_of("{} ({})", summary, profile.file);
  } catch (const Error& error) {
    return text_of("broken: {}", error.what());
  }
}

}  // namespace

int profiles_command(const Arguments& arguments) {
  reject_operands(arguments);
  for (const Profile& profile : all_profiles()) print_line(text_of("{:<16} {}", profile.name, summary_of(profile)));
  return 0;
}

}  // namespace sbx::cli
