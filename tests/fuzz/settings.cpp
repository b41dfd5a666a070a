// The files that `filter` reads, and a sandbox's own versions of them.
#include "changes/merge_settings.hpp"
#include "fuzz/target.hpp"
#include "plan/filtering.hpp"

namespace sbx::fuzz {

void feed(std::string_view input) {
  const auto never = [](std::string_view /*name*/) { return false; };
  for (const FileFormat format : {FileFormat::ini, FileFormat::json, FileFormat::toml, FileFormat::yaml}) {
    try {
      const std::string shown = filter_text({format, {"token"}, {"projects"}}, input, {never, never}).text;
      changes::merge_settings(format, shown.substr(0, shown.size() / 2), shown, std::string(input));
      expect(filter_text({format, {"token"}, {}}, shown, {never, never}).dropped.empty(), "no secret is left to drop");
    } catch (const Error&) {  // it may be of another format
    }
  }
}

}  // namespace sbx::fuzz
