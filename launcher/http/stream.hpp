// A socket that does not block, with or without TLS.
#pragma once

#include <optional>

#include "http/authority.hpp"
#include "kernel/fd.hpp"

namespace sbx::http {

// Whether a name that a client presents is the one that it has dialled.
bool is_same_host(const std::string& dialled, std::string_view presented);

// Both sides' settings. They are made at the first connection, as reading the trusted certificates takes long.
class Tls {
 public:
  Tls(Authority* authority, std::string trusted) : authority_(authority), trusted_(std::move(trusted)) {}

  using Connection = Owned<SSL, SSL_free>;
  // `host` has to outlast them.
  Connection to_client(const std::string& host);
  Connection to_server(const std::string& host);

  struct Hello {
    enum class State : uint8_t { incomplete, malformed, whole } state = State::incomplete;
    std::string name;
  };
  // From the first bytes that a client has sent.
  Hello read_hello(std::string_view bytes);

 private:
  using Context = Owned<SSL_CTX, SSL_CTX_free>;

  Authority* authority_;
  std::string trusted_;
  Context clients_;
  Context servers_;
  Context hellos_;
};

class Stream {
 public:
  explicit Stream(Fd socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }
  void begin_tls(Tls::Connection connection);
  bool has_tls() const { return tls_ != nullptr; }

  // Each returns whether it got anywhere. Until the handshake is over, they drive that.
  bool read_into(std::string& buffer);
  bool write_from(std::string& buffer);
  // Nothing more will be written.
  void end(bool with_close_notify = true);

  bool is_shaking_hands() const { return tls_ && !has_shaken_hands_; }
  bool has_ended() const { return has_ended_; }  // or has failed
  bool cannot_write() const { return cannot_write_; }
  bool was_reset() const { return was_reset_; }
  // It has closed without ending TLS, so what it sent may have been cut short.
  bool lacks_close_notify() const { return lacks_close_notify_; }
  // Why the handshake has failed, if it has.
  const std::optional<std::string>& refusal() const { return refusal_; }

 private:
  bool shake_hands();
  bool must_wait(int result) const;

  Fd socket_;
  Tls::Connection tls_;
  bool has_shaken_hands_ = false;
  bool has_ended_ = false;
  bool cannot_write_ = false;
  bool was_reset_ = false;
  bool lacks_close_notify_ = false;
  std::optional<std::string> refusal_;
};

}  // namespace sbx::http
