#include "http/vault.hpp"

#include <openssl/evp.h>

#include <algorithm>

#include "net/connect_request.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx::http {
namespace {

constexpr std::string_view kCredentialHeaders[] = {"authorization",  "x-api-key",     "api-key",      "apikey",
                                                   "x-goog-api-key", "private-token", "x-auth-token", "x-access-token"};

constexpr std::string_view kScheme = "basic ";

std::string_view code_in(std::string_view value) { return trim(value.substr(std::min(kScheme.size(), value.size()))); }

// USER:PASSWORD, if the value is of that kind.
std::optional<std::string> login_in(std::string_view value) {
  if (lower_case(value.substr(0, kScheme.size())) != kScheme) return std::nullopt;
  const std::string_view code = code_in(value);
  std::string login(code.size(), '\0');
  const int length =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(login.data()),
                      reinterpret_cast<const unsigned char*>(code.data()), static_cast<int>(code.size()));
  const auto padding = static_cast<int>(std::ranges::count(code, '='));
  return length >= padding && length > 0 ? std::optional(login.substr(0, static_cast<size_t>(length - padding)))
                                         : std::nullopt;
}

// `value` is called only if the placeholder is there.
template <typename Value>
bool replace_in(Head& request, const Secret& secret, const std::string& placeholder, Value value) {
  bool has_it = false;
  for (Field& field : request.fields) {
    if (!field.is(secret.header) &&
        std::ranges::none_of(kCredentialHeaders, [&](std::string_view name) { return field.is(name); }))
      continue;
    const bool is_plain = field.value.find(placeholder) != std::string::npos;
    const auto login = is_plain ? std::nullopt : login_in(field.value);
    if (!is_plain && (!login || login->find(placeholder) == std::string::npos)) continue;
    field.value = login ? net::basic_credentials(replace_all(*login, placeholder, value()))
                        : replace_all(field.value, placeholder, value());
    has_it = true;
  }
  return has_it;
}

}  // namespace

Vault::Logins Vault::fill_in(Head& request, const std::string& host, uint16_t port) {
  std::vector<std::pair<const Field*, std::string>> written;
  for (const Field& field : request.fields) {
    if (login_in(field.value)) written.emplace_back(&field, code_in(field.value));
  }
  for (SecretValue& held : values_) {
    const Secret& secret = rules_.secrets.at(held.name);
    if (!secret.is_for(host, port)) continue;
    replace_in(request, secret, held.placeholder, [&]() -> const std::string& {
      if (std::string stamp = stamp_of(secret.file);
          !secret.file.empty() && (stamp != held.stamp || held.value.empty())) {
        held.stamp = std::move(stamp);
        held.value = renew_(held.name);
      }
      if (held.value.empty()) fail("the secret {} cannot be read from its file any more", held.name);
      return held.value;
    });
  }
  Logins logins;
  for (auto& [field, code] : written) {
    if (const std::string_view sent = code_in(field->value); sent != code) logins.emplace_back(sent, std::move(code));
  }
  return logins;
}

std::optional<std::string> Vault::wanted_by(Head request, const std::string& host, uint16_t port) const {
  for (const SecretValue& held : values_) {
    const Secret& secret = rules_.secrets.at(held.name);
    if (secret.is_for(host, port) && replace_in(request, secret, held.placeholder, [] { return ""; })) return held.name;
  }
  return std::nullopt;
}

std::optional<std::string> Vault::stray_placeholder(const Head& request, const std::string& host, uint16_t port) const {
  if (wanted_by(request, host, port)) return std::nullopt;
  for (const SecretValue& held : values_) {
    for (const Field& field : request.fields) {
      if (rules_.secrets.at(held.name).is_for(host, port) && field.value.find(held.placeholder) != std::string::npos)
        return text_of(
            "the secret {} was not put into the header {}; if it belongs there, name that as its `header` in a policy",
            held.name, field.name);
    }
  }
  return std::nullopt;
}

void Vault::take_out(std::string& text, const Logins& logins) const {
  const auto replace = [&](const std::string& real, const std::string& stand_in) {
    if (real.size() >= kShortestToLookFor && text.find(real) != std::string::npos)
      text = replace_all(text, real, stand_in);
  };
  for (const auto& [sent, written] : logins) replace(sent, written);
  for (const SecretValue& held : values_) replace(held.value, held.placeholder);
}

}  // namespace sbx::http
