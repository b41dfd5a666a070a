#pragma once

#include "http/openssl.hpp"

namespace sbx::http {

// One of Java's trust stores, in JKS or PKCS #12, with a further certificate. The result is JKS, which every Java reads
// in the place of either. Empty if the store is neither.
std::string keystore_with(std::string_view store, const X509* certificate);

}  // namespace sbx::http
