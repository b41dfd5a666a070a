#include "http/exchange.hpp"

#include "util/error.hpp"

namespace sbx::http {
namespace {

// A side is not read while this much of its bytes waits.
constexpr size_t kMostBuffered = kLongestHead;

bool expects_continue(const Head& request) { return request.lists("expect", "100-continue"); }
bool asks_for_websocket(const Head& request) { return request.lists("upgrade", "websocket"); }

}  // namespace

bool Exchange::step() {
  const auto state = [this] { return std::tuple(phase_, from_client_.size(), from_server_.size()); };
  const bool has_moved = move_bytes();
  const auto before = state();
  advance_phase();
  return has_moved || before != state();
}

bool Exchange::move_bytes() {
  bool has_moved = server_.write_from(to_server_);
  has_moved = client_.write_from(to_client_) || has_moved;
  if (from_client_.size() < kMostBuffered && to_server_.size() < kMostBuffered)
    has_moved = client_.read_into(from_client_) || has_moved;
  if (from_server_.size() < kMostBuffered && to_client_.size() < kMostBuffered)
    has_moved = server_.read_into(from_server_) || has_moved;
  return has_moved;
}

void Exchange::rest() {
  for (std::string* buffer : {&from_client_, &to_server_, &from_server_, &to_client_}) {
    if (buffer->empty()) buffer->shrink_to_fit();
  }
}

bool Exchange::is_in_a_hurry() const {
  if (phase_ == Phase::between)
    return client_.is_shaking_hands() || (server_.is_shaking_hands() && !server_.refusal()) || !from_client_.empty();
  return phase_ == Phase::inspecting || phase_ == Phase::lingering;
}

void Exchange::advance_phase() {
  if (client_.cannot_write() && phase_ < Phase::lingering) phase_ = Phase::over;
  try {
    if (phase_ == Phase::between) begin_request();
    if (phase_ == Phase::inspecting) inspect_push();
    if (phase_ == Phase::relaying || phase_ == Phase::discarding) relay_request();
  } catch (const Error& error) {
    refusal_ = judge_.malformed(error.what());
    has_response_ ? void(phase_ = Phase::over) : answer_refusal(false);
  }
  try {
    if (phase_ == Phase::relaying) relay_response();
  } catch (const Error& error) {
    refusal_ = judge_.unsendable(text_of("the server's answer cannot be passed on, as {}", error.what()));
    has_response_ ? void(phase_ = Phase::over) : answer_refusal(false);
  }
  if (phase_ == Phase::tunnelling) tunnel();
  if (phase_ == Phase::closing || phase_ == Phase::lingering) close();
}

void Exchange::begin_request() {
  // A server that speaks unasked is about to close, or has read a request where we have seen none.
  if (!from_server_.empty() || (server_.has_ended() && !server_.refusal())) return void(phase_ = Phase::closing);
  if (to_client_.size() >= kMostBuffered) return;
  if (!request_ && !from_client_.empty()) request_.emplace(true);
  if (!request_ || !request_->take_head(from_client_)) {
    if (client_.has_ended()) phase_ = Phase::closing;
    return;
  }
  if (server_.is_shaking_hands() && !server_.refusal()) return;
  Head& head = request_->head();
  if (auto refusal = judge_.on_request(head, !request_->is_done())) return refuse(std::move(*refusal));
  if (!judge_.is_push(head)) return send_request();
  if (expects_continue(head)) to_client_ += "HTTP/1.1 100 Continue\r\n\r\n";
  head.remove("expect");
  push_ = {};
  phase_ = Phase::inspecting;
}

void Exchange::inspect_push() {
  request_->take_body(from_client_, [this](std::string_view piece) { preamble_ += piece; });
  if (!push_.read_from(preamble_)) {
    if (request_->is_done() || client_.has_ended()) fail("the push is cut short");
    return;
  }
  auto refusal = judge_.on_push(request_->head(), std::exchange(push_, {}));
  refusal ? refuse(std::move(*refusal)) : send_request();
  preamble_ = {};
}

void Exchange::send_request() {
  if (const auto& why = server_.refusal())
    return refuse(
        judge_.unsendable(text_of("nothing was sent to {}, as TLS to it has failed: {}", judge_.host(), *why)));
  Head head = request_->head();
  // After any other upgrade, nothing could be judged.
  if (!asks_for_websocket(head)) head.remove("upgrade");
  for (Field& field : head.fields) {
    if (field.is("upgrade")) field.value = "websocket";
  }
  if (server_.has_tls()) {
    try {
      logins_ = vault_.fill_in(head, judge_.host(), judge_.port());
    } catch (const Error& error) {
      return refuse(judge_.unsendable(error.what()));
    }
  } else if (const auto secret = vault_.wanted_by(head, judge_.host(), judge_.port())) {
    judge_.note_bad_connection(text_of("the secret {} was left out of a request without TLS; use https://", *secret));
  }
  if (forwards_) {
    head.target = text_of("http://{}{}", HostRule{{}, judge_.host(), judge_.port()}.text(),
                          head.target == "*" ? "" : head.target);
    head.remove("proxy-authorization");
    if (!forwards_->empty()) head.fields.push_back({"Proxy-Authorization", *forwards_});
  }
  head.write_to(to_server_);
  if (!preamble_.empty()) request_->write_piece(preamble_, to_server_);
  if (request_->is_done()) request_->write_end(to_server_);
  phase_ = Phase::relaying;
}

// A client that waits to be asked for its body may or may not send it after a refusal.
void Exchange::refuse(Refusal refusal) {
  refusal_ = std::move(refusal);
  phase_ = Phase::discarding;
  if (!request_->is_done() && expects_continue(request_->head())) answer_refusal(false);
}

void Exchange::answer_refusal(bool keeps_alive) {
  std::exchange(refusal_, std::nullopt)
      .value()
      .write_to(to_client_, keeps_alive, request_ && request_->head().method == "HEAD");
  request_.reset();
  phase_ = keeps_alive ? Phase::between : Phase::closing;
}

void Exchange::relay_request() {
  if (!request_->is_done()) {
    const bool sends = phase_ == Phase::relaying && !is_cut_short_;
    request_->take_body(from_client_, [&](std::string_view piece) {
      if (sends) request_->write_piece(piece, to_server_);
    });
    if (sends && request_->is_done()) request_->write_end(to_server_);
  }
  if (phase_ == Phase::discarding && (request_->is_done() || client_.has_ended()))
    return answer_refusal(request_->is_done() && request_->keeps_alive() && refusal_.value().status != 400 &&
                          !server_.has_ended());
  // The server has to learn that its client has gone, or it would go on streaming.
  const bool has_nothing_left = to_server_.empty() && (from_client_.empty() || !request_->is_done());
  if (phase_ == Phase::relaying && client_.has_ended() && has_nothing_left && !std::exchange(has_passed_end_on_, true))
    server_.end();
}

void Exchange::relay_response() {
  while (!has_response_ && phase_ == Phase::relaying) {
    if (!response_) response_.emplace(false, request_->head().method == "HEAD");
    if (response_->take_head(from_server_)) {
      begin_response();
      continue;
    }
    if (server_.has_ended()) phase_ = Phase::closing;  // the client knows best whether to try again
    return;
  }
  if (phase_ != Phase::relaying) return;
  response_->take_body(from_server_, [this](std::string_view piece) { response_->write_piece(piece, to_client_); });
  if (response_->is_done()) return finish_response();
  if (server_.has_ended())
    phase_ = server_.was_reset() && response_->ends_with_connection() ? Phase::over : Phase::closing;
}

void Exchange::begin_response() {
  constexpr int kSwitchingProtocols = 101;
  Head& head = response_->head();
  if (head.status == kSwitchingProtocols &&
      !(asks_for_websocket(request_->head()) && asks_for_websocket(head) && request_->is_done()))
    fail("it switches to a protocol that was not asked for");
  vault_.take_out(head.reason, logins_);
  take_secrets_out(head.fields);
  if (head.status == 401 || head.status == 403) {
    if (const auto stray = vault_.stray_placeholder(request_->head(), judge_.host(), judge_.port()))
      judge_.note_bad_connection(*stray);
  }
  const bool is_early = head.status >= 200 && !request_->is_done();
  if (is_early) head.remove("connection");
  if (is_early) head.fields.push_back({"Connection", "close"});
  head.write_to(to_client_);
  if (head.status == 100) request_->head().remove("expect");  // the body is on its way now
  if (head.status == kSwitchingProtocols) phase_ = Phase::tunnelling;
  if (head.status < 200 && head.status != kSwitchingProtocols) return response_.reset();
  judge_.note_response(request_->head(), head.status);
  has_response_ = true;
  // A server that has refused a body unread would take it for a request that nobody has judged. A client that was
  // never asked for its body may send its next request in that place.
  is_cut_short_ = is_early && (head.status >= 300 || expects_continue(request_->head()));
}

void Exchange::take_secrets_out(std::vector<Field>& fields) const {
  for (Field& field : fields) {
    if (!field.is("content-length")) vault_.take_out(field.value, logins_);
  }
}

void Exchange::finish_response() {
  if (!std::exchange(is_answered_, true)) {
    take_secrets_out(response_->trailers());
    response_->write_end(to_client_);
    is_answered_early_ = !request_->is_done();
  }
  // A server may accept an upload first, and read it afterwards.
  const bool is_sent = to_server_.empty() && (request_->is_done() || client_.has_ended());
  if (!is_sent && !is_cut_short_ && !server_.has_ended() && !server_.cannot_write()) return;
  const bool goes_on = !is_answered_early_ && !is_cut_short_ && request_->keeps_alive() && response_->keeps_alive();
  request_.reset();
  response_.reset();
  has_response_ = is_answered_ = false;
  phase_ = goes_on ? Phase::between : Phase::closing;
}

void Exchange::tunnel() {
  to_server_ += std::exchange(from_client_, {});
  to_client_ += std::exchange(from_server_, {});
  if (client_.has_ended() && to_server_.empty() && !std::exchange(has_passed_end_on_, true)) server_.end();
  if (server_.has_ended() && to_client_.empty()) phase_ = server_.was_reset() ? Phase::over : Phase::closing;
}

void Exchange::close() {
  from_client_.clear();
  from_server_.clear();
  to_server_.clear();
  if (phase_ == Phase::closing && to_client_.empty()) {
    client_.end(!server_.lacks_close_notify());
    server_.end();
    phase_ = Phase::lingering;
  }
  if (phase_ == Phase::lingering && client_.has_ended()) phase_ = Phase::over;
}

}  // namespace sbx::http
