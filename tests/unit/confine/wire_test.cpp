#include "confine/wire.hpp"

#include <random>

#include "support/unit.hpp"

namespace sbx::wire {
namespace {

using namespace sbx::testing;

std::string text_for(const Confinement& confinement, std::span<const Grant> grants) {
  std::vector<char> buffer(1 << 16);
  TextWriter out(buffer);
  encode(confinement, grants, out);
  return std::string(out.text());
}

bool is_valid(std::string_view text) {
  Message message;
  return decode(text, message).ok();
}

Confinement random_confinement(std::mt19937_64& random) {
  Confinement confinement;
  if (random() % 4 != 0) confinement.promises = Promises::from_bits(random()) & kAllPromises;
  confinement.file_promises = Promises::from_bits(random()) & kAllPromises;
  for (auto* calls : {&confinement.allowed_calls, &confinement.denied_calls}) {
    while (random() % 3 != 0) calls->add(static_cast<kernel::SyscallId>(random() % kernel::kSyscallCount));
  }
  confinement.penalty = static_cast<Penalty>(random() % 2);
  confinement.network = static_cast<NetworkIsolation>(random() % 3);
  for (bool* flag :
       {&confinement.path_rules, &confinement.opens_without_rpath, &confinement.own_pids, &confinement.best_effort}) {
    *flag = random() % 2 == 0;
  }
  return confinement;
}

TEST(Wire, VersionTwoHasAServingPartAndNoOtherHas) {
  Message whole;
  ASSERT_TRUE(
      decode("2:promises=stdio,inet,proc:grant=r,/serving:serving:promises=stdio,inet:grant=r,/a:end", whole).ok());
  EXPECT_EQ(whole.grants, "grant=r,/serving");
  EXPECT_EQ(whole.confinement.phase, Phase::starting);
  Message part;
  ASSERT_TRUE(decode_serving(whole.serving, part).ok());
  EXPECT_EQ(part.confinement.promises, (Promises{Promise::stdio, Promise::inet}));
  EXPECT_EQ(part.grants, "grant=r,/a");
  EXPECT_TRUE(is_valid("2:serving:end"));
  for (const char* text : {"1:serving:end", "2:kill:end", "2:serving:serving:end", "2:serving:grant=r,a:end",
                           "2:serving:observed:end", "1:filter-only:end", "2:serving"})
    EXPECT_FALSE(is_valid(text)) << text;
}

TEST(Wire, RandomPoliciesRoundTrip) {
  std::mt19937_64 random(7);
  for (int round = 0; round < 500; ++round) {
    const Confinement confinement = random_confinement(random);
    std::vector<std::string> paths(random() % 5, "/");
    std::vector<Grant> grants;
    for (std::string& path : paths) {
      while (random() % 12 != 0) path += static_cast<char>(1 + random() % 255);
      grants.push_back({path.c_str(), Permissions::from_bits(1 + random() % 15),
                        random() % 2 == 0 ? Grantor::rule : Grantor::promise, random() % 2 == 0});
    }
    const std::string text = text_for(confinement, grants);
    EXPECT_EQ(text.find_first_of(" \n\"'$%\\`;&|<>*?"), std::string::npos) << text;

    Message message;
    ASSERT_TRUE(decode(text, message).ok()) << text;
    EXPECT_EQ(message.confinement, confinement) << text;
    GrantReader reader(message.grants);
    for (const Grant& expected : grants) {
      Grant grant;
      ASSERT_TRUE(reader.next(grant).ok());
      EXPECT_STREQ(grant.path, expected.path);
      EXPECT_EQ(std::tie(grant.permissions, grant.grantor, grant.optional),
                std::tie(expected.permissions, expected.grantor, expected.optional));
    }
    EXPECT_TRUE(reader.done());
  }
}

// Users have this in unit files. It must never be edited, only joined by later versions.
constexpr std::string_view kStoredVersion1 =
    "1:promises=stdio,rpath,dns:files=dns:allow=bpf:deny=listen:kill:paths:best-effort:grant=rwo,/srv/a+20b:end";

TEST(Wire, Version1StaysReadable) {
  Message message;
  ASSERT_TRUE(decode(kStoredVersion1, message).ok());
  const Confinement& confinement = message.confinement;
  EXPECT_EQ(confinement.promises, Promises({Promise::stdio, Promise::rpath, Promise::dns}));
  EXPECT_EQ(confinement.allowed_calls, kernel::SyscallSet::of("bpf"));
  EXPECT_EQ(confinement.denied_calls, kernel::SyscallSet::of("listen"));
  EXPECT_TRUE(confinement.penalty == Penalty::kill && confinement.path_rules && confinement.best_effort);
  GrantReader reader(message.grants);
  Grant grant;
  ASSERT_TRUE(reader.next(grant).ok());
  EXPECT_STREQ(grant.path, "/srv/a b");
  EXPECT_TRUE(grant.permissions == kReadWrite && grant.optional);
}

TEST(Wire, NoPrefixOfAPolicyIsAPolicy) {
  for (size_t length = 0; length < kStoredVersion1.size(); ++length) {
    EXPECT_FALSE(is_valid(kStoredVersion1.substr(0, length))) << length;
  }
}

TEST(Wire, MalformedTextIsRejected) {
  for (const std::string& text : std::vector<std::string>{
           "1:novel:end", "1:promises=stdio,novel:end", "1:promises=stdio:promises=rpath:end", "1:grant=r,relative:end",
           "1:grant=z,/a:end", "1:grant=r,/a+0:end", "1:grant=r,/a+00:end", "1:grant=r,/a:kill:end",
           "1:grant=r,/a+:end", "stage2:end", "1:grant=r,/" + std::string(PATH_MAX, 'a') + ":end"}) {
    EXPECT_FALSE(is_valid(text)) << text;
  }
  Message message;
  EXPECT_THAT(decode("3:end", message).action, HasSubstr("newer"));
}

}  // namespace
}  // namespace sbx::wire
