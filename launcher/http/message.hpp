// HTTP/1.1 messages. Only message.cpp sees the parser's library.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sbx::http {

inline constexpr size_t kLongestHead = 64 << 10;

struct Field {
  std::string name;
  std::string value;

  bool is(std::string_view lower_case_name) const;
};

struct Head {
  std::string method;  // of a request
  std::string target;
  int status = 0;  // of a response
  std::string reason;
  int version = 11;
  std::vector<Field> fields;

  std::vector<std::string_view> values(std::string_view lower_case_name) const;
  // Whether the comma-separated lists of that name have this word, in any case.
  bool lists(std::string_view lower_case_name, std::string_view lower_case_word) const;
  void remove(std::string_view lower_case_name);
  void write_to(std::string& out) const;
};

// One message. Whatever is passed on is written afresh from what was understood, so the other end cannot read it in
// another way. It throws an Error for what is malformed, or framed in two ways.
class Parser {
 public:
  explicit Parser(bool is_request, bool has_no_body = false);
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser();

  // Each takes what it has used off `input`. The first returns whether the head is there now.
  bool take_head(std::string& input);
  void take_body(std::string& input, const std::function<void(std::string_view)>& on_piece);

  Head& head() { return head_; }
  std::vector<Field>& trailers() { return trailers_; }
  bool is_done() const;
  bool ends_with_connection() const;
  bool keeps_alive() const;

  // In the message's own framing.
  void write_piece(std::string_view piece, std::string& out) const;
  void write_end(std::string& out) const;

 private:
  struct Engine;
  template <bool kIsRequest>
  class Beast;

  void vet_framing() const;

  std::unique_ptr<Engine> engine_;
  const bool is_request_;
  Head head_;
  std::vector<Field> trailers_;
  size_t scanned_ = 0;
};

}  // namespace sbx::http
