// The library's prepared spawn, beside posix_spawn.
#include <sbx/sbx.hpp>

#include "bench/benchmarks.hpp"

namespace sbx::bench {

void spawns(const testing::Scratch& /*top*/) {
  const auto spawning = [](const Sandbox& sandbox) {
    return [prepared = sandbox.prepare()] {
      if (prepared.run({"/bin/true"}) != 0) throw std::runtime_error("a spawn failed");
    };
  };
  const std::vector<Contestant> contestants{
      {"posix_spawn", command("/bin/true")},
      {"readonly (one stage)", spawning(Sandbox::from_profile("readonly"))},
      {"service (one stage, path rules)", spawning(Sandbox::from_profile("service"))},
      {"strict (two stages)", spawning(Sandbox::from_profile("strict"))},
      {"promises and path rules (two stages)", spawning(Sandbox().allow("stdio rpath").see("/usr").see("."))},
  };
  race("A prepared spawn of /bin/true", 500, contestants);
  const std::vector<char> ballast(size_t{2} << 30, 1);
  asm volatile("" : : "r"(ballast.data()) : "memory");  // keeps the compiler from dropping it
  race("The same from a parent with 2 GiB resident", 500, contestants);
}

}  // namespace sbx::bench
