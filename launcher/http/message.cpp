#include "http/message.hpp"

#include <strings.h>

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/version.hpp>

#include "base/text.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx::http {
namespace {

namespace beast = boost::beast;

void write_fields(const std::vector<Field>& fields, std::string& out) {
  for (const auto& [name, value] : fields) out.append(name).append(": ").append(value).append("\r\n");
  out += "\r\n";
}

bool is_framing(const Field& field) {
  return field.is("content-length") || field.is("transfer-encoding") || field.is("host");
}

}  // namespace

bool Field::is(std::string_view wanted) const {
  return name.size() == wanted.size() && strncasecmp(name.data(), wanted.data(), wanted.size()) == 0;
}

std::vector<std::string_view> Head::values(std::string_view name) const {
  std::vector<std::string_view> found;
  for (const Field& field : fields) {
    if (field.is(name)) found.emplace_back(field.value);
  }
  return found;
}

bool Head::lists(std::string_view name, std::string_view word) const {
  return std::ranges::any_of(values(name), [&](std::string_view list) {
    return std::ranges::count(split(lower_case(list), ", \t"), word) != 0;
  });
}

void Head::remove(std::string_view name) {
  std::erase_if(fields, [&](const Field& field) { return field.is(name); });
}

void Head::write_to(std::string& out) const {
  const std::string_view protocol = version == 10 ? "HTTP/1.0" : "HTTP/1.1";
  out += status == 0 ? text_of("{} {} {}\r\n", method, target, protocol)
                     : text_of("{} {} {}\r\n", protocol, status, reason);
  write_fields(fields, out);
}

struct Parser::Engine {
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  // Nothing is used if more has to come first.
  virtual size_t feed(std::string_view input) = 0;

  const std::function<void(std::string_view)>* on_piece = nullptr;
  bool has_head = false;
  bool is_finished = false;
  bool is_chunked = false;
  bool needs_end = false;
  bool stays_open = false;
};

template <bool kIsRequest>
class Parser::Beast final : public Engine, beast::http::basic_parser<kIsRequest> {
 public:
  Beast(Parser& owner, bool has_no_body) : owner_(owner) {
    this->header_limit(kLongestHead);
    this->body_limit(UINT64_MAX);
    this->skip(has_no_body);
  }

  size_t feed(std::string_view input) override {
    Code error;
    const size_t used = this->put(boost::asio::buffer(input.data(), input.size()), error);
    if (error && error != beast::http::error::need_more) fail("it is malformed ({})", error.message());
    if (!has_head && (has_head = this->is_header_done())) {
      is_chunked = this->chunked() && !this->is_done();
      needs_end = this->need_eof() && !this->is_done();
      stays_open = this->keep_alive();
    }
    is_finished = this->is_done();
    return used;
  }

 private:
  using Code = beast::error_code;
  using Text = beast::string_view;

  static std::string copy_of(Text text) { return {text.data(), text.size()}; }

  void on_request_impl(beast::http::verb /*known*/, Text method, Text target, int version, Code& /*error*/) override {
    owner_.head_ = {.method = copy_of(method), .target = copy_of(target), .version = version};
  }

  void on_response_impl(int status, Text reason, int version, Code& /*error*/) override {
    owner_.head_ = {.status = status, .reason = copy_of(reason), .version = version};
  }

  void on_field_impl(beast::http::field /*known*/, Text name, Text value, Code& /*error*/) override {
    (has_head ? owner_.trailers_ : owner_.head_.fields).push_back({copy_of(name), copy_of(value)});
  }

#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(beast::http::field known, Text name, Text value, Code& error) override {
    on_field_impl(known, name, value, error);
  }
#endif

  size_t on_body_impl(Text piece, Code& /*error*/) override {
    if (!piece.empty()) (*on_piece)({piece.data(), piece.size()});
    return piece.size();
  }

  size_t on_chunk_body_impl(uint64_t /*left*/, Text piece, Code& error) override { return on_body_impl(piece, error); }
  void on_header_impl(Code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<uint64_t>& /*length*/, Code& /*error*/) override {}
  void on_chunk_header_impl(uint64_t /*size*/, Text /*extensions*/, Code& /*error*/) override {}
  void on_finish_impl(Code& /*error*/) override {}

  Parser& owner_;
};

Parser::Parser(bool is_request, bool has_no_body) : is_request_(is_request) {
  if (is_request) engine_ = std::make_unique<Beast<true>>(*this, false);
  if (!is_request) engine_ = std::make_unique<Beast<false>>(*this, has_no_body);
}

Parser::~Parser() = default;

// The library gets a head only once it is whole, and has neither bare line feeds nor folded lines.
bool Parser::take_head(std::string& input) {
  if (engine_->has_head) return true;
  while (scanned_ == 0 && input.starts_with("\r\n")) input.erase(0, 2);
  for (size_t feed = 0; (feed = input.find('\n', scanned_)) != std::string::npos && feed < kLongestHead;) {
    if (feed == 0 || input[feed - 1] != '\r') fail("a line ends without a carriage return");
    if (is_request_ && (input[scanned_] == ' ' || input[scanned_] == '\t')) fail("a header is folded over two lines");
    const bool is_last = feed == scanned_ + 1;
    scanned_ = feed + 1;
    if (!is_last) continue;
    if (engine_->feed({input.data(), scanned_}) != scanned_ || !engine_->has_head) fail("it is malformed");
    input.erase(0, scanned_);
    vet_framing();
    return true;
  }
  if (input.size() >= kLongestHead) fail("its head is longer than {} bytes", kLongestHead);
  return false;
}

void Parser::vet_framing() const {
  const auto lengths = head_.values("content-length");
  const auto codings = head_.values("transfer-encoding");
  if (!is_request_) {
    if (head_.status < 100) fail("its status is no status");
    return;
  }
  if (lengths.size() + codings.size() > 1) fail("it gives its length twice");
  if (!lengths.empty() && !parse_number(lengths[0], INT64_MAX)) fail("its length is no number");
  if (!codings.empty() && (lower_case(codings[0]) != "chunked" || head_.version < 11))
    fail("it has a transfer coding other than chunked");
  if (head_.values("host").size() > 1) fail("it names its host twice");
  for (const char* name : {"content-length", "transfer-encoding", "host"}) {
    if (head_.lists("connection", name)) fail("it asks for {} to be dropped on the way", name);
  }
  // Some servers take _ for -.
  for (const Field& field : head_.fields) {
    if (!is_framing(field) && is_framing({replace_all(field.name, "_", "-")})) fail("it has the header {}", field.name);
  }
}

void Parser::take_body(std::string& input, const std::function<void(std::string_view)>& on_piece) {
  engine_->on_piece = &on_piece;
  std::string_view rest = input;
  for (size_t used = 1; used > 0 && !rest.empty() && !is_done(); rest.remove_prefix(used)) used = engine_->feed(rest);
  input.erase(0, input.size() - rest.size());
  if (!is_done() && input.size() >= kLongestHead) fail("a chunk's head is longer than {} bytes", kLongestHead);
  if (std::ranges::any_of(trailers_, is_framing)) fail("a trailer speaks of its framing");
}

bool Parser::is_done() const { return engine_->is_finished; }
bool Parser::ends_with_connection() const { return engine_->needs_end; }
bool Parser::keeps_alive() const { return engine_->stays_open; }

void Parser::write_piece(std::string_view piece, std::string& out) const {
  engine_->is_chunked ? out.append(text_of("{:x}\r\n", piece.size())).append(piece).append("\r\n") : out.append(piece);
}

void Parser::write_end(std::string& out) const {
  if (engine_->is_chunked) write_fields(trailers_, out.append("0\r\n"));
}

}  // namespace sbx::http
