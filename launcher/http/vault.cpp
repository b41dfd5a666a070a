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

// USER:PASSWORD, if the value is of that kind.
std::optional<std::string> login_in(std::string_view value) {
  constexpr std::string_view kScheme = "basic ";
  if (lower_case(value.substr(0, kScheme.size())) != kScheme) return std::nullopt;
  const std::string_view code = trim(value.substr(kScheme.size()));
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

void Vault::fill_in(Head& request, const std::string& host, uint16_t port) {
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
}

std::optional<std::string> Vault::wanted_by(Head request, const std::string& host, uint16_t port) const {
  for (const SecretValue& held : values_) {
    const Secret& secret = rules_.secrets.at(held.name);
    if (secret.is_for(host, port) && replace_in(request, secret, held.placeholder, [] { return ""; })) return held.name;
  }
  return std::nullopt;
}

void Vault::take_out(Head& response) const {
  for (const SecretValue& held : values_) {
    const auto clean = [&](std::string& text) {
      if (held.value.size() >= kShortestToLookFor && text.find(held.value) != std::string::npos)
        text = replace_all(text, held.value, held.placeholder);
    };
    clean(response.reason);
    for (Field& field : response.fields) {
      if (!field.is("content-length")) clean(field.value);
    }
  }
}

}  // namespace sbx::http
