#include "http/authority.hpp"

#include <openssl/pem.h>
#include <openssl/rand.h>

#include "util/strings.hpp"

namespace sbx::http {
namespace {

constexpr long kDay = 24 * 60 * 60;

Key make_key() { return Key(must(EVP_EC_gen("P-256"), "make a key")); }

uint64_t random_number() {
  uint64_t number = 0;
  must(RAND_bytes(reinterpret_cast<unsigned char*>(&number), sizeof number) == 1, "get random bytes");
  return number;
}

// X509_set_pubkey would first set up every encoder and decoder, which a launch would have to wait for.
bool set_public_key(X509* certificate, EVP_PKEY* key) {
  unsigned char* point = nullptr;
  const auto length = static_cast<int>(EVP_PKEY_get1_encoded_public_key(key, &point));
  return length > 0 && X509_PUBKEY_set0_param(X509_get_X509_PUBKEY(certificate), OBJ_nid2obj(NID_X9_62_id_ecPublicKey),
                                              V_ASN1_OBJECT, OBJ_nid2obj(NID_X9_62_prime256v1), point, length) == 1;
}

// The relay knows localhost by its addresses.
std::vector<std::string> names_of(const std::string& host) {
  const HostRule local{HostRule::Kind::localhost, "localhost"};
  return local.has_host(host) ? std::vector<std::string>{"localhost", "127.0.0.1", "::1"} : std::vector{host};
}

// A kind of name that is not mentioned would be permitted.
std::string constraints_for(const std::set<HostRule>& hosts) {
  constexpr const char* kWholeV6 = "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff";
  std::set<std::string> parts;
  bool has_address = false;
  bool has_name = false;
  for (const HostRule& rule : hosts) {
    for (const std::string& name : names_of(rule.host)) {
      const auto address = IpAddress::parse(name);
      (address ? has_address : has_name) = true;
      parts.insert(address ? text_of("permitted;IP:{}/{}", name, address->is_v4() ? "255.255.255.255" : kWholeV6)
                           : "permitted;DNS:" + name.substr(name.starts_with('.') ? 1 : 0));
    }
  }
  if (!has_name) parts.insert("permitted;DNS:invalid");
  if (!has_address) parts.insert({"excluded;IP:0.0.0.0/0.0.0.0", "excluded;IP:::/::"});
  return "critical," + join(parts, ",");
}

}  // namespace

Authority::Authority(const std::set<HostRule>& hosts) : key_(make_key()) {
  certificate_ = begin_certificate(text_of("authority {:x}", random_number()), key_.get(), 3650);
  add_extension(certificate_.get(), NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
  add_extension(certificate_.get(), NID_key_usage, "critical,keyCertSign");
  add_extension(certificate_.get(), NID_subject_key_identifier, "hash");
  add_extension(certificate_.get(), NID_name_constraints, constraints_for(hosts));
  must(X509_sign(certificate_.get(), key_.get(), EVP_sha256()) > 0, "sign a certificate");
}

Certificate Authority::begin_certificate(const std::string& unit, EVP_PKEY* key, long days) const {
  Certificate made(must(X509_new(), "make a certificate"));
  X509_NAME* const subject = X509_get_subject_name(made.get());
  const auto add = [&](const char* field, const std::string& text) {
    return X509_NAME_add_entry_by_txt(subject, field, MBSTRING_ASC,
                                      reinterpret_cast<const unsigned char*>(text.c_str()), -1, -1, 0) == 1;
  };
  must(X509_set_version(made.get(), X509_VERSION_3) == 1 && add("O", "sbx") && add("OU", unit) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(made.get()), random_number() | 1) == 1 &&
           X509_set_issuer_name(made.get(), certificate_ ? X509_get_subject_name(certificate_.get()) : subject) == 1 &&
           X509_gmtime_adj(X509_getm_notBefore(made.get()), -kDay) != nullptr &&
           X509_gmtime_adj(X509_getm_notAfter(made.get()), days * kDay) != nullptr &&
           (certificate_ ? X509_set_pubkey(made.get(), key) == 1 : set_public_key(made.get(), key)),
       "make a certificate");
  return made;
}

void Authority::add_extension(X509* certificate, int id, const std::string& value) const {
  X509V3_CTX context;
  X509V3_set_ctx(&context, certificate_.get(), certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_nconf_nid(nullptr, &context, id, value.c_str()));
  must(extension && X509_add_ext(certificate, extension.get(), -1) == 1, "extend a certificate");
}

std::string Authority::pem() const {
  const Bio text(must(BIO_new(BIO_s_mem()), "write a certificate"));
  must(PEM_write_bio_X509(text.get(), certificate_.get()) == 1, "write a certificate");
  char* bytes = nullptr;
  const long length = BIO_get_mem_data(text.get(), &bytes);
  return {bytes, static_cast<size_t>(length)};
}

void Authority::equip(SSL* connection, const std::string& host) {
  constexpr size_t kMostKept = 1024;
  constexpr long kDaysValid = 30;
  if (!servers_key_) servers_key_ = make_key();
  if (servers_.size() == kMostKept || std::abs(time(nullptr) - servers_since_) > kDay) {
    servers_.clear();
    servers_since_ = time(nullptr);
  }
  Certificate& server = servers_[host];
  if (!server) {
    std::vector<std::string> names = names_of(host);
    for (std::string& name : names) name.insert(0, IpAddress::parse(name) ? "IP:" : "DNS:");
    Certificate made = begin_certificate("server", servers_key_.get(), kDaysValid);
    add_extension(made.get(), NID_subject_alt_name, join(names, ","));
    add_extension(made.get(), NID_basic_constraints, "critical,CA:FALSE");
    add_extension(made.get(), NID_key_usage, "critical,digitalSignature");
    add_extension(made.get(), NID_ext_key_usage, "serverAuth");
    add_extension(made.get(), NID_subject_key_identifier, "hash");
    add_extension(made.get(), NID_authority_key_identifier, "keyid:always");  // Python insists from 3.13 on
    must(X509_sign(made.get(), key_.get(), EVP_sha256()) > 0, "sign a certificate");
    server = std::move(made);
  }
  must(SSL_use_cert_and_key(connection, server.get(), servers_key_.get(), nullptr, 1) == 1, "use a certificate");
}

}  // namespace sbx::http
