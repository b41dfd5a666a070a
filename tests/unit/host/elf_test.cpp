#include "host/elf.hpp"

#include <elf.h>
#include <sys/mman.h>

#include <random>

#include "host/loader_cache.hpp"
#include "kernel/fd.hpp"
#include "support/unit.hpp"
#include "util/files.hpp"

namespace sbx::testing {
namespace {

std::string probe(const std::string& name) { return read_small_file(SBX_BUILD_DIR "/tests/probes/" + name).value(); }

Elf parse(std::string_view bytes) {
  const Fd file(memfd_create("elf", MFD_CLOEXEC));
  write_all(file.get(), bytes);
  return read_elf(file.get(), bytes.size());
}

template <typename T>
std::string error_with(size_t offset, T value) {
  std::string bytes = probe("probe");
  std::memcpy(&bytes[offset], &value, sizeof value);
  return error_from([&] { parse(bytes); });
}

TEST(Elf, TellsDynamicFromStatic) {
  EXPECT_THAT(parse(probe("probe")).interpreter, HasSubstr("ld-linux"));
  EXPECT_THAT(parse(probe("probe")).needed, Contains("libc.so.6"));
  EXPECT_EQ(parse(probe("probe-static")).interpreter, "");
  EXPECT_EQ(parse(probe("probe-static-pie")).interpreter, "");
}

TEST(Elf, LyingHeadersAreNamed) {
  EXPECT_THAT(error_with(EI_CLASS, char{ELFCLASS32}), HasSubstr("32-bit"));
  EXPECT_THAT(error_with(offsetof(Elf64_Ehdr, e_machine), uint16_t{EM_RISCV}), HasSubstr("another architecture"));
  EXPECT_THAT(error_with(offsetof(Elf64_Ehdr, e_type), uint16_t{ET_REL}), HasSubstr("not a program"));
  EXPECT_THAT(error_with(offsetof(Elf64_Ehdr, e_phoff), ~uint64_t{0}), HasSubstr("truncated"));
  EXPECT_THAT(error_with(offsetof(Elf64_Ehdr, e_phnum), uint16_t{0xffff}), HasSubstr("truncated"));
  EXPECT_THAT(error_with(offsetof(Elf64_Ehdr, e_phentsize), uint16_t{1}), HasSubstr("malformed"));
}

TEST(Elf, ATruncatedFileIsAnError) {
  const std::string whole = probe("probe");
  for (size_t length = 0; length < 4096; length += 13) {
    EXPECT_THAT(error_from([&] { parse(whole.substr(0, length)); }), HasSubstr("truncated")) << length;
  }
}

TEST(Elf, RandomDamageEndsInAResultOrAnError) {
  std::mt19937_64 random(3);
  const std::string whole = probe("probe");
  int rejected = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string bytes = whole;
    for (int hit = 0; hit < 8; ++hit) bytes[random() % 800] = static_cast<char>(random());
    rejected += error_from([&] { parse(bytes); }) == "(no error)" ? 0 : 1;
  }
  EXPECT_GT(rejected, 100);
  EXPECT_LT(rejected, 1000);
}

TEST(LoaderCache, FindsTheCLibraryAndSurvivesTruncation) {
  const auto cache = read_small_file(kLoaderCache);
  if (!cache) GTEST_SKIP() << "needs " << kLoaderCache;
  EXPECT_THAT(look_up_in_loader_cache(*cache, "libc.so.6"), Contains(HasSubstr("/libc.so.6")));
  EXPECT_THAT(look_up_in_loader_cache(*cache, "libc.so"), IsEmpty());
  EXPECT_THAT(look_up_in_loader_cache(cache->substr(0, 100), "libc.so.6"), IsEmpty());
}

}  // namespace
}  // namespace sbx::testing
