// Carries HTTP between a client and its server, one request at a time, each after it has been judged.
#pragma once

#include "http/judge.hpp"
#include "http/stream.hpp"
#include "http/vault.hpp"

namespace sbx::http {

class Exchange {
 public:
  // See Handover for `forwards`.
  Exchange(const Judge& judge, Vault& vault, Stream& client, Stream& server, std::optional<std::string> forwards)
      : judge_(judge), vault_(vault), client_(client), server_(server), forwards_(std::move(forwards)) {}

  // Returns whether anything has moved.
  bool step();
  // Gives back the memory of buffers that are empty.
  void rest();

  bool has_passed_end_on() const { return has_passed_end_on_; }
  bool is_over() const { return phase_ == Phase::over; }
  // Whether it waits for something that should not take long: a handshake, the rest of a head or of the list of refs in
  // a push, or a hang-up.
  bool is_in_a_hurry() const;

 private:
  enum class Phase : uint8_t {
    between,     // requests
    inspecting,  // the start of a push
    relaying,
    discarding,  // the rest of a request that is refused
    tunnelling,
    closing,
    lingering,  // until the client has closed too, or the answer might be reset before it is read
    over,
  };

  bool move_bytes();
  void begin_request();
  void inspect_push();
  void send_request();
  void refuse(Refusal refusal);
  void answer_refusal(bool keeps_alive);
  void relay_request();
  void relay_response();
  void begin_response();
  void take_secrets_out(std::vector<Field>& fields) const;
  void finish_response();
  void tunnel();
  void close();
  void advance_phase();

  const Judge& judge_;
  Vault& vault_;
  Stream& client_;
  Stream& server_;
  const std::optional<std::string> forwards_;
  Phase phase_ = Phase::between;
  std::string from_client_;
  std::string to_server_;
  std::string from_server_;
  std::string to_client_;
  std::string preamble_;  // of a push
  Push push_;
  Vault::Logins logins_;  // of the request
  std::optional<Parser> request_;
  std::optional<Parser> response_;
  std::optional<Refusal> refusal_;
  bool has_response_ = false;  // the final one's head has gone on
  bool is_answered_ = false;   // and all of it
  bool is_answered_early_ = false;
  bool is_cut_short_ = false;  // the request will not be sent whole
  bool has_passed_end_on_ = false;
};

}  // namespace sbx::http
