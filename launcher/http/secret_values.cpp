#include "http/secret_values.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "host/local.hpp"
#include "query/known_files.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::http {
namespace {

constexpr size_t kLongestSecret = 16 << 10;

std::string vetted(std::string_view name, std::string_view value, std::string_view source) {
  if (value.empty()) fail("the secret {} is empty in {}", name, source);
  if (value.size() > kLongestSecret) fail("the secret {} is longer than {} bytes", name, kLongestSecret);
  if (std::ranges::any_of(value, [](unsigned char c) { return c < ' ' || c == 0x7f; }))
    fail("the secret {} has a line break or a control character in {}, so no header can carry it", name, source);
  return std::string(value);
}

std::string from_variables(const std::string& name, const Secret& secret, const Environment& environment) {
  std::vector<std::string> names{name};
  names.insert(names.end(), secret.aliases.begin(), secret.aliases.end());
  for (const std::string& source : names) {
    const auto given = environment.get(source);
    const std::string value = given ? std::string(*given) : variable(source).value_or("");
    if (!trim(value).empty()) return vetted(name, trim(value), '$' + source);
  }
  for (const std::string& entry : environment.entries()) {
    const std::string_view holder = Environment::name_of(entry);
    if (name.size() >= kShortestToLookFor && entry == text_of("{}={}", holder, name) && holder != name)
      fail("a secret is named by its variable, and this is the value of ${0}; write {0} without the $", holder);
  }
  fail("the secret {} is missing or empty; set ${} for sbx-launch, or give it a file", name, join(names, " or $"));
}

// /proc shows this memory.
void wipe_from_own_environment(const std::string& value) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    for (char* at = *entry; (at = std::strstr(at, value.c_str())) != nullptr; at += value.size())
      std::memset(at, 'x', value.size());
  }
}

void refuse_other_ways_in(const SecretValue& secret, const Policy& policy, const Target& target) {
  const auto holds_it = [&](const std::string& text) { return text.find(secret.value) != std::string::npos; };
  if (std::ranges::any_of(target.command, holds_it))
    fail("the command line holds the value of the secret {0}; quote it, so that ${0} is expanded inside", secret.name);
  for (const auto& [name, value] : policy.env.set) {
    if (holds_it(value)) fail("the policy sets {} to the value of the secret {}", name, secret.name);
  }
}

void replace_in_environment(const SecretValue& secret, Target& target) {
  std::vector<std::string> entries = target.environment.entries();
  for (std::string& entry : entries) {
    const size_t start = entry.find('=') + 1;
    entry.replace(start, std::string::npos,
                  replace_all(std::string_view(entry).substr(start), secret.value, secret.placeholder));
  }
  target.environment = Environment(std::move(entries));
}

}  // namespace

std::string placeholder_for(std::string_view name, std::string_view value) {
  constexpr size_t kFewestLetters = 12;
  constexpr std::string_view kClasses[] = {"0123456789", "abcdef", "ABCDEF", "ghijklmnopqrstuvwxyz",
                                           "GHIJKLMNOPQRSTUVWXYZ"};
  std::string placeholder(query::token_prefix_of(value));
  value.remove_prefix(placeholder.size());
  std::string alphabet;
  for (const std::string_view letters : kClasses)
    alphabet += value.find_first_of(letters) != std::string_view::npos ? letters : "";
  if (alphabet.empty()) alphabet = kClasses[0];
  std::seed_seq seed(name.begin(), name.end());
  std::mt19937 random(seed);
  for (size_t i = 0; i < std::max(value.size(), kFewestLetters); ++i) {
    const bool is_separator = value.size() >= 2 * kFewestLetters && std::strchr("-_.", value[i]) != nullptr;
    placeholder += is_separator ? value[i] : alphabet[random() % alphabet.size()];
  }
  return placeholder;
}

std::string read_secrets_file(const std::string& name, const std::string& path, bool may_follow_links) {
  constexpr int kFlags = O_RDONLY | O_NONBLOCK | O_NOCTTY;
  const Fd fd = may_follow_links ? open_path(path.c_str(), kFlags) : open_resolved(AT_FDCWD, path.c_str(), kFlags);
  struct stat file {};
  if (!fd.valid() || fstat(fd.get(), &file) != 0)
    fail("cannot read the secret {} from {}: {}", name, path, error_text(fd.error()));
  if (!S_ISREG(file.st_mode)) fail("cannot read the secret {} from {}: it is not a regular file", name, path);
  if (file.st_nlink > 1) fail("{} holds the secret {}, and has a second name that cannot be hidden", path, name);
  return vetted(name, trim(read_up_to(fd.get(), kLongestSecret, path)), path);
}

SecretValue read_secret(const std::string& name, const Policy& policy, const Target& target) {
  const Secret& secret = policy.network.traffic.secrets.at(name);
  SecretValue read{.name = name, .stamp = stamp_of(secret.file)};
  read.value = secret.file.empty() ? from_variables(name, secret, target.environment)
                                   : read_secrets_file(name, secret.file, true);
  read.placeholder = placeholder_for(name, read.value);
  if (read.placeholder == read.value)
    fail("the secret {} is a placeholder of sbx's; was it stored from inside a sandbox?", name);
  if (read.value.size() >= kShortestToLookFor) refuse_other_ways_in(read, policy, target);
  return read;
}

std::vector<SecretValue> take_secrets(const Policy& policy, Target& target) {
  std::vector<SecretValue> values;
  for (const auto& [name, secret] : policy.network.traffic.secrets) {
    const SecretValue& taken = values.emplace_back(read_secret(name, policy, target));
    target.placeholders[name] = taken.placeholder;
    for (const std::string& alias : secret.aliases) target.placeholders.try_emplace(alias, taken.placeholder);
  }
  for (const SecretValue& secret : values) {
    if (secret.value.size() < kShortestToLookFor) continue;
    replace_in_environment(secret, target);
    wipe_from_own_environment(secret.value);
  }
  return values;
}

}  // namespace sbx::http
