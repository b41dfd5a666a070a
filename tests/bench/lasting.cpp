// Boxes, and the review of changes.
#include "bench/benchmarks.hpp"

namespace sbx::bench {

void lasting(const testing::Scratch& top) {
  top.write("home/.config/sbx/agents.conf", "true=/bin/true\n");
  command("sbx box create one --profile claude --agent true")();
  command("sbx box add")();
  race("Launching /bin/true", 200,
       {{"--profile claude --empty-home", command("sbx --profile claude --empty-home /bin/true")},
        {"box launch", command("sbx box launch")}});

  std::vector<Contestant> contestants;
  for (const int files : {100, 100'000}) {
    const std::string project = top.directory(text_of("project{}", files));
    for (int file = 0; file < files; ++file) top.write(text_of("{}/{}/{}", project, file % 100, file), "");
    const std::string prefix = text_of("env -C {} sbx ", project);
    command(prefix + "--cow . truncate -s 1 0/0 1/1 2/2 3/3 4/4 5/5 6/6 7/7 8/8 9/9")();
    contestants.push_back({text_of("among {} files", files), command(prefix + "changes list")});
  }
  race("Listing 10 changes", 100, contestants);
}

}  // namespace sbx::bench
