#include "http/stream.hpp"

#include <openssl/pem.h>
#include <sys/socket.h>

#include "net/sockets.hpp"

namespace sbx::http {
namespace {

constexpr std::string_view kProtocols = "\x08http/1.1";
constexpr size_t kMostInOneGo = 128 << 10;

const unsigned char* as_bytes(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

Owned<SSL_CTX, SSL_CTX_free> make_context() {
  Owned<SSL_CTX, SSL_CTX_free> context(must(SSL_CTX_new(TLS_method()), "set up TLS"));
  must(SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) == 1, "set up TLS");
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                      SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_read_ahead(context.get(), 1);
  SSL_CTX_set_default_read_buffer_len(context.get(), 64 << 10);
  return context;
}

int choose_protocol(SSL* /*connection*/, const unsigned char** chosen, unsigned char* length,
                    const unsigned char* offered, unsigned offered_length, void* /*unused*/) {
  constexpr std::string_view kServed = "\x08http/1.1\x08http/1.0";
  unsigned char* found = nullptr;
  if (SSL_select_next_proto(&found, length, as_bytes(kServed), kServed.size(), offered, offered_length) !=
      OPENSSL_NPN_NEGOTIATED)
    return SSL_TLSEXT_ERR_ALERT_FATAL;
  *chosen = found;
  return SSL_TLSEXT_ERR_OK;
}

int check_name(SSL* connection, int* /*alert*/, void* /*unused*/) {
  const char* const name = SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name);
  const auto& dialled = *static_cast<const std::string*>(SSL_get_app_data(connection));
  return name == nullptr || is_same_host(dialled, name) ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

int note_name(SSL* connection, int* /*alert*/, void* /*unused*/) {
  const char* const name = SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name);
  *static_cast<Tls::Hello*>(SSL_get_app_data(connection)) = {Tls::Hello::State::whole, name != nullptr ? name : ""};
  return SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

bool is_same_host(const std::string& dialled, std::string_view presented) {
  const auto address = IpAddress::parse(presented);
  const std::string name = address ? address->text() : canonical_host_name(presented).value_or("");
  const HostRule local{HostRule::Kind::localhost, "localhost"};
  return name == dialled || (local.has_host(name) && local.has_host(dialled));
}

Tls::Connection Tls::to_client(const std::string& host) {
  if (!clients_) {
    clients_ = make_context();
    // These bytes never leave the machine, so the fastest cipher comes first.
    SSL_CTX_set_options(clients_.get(), SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_ciphersuites(clients_.get(),
                             "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
    SSL_CTX_set_alpn_select_cb(clients_.get(), choose_protocol, nullptr);
    SSL_CTX_set_tlsext_servername_callback(clients_.get(), check_name);
  }
  Connection connection(must(SSL_new(clients_.get()), "set up TLS"));
  must(authority_, "open a connection")->equip(connection.get(), host);
  SSL_set_app_data(connection.get(), const_cast<std::string*>(&host));
  SSL_set_accept_state(connection.get());
  return connection;
}

Tls::Connection Tls::to_server(const std::string& host) {
  if (!servers_) {
    Context context = make_context();
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
    // A company's variable may name only its intermediate certificate, as curl allows.
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context.get()), X509_V_FLAG_PARTIAL_CHAIN);
    const Bio text(
        must(BIO_new_mem_buf(trusted_.data(), static_cast<int>(trusted_.size())), "read the trusted certificates"));
    // One that is damaged is passed over.
    for (size_t left = SIZE_MAX; std::exchange(left, BIO_ctrl_pending(text.get())) > left;) {
      if (const Certificate next{PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr)})
        X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), next.get());
    }
    ERR_clear_error();
    servers_ = std::move(context);
    trusted_ = {};
  }
  Connection connection(must(SSL_new(servers_.get()), "set up TLS"));
  const std::string name = is_same_host(host, "localhost") ? "localhost" : host;
  SSL_set_hostflags(connection.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  must(IpAddress::parse(name) ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(connection.get()), name.c_str()) == 1
                              : SSL_set1_host(connection.get(), name.c_str()) == 1 &&
                                    SSL_set_tlsext_host_name(connection.get(), name.c_str()) == 1,
       "name the server");
  must(SSL_set_alpn_protos(connection.get(), as_bytes(kProtocols), kProtocols.size()) == 0, "set up TLS");
  SSL_set_connect_state(connection.get());
  return connection;
}

Tls::Hello Tls::read_hello(std::string_view bytes) {
  if (!hellos_) {
    hellos_.reset(must(SSL_CTX_new(TLS_server_method()), "set up TLS"));
    SSL_CTX_set_security_level(hellos_.get(), 0);  // the versions are the business of the two ends
    SSL_CTX_set_tlsext_servername_callback(hellos_.get(), note_name);
  }
  Hello hello;
  const Connection connection(must(SSL_new(hellos_.get()), "set up TLS"));
  BIO* const input = must(BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())), "set up TLS");
  BIO_set_mem_eof_return(input, -1);
  SSL_set_bio(connection.get(), input, BIO_new(BIO_s_null()));
  SSL_set_app_data(connection.get(), &hello);
  const int result = SSL_accept(connection.get());
  if (hello.state != Hello::State::whole && SSL_get_error(connection.get(), result) != SSL_ERROR_WANT_READ)
    hello.state = Hello::State::malformed;
  ERR_clear_error();
  return hello;
}

void Stream::begin_tls(Tls::Connection connection) {
  must(SSL_set_fd(connection.get(), fd()) == 1, "set up TLS");
  tls_ = std::move(connection);
}

bool Stream::must_wait(int result) const {
  const int error = SSL_get_error(tls_.get(), result);
  return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
}

bool Stream::shake_hands() {
  if (refusal_) return false;
  const int result = SSL_do_handshake(tls_.get());
  if (result == 1) return has_shaken_hands_ = true;
  if (must_wait(result)) return false;
  const long verdict = SSL_get_verify_result(tls_.get());
  refusal_ = last_tls_error();
  if (verdict != X509_V_OK) refusal_ = X509_verify_cert_error_string(verdict);
  return has_ended_ = cannot_write_ = true;
}

bool Stream::read_into(std::string& buffer) {
  if (is_shaking_hands()) return shake_hands();
  static char bytes[kMostInOneGo];
  size_t filled = 0;
  for (bool may_have_more = !has_ended_; may_have_more && filled < sizeof bytes && !has_ended_;) {
    const auto room = static_cast<int>(sizeof bytes - filled);
    const auto length = tls_ ? SSL_read(tls_.get(), &bytes[filled], room)
                             : static_cast<int>(recv(fd(), &bytes[filled], static_cast<size_t>(room), 0));
    if (length > 0) {
      filled += static_cast<size_t>(length);
      may_have_more = tls_ && SSL_has_pending(tls_.get()) == 1;
      continue;
    }
    if (tls_ ? must_wait(length) : length < 0 && errno == EAGAIN) break;
    has_ended_ = true;
    const bool has_failed = tls_ ? SSL_get_error(tls_.get(), length) != SSL_ERROR_ZERO_RETURN : length < 0;
    lacks_close_notify_ =
        tls_ && has_failed && ERR_GET_REASON(ERR_peek_last_error()) == SSL_R_UNEXPECTED_EOF_WHILE_READING;
    was_reset_ = has_failed && !lacks_close_notify_;
    cannot_write_ = cannot_write_ || has_failed;
    ERR_clear_error();
    buffer.append(bytes, filled);
    return true;
  }
  buffer.append(bytes, filled);
  return filled > 0;
}

bool Stream::write_from(std::string& buffer) {
  if (is_shaking_hands()) return shake_hands();
  size_t sent = 0;
  while (sent < buffer.size() && !cannot_write_) {
    const size_t left = std::min(buffer.size() - sent, kMostInOneGo);
    const auto length = tls_ ? SSL_write(tls_.get(), &buffer[sent], static_cast<int>(left))
                             : static_cast<int>(send(fd(), &buffer[sent], left, MSG_NOSIGNAL));
    if (length > 0) sent += static_cast<size_t>(length);
    if (length > 0) continue;
    if (tls_ ? must_wait(length) : errno == EAGAIN) break;
    cannot_write_ = true;
    ERR_clear_error();
  }
  if (cannot_write_) sent = buffer.size();
  buffer.erase(0, sent);
  return sent > 0;
}

void Stream::end(bool with_close_notify) {
  if (with_close_notify && tls_ && has_shaken_hands_ && !cannot_write_) SSL_shutdown(tls_.get());
  ERR_clear_error();
  cannot_write_ = true;
  net::end_properly(fd());
}

}  // namespace sbx::http
