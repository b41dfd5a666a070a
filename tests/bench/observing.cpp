// What --explain, --audit, --log and learn cost.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <list>

#include "bench/benchmarks.hpp"
#include "support/listener.hpp"
#include "support/process.hpp"
#include "util/environment.hpp"
#include "util/strings.hpp"

namespace sbx::bench {
namespace {

testing::Invocation invocation_of(const std::string& line, const testing::Scratch& top) {
  const auto words = split(line, " ");
  return {{words.begin(), words.end()}, Environment::of_this_process().entries(), top.at("work")};
}

double requests_per_second(uint16_t port, std::string_view page, const testing::Scratch& top) {
  constexpr std::string_view kLabel = "Requests/sec:";
  const std::string load = text_of("wrk -t1 -c16 -d1s http://127.0.0.1:{}/{}", port, page);
  const std::string report = testing::Process(invocation_of(load, top)).finish().out;
  if (report.find("Non-2xx") != std::string::npos || report.find(kLabel) == std::string::npos)
    throw std::runtime_error("nginx did not serve: " + report);
  return std::stod(report.substr(report.find(kLabel) + kLabel.size()));
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Each way is a name, and what goes before the command. The ratios are to the first.
void race_nginx(const std::vector<std::pair<std::string, std::string>>& ways, size_t rounds,
                const testing::Scratch& top) {
  if (!is_installed("nginx") || !is_installed("wrk")) return;
  for (const char* page : {"once", "kept"}) top.write(text_of("work/www/{}", page), std::string(1024, 'x'));
  top.directory("work/data");
  std::string scratch;
  for (const char* kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"})
    scratch += text_of("{}_temp_path data;", kind);
  std::list<testing::Process> servers;
  std::vector<uint16_t> ports;
  for (const auto& [name, prefix] : ways) {
    const uint16_t port = ports.emplace_back(testing::TcpListener().port);
    top.write(text_of("work/{}.conf", port),
              text_of("daemon off; pid data/{0}; events {{}} http {{ access_log off; {1} server {{ "
                      "listen 127.0.0.1:{0}; root www; location /once {{ keepalive_timeout 0; }} }} }}",
                      port, scratch));
    servers.emplace_back(
        invocation_of(text_of("{}nginx -e stderr -p {} -c {}.conf", prefix, top.at("work"), port), top));
    testing::await_listener(port);
  }
  for (const auto& [page, load] : {std::pair{"once", "a connection for each request"}, {"kept", "kept alive"}}) {
    // The machine's speed drifts, so each rate is compared with the first of its round.
    std::vector<std::vector<double>> rates(ports.size());
    std::vector<std::vector<double>> ratios(ports.size());
    for (size_t round = 0; round < rounds; ++round) {
      for (size_t way = 0; way < ports.size(); ++way) {
        rates[way].push_back(requests_per_second(ports[way], page, top));
        ratios[way].push_back(rates[way].back() / rates[0].back());
      }
    }
    std::string table =
        text_of("nginx serves 1 KiB to 16 clients, {} (median of {}; higher is better)\n", load, rounds);
    for (size_t way = 0; way < ports.size(); ++way)
      table +=
          text_of("  {:<44} {:>9.0f} /s {:>6.2f}\n", ways[way].first, median_of(rates[way]), median_of(ratios[way]));
    std::puts(table.c_str());
  }
}

}  // namespace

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

void auditing(const testing::Scratch& top) {
  const std::string policy = "sbx --profile service -v . -v rwc:data ";
  race_nginx({{"bare", ""},
              {"under its policy", policy},
              {"with --log", policy + "--log ../log "},
              {"with --audit --log", policy + "--audit --log ../log "}},
             15, top);
}

void serving_nginx(const testing::Scratch& top) {
  top.write("work/serving.json", R"({"serving": {"promises": "stdio rpath inet recvfd", "paths": {"www": "r"}}})");
  const std::string policy = "sbx --profile service -v . -v rwc:data ";
  race_nginx(
      {{"under its policy", policy}, {"the same again", policy}, {"with serving", policy + "--policy serving.json "}},
      31, top);
}

void learning(const testing::Scratch& top) {
  std::vector<Contestant> contestants;
  for (const int count : {2'000, 20'000}) {
    for (int number = 0; number < count; ++number) top.write(text_of("work/{}/{}/{}", count, number / 10, number), "x");
    contestants.push_back({text_of("{} files, ten in a directory", count),
                           command(text_of("sbx learn -o p.json grep -rl x {}", count)),
                           [&top] { std::filesystem::remove(top.at("work/p.json")); }});
  }
  race("Learning a policy for grep -r", 9, contestants);
}

}  // namespace sbx::bench
