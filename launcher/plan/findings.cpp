#include "plan/findings.hpp"

#include <algorithm>
#include <set>

namespace sbx {

std::optional<Error> Findings::refusal(bool best_effort) const {
  const auto binding =
      std::find_if(unenforced.begin(), unenforced.end(), [](const UnenforcedRule& rule) { return !rule.is_excusable; });
  if (binding != unenforced.end()) return Error(binding->with_remedy(), Error::Cause::unenforceable);
  if (best_effort || unenforced.empty()) return std::nullopt;
  return Error(unenforced.front().with_remedy() + ", or pass --best-effort to run without that",
               Error::Cause::unenforceable);
}

std::vector<std::string> Findings::settle(bool best_effort) const {
  if (const auto error = refusal(best_effort)) throw Error(*error);
  std::vector<std::string> lines = warnings;
  std::set<std::string_view> remedies;  // each is given once, as many rules can have one cause
  for (const UnenforcedRule& dropped : unenforced) {
    const bool is_new = remedies.insert(dropped.missing.remedy).second;
    std::string& line = lines.emplace_back(is_new ? dropped.with_remedy() : dropped.without_remedy());
    if (!dropped.consequence.empty()) line += ". " + dropped.consequence;
  }
  return lines;
}

}  // namespace sbx
