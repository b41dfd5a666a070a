// Real programs in a sandbox, against the same programs outside one.
#include <filesystem>
#include <list>

#include "bench/benchmarks.hpp"

#include "support/listener.hpp"
#include "support/process.hpp"
#include "util/environment.hpp"
#include "util/strings.hpp"

namespace sbx::bench {
namespace {

struct Wrapper {
  std::string name;
  std::string prefix;
};

// The other two get a read-only root, a writable working directory, and their own tmp, dev and pids.
std::vector<Wrapper> wrappers(const testing::Scratch& top, const std::string& options) {
  std::vector<Wrapper> all{{"bare", ""}, {"sbx " + options, text_of("sbx {} ", options)}};
  const std::string work = top.at("work");
  if (is_installed("bwrap")) {
    all.push_back({"bubblewrap", text_of("bwrap --unshare-pid --ro-bind / / --proc /proc --dev /dev --tmpfs /tmp "
                                         "--bind {0} {0} ",
                                         work)});
  }
  if (is_installed("firejail")) {
    all.push_back({"firejail", text_of("{} --read-write={} ", kFirejail, work)});
  }
  return all;
}

}  // namespace

void build(const testing::Scratch& top) {
  namespace fs = std::filesystem;
  for (const auto& entry : fs::directory_iterator(SBX_SOURCE_DIR)) {
    const std::string name = entry.path().filename();
    if (name != "build" && name != ".git") fs::copy(entry, top.at("work/" + name), fs::copy_options::recursive);
  }
  command("env CC=cc CXX=c++ meson setup out --wrap-mode=nodownload -Dtests=disabled")();
  top.write("work/rebuild", "#!/bin/sh\nninja -C out clean && ninja -C out libsbinject/libsbinject.so\n", 0755);
  std::vector<Contestant> contestants;
  for (const Wrapper& wrapper : wrappers(top, "--profile untrusted")) {
    contestants.push_back({wrapper.name, command(wrapper.prefix + "./rebuild")});
  }
  race("Building libsbinject.so with ninja", 7, contestants);
}

void server(const testing::Scratch& top) {
  if (!is_installed("redis-server")) return;
  std::list<testing::Process> servers;
  std::vector<Contestant> contestants;
  for (const Wrapper& wrapper : wrappers(top, "--profile service --rw .")) {
    const uint16_t port = testing::TcpListener().port;
    const std::string line = text_of("{}redis-server --bind 127.0.0.1 --port {}", wrapper.prefix, port);
    const auto words = split(line, " ");
    servers.emplace_back(
        testing::Invocation{{words.begin(), words.end()}, Environment::of_this_process().entries(), top.at("work")});
    testing::await_listener(port);
    contestants.push_back({wrapper.name, command(text_of("redis-benchmark -p {} -n 20000 -t set,get -q", port))});
  }
  race("40,000 requests to redis from 50 clients", 15, contestants);
}

}  // namespace sbx::bench
