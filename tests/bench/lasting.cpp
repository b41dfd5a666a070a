// Boxes, the review of changes, and snapshots.
#include <cstdio>

#include "bench/benchmarks.hpp"
#include "util/files.hpp"

namespace sbx::bench {
namespace {

void fill(const testing::Scratch& top, const std::string& directory, int files, const std::string& content) {
  for (int file = 0; file < files; ++file) top.write(text_of("{}/{}/{}", directory, file / 100, file), content);
}

uint64_t disk_use(const std::string& path) {
  const struct stat file = link_status_of(path).value();
  auto bytes = static_cast<uint64_t>(file.st_blocks) * 512;
  for (const std::string& name : S_ISDIR(file.st_mode) ? list_directory(path).value() : std::vector<std::string>())
    bytes += disk_use(path + '/' + name);
  return bytes;
}

}  // namespace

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

void snapshots(const testing::Scratch& top) {
  fill(top, "work", 20'000, "text\n");
  top.write("work/.gitignore", "build/\n");
  top.write("work/build/output", "");
  for (const char* step : {"git init -q", "git add .", "git -c user.name=a -c user.email=a@b -c gc.auto=0 commit -qm a",
                           "sleep 1.1", "git status", "sbx snapshot"})
    command(step)();
  race("20,000 unchanged files", 30,
       {{"git status", command("git status")}, {"--snapshot /bin/true", command("sbx --snapshot /bin/true")}});
  const uint64_t before = disk_use(top.at("home"));
  int edits = 0;
  const auto after_an_edit = [&](const std::string& line) {
    return [&, run = command(line)] {
      top.write("work/0/0", std::to_string(++edits));
      run();
    };
  };
  race("One of them changed", 30,
       {{"git status", after_an_edit("git status")},
        {"--snapshot /bin/true", after_an_edit("sbx --snapshot /bin/true")}});
  std::printf("The store after one snapshot: %llu KiB; with ten: %llu KiB more\n",
              static_cast<unsigned long long>(before >> 10),
              static_cast<unsigned long long>((disk_use(top.at("home")) - before) >> 10));
}

void applying(const testing::Scratch& top) {
  for (const int files : {1000, 10'000}) {
    const std::string source = text_of("source{}", files);
    fill(top, source, files, std::string(4000, 'a'));
    const std::string copy = text_of("cp -a {} new", top.at(source));
    const auto prepared = [](const std::vector<std::string>& lines) {
      return [lines] {
        command("rm -rf new ../home/.local")();
        for (const std::string& line : lines) command(line)();
        command("sync")();
      };
    };
    const auto copy_and_sync = [cp = command(copy), sync = command("sync -f .")] {
      cp();
      sync();
    };
    race(text_of("Applying {} files of 4 kB", files), 7,
         {{"cp -a, then sync -f", copy_and_sync, prepared({})},
          {"changes apply, new files", command("sbx changes apply"), prepared({"sbx --cow . " + copy})},
          {"changes apply, changed files", command("sbx changes apply"),
           prepared({copy, "sleep 0.02", "sbx --cow . find new -type f -exec truncate -s 3999 {} +"})}});
  }
  for (const char* size : {"1M", "1G"}) {
    command(text_of("sbx --cow . dd if=/dev/zero of=large bs=1M count={} iflag=count_bytes", size))();
    std::printf("Peak memory for a file of %s: apply %ld KiB", size, peak_memory_of("sbx changes apply"));
    std::printf(", snapshot %ld KiB\n", peak_memory_of("sbx snapshot"));
  }
}

}  // namespace sbx::bench
