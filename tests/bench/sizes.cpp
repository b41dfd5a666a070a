// How the cost grows with the policy.
#include "bench/benchmarks.hpp"
#include "support/extreme_policies.hpp"

namespace sbx::bench {

void rules(const testing::Scratch& top) {
  for (int file = 0; file < 20'000; ++file) top.write(text_of("work/in/{}", file), "");
  const auto policy = testing::repeating(R"({"promises": "stdio rpath", "paths": {)", R"("in/{}": "r")", "}}");
  std::vector<Contestant> contestants;
  for (const size_t count : {size_t{2'000}, size_t{20'000}}) {
    const std::string file = top.write(text_of("work/{}.json", count), policy(count));
    contestants.push_back({text_of("{} rules", count), command(text_of("sbx --policy {} /bin/true", file))});
  }
  race("Launching /bin/true with a rule for each of many files", 15, contestants);
}

void limits(const testing::Scratch& top) {
  std::vector<Contestant> contestants;
  for (const testing::ExtremePolicy& extreme : testing::extreme_policies()) {
    const std::string file = top.write(text_of("work/{}.json", extreme.name), extreme.text(extreme.limit + 1));
    contestants.push_back({extreme.name, command(text_of("sbx --policy {} /bin/true", file), 125)});
  }
  race("Refusing a policy that is just past a limit", 5, contestants);
}

}  // namespace sbx::bench
