// Ownership and errors, for OpenSSL.
#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <memory>

#include "util/error.hpp"

namespace sbx::http {

template <auto kFree>
struct Freeing {
  template <typename T>
  void operator()(T* object) const {
    kFree(object);
  }
};

template <typename T, auto kFree>
using Owned = std::unique_ptr<T, Freeing<kFree>>;

using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Bio = Owned<BIO, BIO_free>;

// It empties the queue.
inline std::string last_tls_error() {
  const char* const reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "the connection was closed";
}

template <typename Result>
Result must(Result result, const char* action) {
  if (!result) fail("cannot {}: {}", action, last_tls_error());
  return result;
}

inline std::string der_of(const X509* certificate) {
  std::string bytes(static_cast<size_t>(std::max(i2d_X509(certificate, nullptr), 0)), '\0');
  auto* next = reinterpret_cast<unsigned char*>(bytes.data());
  must(i2d_X509(certificate, &next) > 0, "encode a certificate");
  return bytes;
}

}  // namespace sbx::http
