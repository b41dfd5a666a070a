// What --explain and learn cost on a compile of sbx's own sources.
#include <filesystem>

#include "bench/benchmarks.hpp"

namespace sbx::bench {

void observing(const testing::Scratch& top) {
  std::filesystem::copy(SBX_SOURCE_DIR "/libsbinject", top.at("work"), std::filesystem::copy_options::recursive);
  const std::string compile =
      "g++ -std=c++20 -I. -c confine/wire.cpp confine/layers.cpp landlock/ruleset.cpp seccomp/assembler.cpp";
  std::vector<Contestant> contestants{
      {"bare", command(compile)},
      {"--explain", command("sbx --explain=log --system-ro --rw . --private-tmp " + compile)},
      {"learn", command("sbx learn -o p.json " + compile)}};
  if (is_installed("strace")) {
    contestants.push_back({"strace --seccomp-bpf, files and network",
                           command("strace -f --seccomp-bpf -e %file,%network -o trace " + compile)});
  }
  race("Compiling four of sbx's sources", 7, contestants);
}

}  // namespace sbx::bench
