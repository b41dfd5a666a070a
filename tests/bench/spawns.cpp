// The library's prepared spawn, beside posix_spawn and the command.
#include <malloc.h>
#include <sys/socket.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <sbx/sbx.hpp>
#include <thread>

#include "bench/benchmarks.hpp"

namespace sbx::bench {
namespace {

constexpr size_t kLargeCaller = size_t{2} << 30;

void expect(bool condition, const char* otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}

std::function<void()> spawning(const Sandbox& sandbox) {
  return [prepared = sandbox.prepare()] { expect(prepared.run({"/bin/true"}) == 0, "a spawn failed"); };
}

// So that callers of two sizes can take turns. It ends with this process.
std::function<void()> in_caller_of(size_t size, const std::function<void()>& action) {
  int ends[2];
  expect(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, "there is no socket pair");
  char byte = 0;
  if (fork() == 0) {
    close(ends[0]);
    const std::vector<char> ballast(size, 1);
    asm volatile("" : : "r"(ballast.data()) : "memory");
    while (read(ends[1], &byte, 1) == 1 && (action(), write(ends[1], &byte, 1) == 1)) continue;
    _exit(0);
  }
  close(ends[1]);
  return [socket = ends[0], byte]() mutable {
    expect(write(socket, &byte, 1) == 1 && read(socket, &byte, 1) == 1, "a caller has ended");
  };
}

void race_supervised(const std::string& title, const Sandbox& sandbox, const std::string& flags) {
  race(title, 300,
       {{"the command", in_caller_of(0, command("sbx-launch " + flags + " /bin/true"))},
        {"a spawn from a small caller", in_caller_of(0, spawning(sandbox))},
        {"a spawn from a caller of 2 GiB", in_caller_of(kLargeCaller, spawning(sandbox))},
        {"a capture", in_caller_of(0, [prepared = sandbox.prepare()] {
           expect(prepared.capture({"/bin/true"}).status == 0, "a capture failed");
         })}});
}

std::string resources_held() {
  std::ifstream maps("/proc/self/maps");
  return std::to_string(std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {})) + " descriptors, " +
         std::to_string(std::count(std::istreambuf_iterator<char>(maps), {}, '\n')) + " mappings, " +
         std::to_string(mallinfo2().uordblks >> 10) + " KiB of heap, " +
         (waitpid(-1, nullptr, WNOHANG) < 0 ? "no child" : "a child");
}

}  // namespace

void supervised_spawns(const testing::Scratch& /*top*/) {
  race_supervised("A supervised /bin/true, under readonly with a timeout",
                  Sandbox::from_profile("readonly").option("--timeout", "9"), "--profile readonly --timeout 9");
  race_supervised("The same under untrusted", Sandbox::from_profile("untrusted"), "--profile untrusted");
}

void captures(const testing::Scratch& /*top*/) {
  const Prepared prepared = Sandbox::from_profile("readonly").prepare();
  std::atomic<int> wrong = 0;
  const auto storm = [&](int each) {
    std::array<std::jthread, 8> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int round = 0; round < each; ++round) {
          const std::string word = std::to_string(gettid()) + ' ' + std::to_string(round);
          wrong += prepared.capture({"cat"}, {word}).out == word ? 0 : 1;
        }
      });
    }
  };
  storm(10);
  std::printf("10,000 captures from 8 threads\n  before: %s\n", resources_held().c_str());
  storm(1250);
  std::printf("  after:  %s\n\n", resources_held().c_str());
  expect(wrong == 0, "a capture gave another's output");
}

void spawns(const testing::Scratch& /*top*/) {
  const std::vector<Contestant> contestants{
      {"posix_spawn", command("/bin/true")},
      {"readonly (one stage)", spawning(Sandbox::from_profile("readonly"))},
      {"service (one stage, path rules)", spawning(Sandbox::from_profile("service"))},
      {"strict (two stages)", spawning(Sandbox::from_profile("strict"))},
      {"promises and path rules (two stages)", spawning(Sandbox().allow("stdio rpath").see("/usr").see("."))},
  };
  race("A prepared spawn of /bin/true", 500, contestants);
  const std::vector<char> ballast(kLargeCaller, 1);
  asm volatile("" : : "r"(ballast.data()) : "memory");  // keeps the compiler from dropping it
  race("The same from a parent with 2 GiB resident", 500, contestants);
}

}  // namespace sbx::bench
