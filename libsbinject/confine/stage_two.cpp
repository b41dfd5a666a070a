#include "confine/stage_two.hpp"

#include "confine/environment.hpp"
#include "landlock/ruleset.hpp"
#include "seccomp/filter.hpp"

namespace sbx::stage_two {
namespace {

void put_bytes(std::span<const std::byte> bytes, TextWriter& out) {
  for (const std::byte byte : bytes) out.put_hex_byte(static_cast<unsigned char>(byte));
}

bool read_bytes(std::string_view digits, std::span<std::byte> bytes) {
  for (std::byte& byte : bytes) {
    const auto value = take_hex_byte(digits);
    if (!value) return false;
    byte = static_cast<std::byte>(*value);
  }
  return digits.empty();
}

}  // namespace

void encode(const Handoff& handoff, std::span<const sock_filter> filter, TextWriter& out) {
  put_bytes(std::as_bytes(std::span(&handoff, 1)), out.put("stage2:"));
  put_bytes(std::as_bytes(filter), out.put(':'));
  out.put(":end");
}

Status apply(std::string_view text, char** environment) {
  Handoff handoff;
  sock_filter room[kLongestFilter];
  take_field(text, ":");
  const std::string_view header = take_field(text, ":");
  const std::string_view code = take_field(text, ":");
  const std::span filter(room, std::min(code.size() / (2 * sizeof(sock_filter)), kLongestFilter));
  if (!read_bytes(header, std::as_writable_bytes(std::span(&handoff, 1))) ||
      !read_bytes(code, std::as_writable_bytes(filter)) || text != "end") {
    return {"read SBX_POLICY: it is malformed"};
  }

  // The filter may deny close.
  if (handoff.library_fd >= 0) kernel::call(SYS_close, handoff.library_fd);
  if (const Fd ruleset(handoff.ruleset_fd); ruleset.valid()) SBX_TRY(landlock::enforce(ruleset.get()));
  if (handoff.observed != 0) SBX_TRY(check(kernel::call(SYS_seccomp, kMark, 0, nullptr), "reach the observer"));
  if (!filter.empty()) SBX_TRY(seccomp::install(filter));
  scrub_environment(environment,
                    handoff.added_first_preload != 0 ? Preloads::launchers_and_first : Preloads::launchers);
  return {};
}

}  // namespace sbx::stage_two
