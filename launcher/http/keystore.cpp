#include "http/keystore.hpp"

#include <openssl/pkcs12.h>

#include <optional>

namespace sbx::http {
namespace {

using namespace std::string_view_literals;

constexpr auto kHeading = "\xfe\xed\xfe\xed\0\0\0\2"sv;
constexpr size_t kCountLength = 4;
constexpr size_t kDigestLength = 20;
constexpr std::string_view kPassword = "changeit";

std::string big_endian(uint64_t number, size_t length) {
  std::string bytes;
  while (length-- > 0) bytes += static_cast<char>(number >> 8 * length);
  return bytes;
}

struct Entries {
  uint32_t count = 0;
  std::string bytes;

  void add(const X509* certificate) {
    constexpr uint64_t kTrustedCertificate = 2;
    const std::string alias = text_of("sbx-{}", ++count);
    const std::string der = der_of(certificate);
    bytes += big_endian(kTrustedCertificate, 4) + big_endian(alias.size(), 2) + alias + big_endian(0, 8) +
             big_endian(5, 2) + "X.509" + big_endian(der.size(), 4) + der;
  }
};

std::optional<Entries> entries_of(std::string_view store) {
  Entries entries;
  if (store.starts_with(kHeading) && store.size() >= kHeading.size() + kCountLength + kDigestLength) {
    store.remove_prefix(kHeading.size());
    for (const char byte : store.substr(0, kCountLength))
      entries.count = entries.count << 8 | static_cast<uint8_t>(byte);
    entries.bytes = store.substr(kCountLength, store.size() - kCountLength - kDigestLength);
    return entries;
  }
  const auto* next = reinterpret_cast<const unsigned char*>(store.data());
  const Owned<PKCS12, PKCS12_free> parsed(d2i_PKCS12(nullptr, &next, static_cast<long>(store.size())));
  STACK_OF(X509)* certificates = nullptr;
  const auto opens_with = [&](const char* password) {
    return PKCS12_parse(parsed.get(), password, nullptr, nullptr, &certificates) == 1;
  };
  const bool is_read = parsed && (opens_with(nullptr) || opens_with(kPassword.data()));
  ERR_clear_error();
  for (int i = 0; i < sk_X509_num(certificates); ++i) entries.add(sk_X509_value(certificates, i));
  sk_X509_pop_free(certificates, X509_free);
  return is_read ? std::optional(std::move(entries)) : std::nullopt;
}

}  // namespace

std::string keystore_with(std::string_view store, const X509* certificate) {
  std::optional<Entries> entries = entries_of(store);
  if (!entries) return {};
  entries->add(certificate);
  // The digest is over the password in UTF-16, a fixed phrase, and the store.
  std::string text;
  for (const char letter : kPassword) text += big_endian(static_cast<uint8_t>(letter), 2);
  const size_t start = text.append("Mighty Aphrodite").size();
  text.reserve(start + kHeading.size() + kCountLength + entries->bytes.size() + kDigestLength);
  text.append(kHeading).append(big_endian(entries->count, kCountLength)).append(entries->bytes);
  unsigned char digest[EVP_MAX_MD_SIZE];
  must(EVP_Digest(text.data(), text.size(), digest, nullptr, EVP_sha1(), nullptr) == 1, "seal a trust store");
  text.erase(0, start).append(reinterpret_cast<const char*>(digest), kDigestLength);
  return text;
}

}  // namespace sbx::http
