// A repository's settings, as a sandbox may leave them.
#include "fuzz/target.hpp"
#include "run/git_settings.hpp"
#include "util/strings.hpp"

namespace sbx::fuzz {

void feed(std::string_view input) {
  if (!parse_git_config(input)) return;
  const std::string before = "[core]\nbare = false\n[remote \"origin\"]\nurl = a:r\n";
  const auto carried = parse_git_config(run::carry_settings(before, std::string(input), before).text);
  expect(carried.has_value(), "the host's settings stay valid");
  for (const std::string& key : run::changed_keys(parse_git_config(before).value(), *carried)) {
    const auto is_it = [&](std::string_view pattern) { return matches(pattern, key); };
    const bool is_address = is_it("remote.*.url") || is_it("submodule.*.url");
    expect(is_address ? key != "remote.origin.url" && run::is_servers_address(values_of(*carried, key).at(0))
                      : is_it("branch.*.remote") || is_it("branch.*.merge") || is_it("branch.*.rebase") ||
                            is_it("remote.*.fetch") || is_it("submodule.*.active"),
           "only tracking and new servers are carried");
  }
}

}  // namespace sbx::fuzz
