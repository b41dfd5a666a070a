// What `why` and `expect` ask.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sbx {

struct Question {
  enum class Kind : uint8_t { read, write, create, exec, connect, call, request, push };

  Kind kind = Kind::read;
  std::string subject;  // a path, HOST:PORT, a call's name, or what an HTTP or a push rule would say

  // A path stays as it was written.
  static Question parse(std::string_view verb, std::string_view subject);
  static Question parse(std::string_view text);

  bool is_about_file() const { return kind <= Kind::exec; }
  std::string_view verb() const;
  std::string text() const;

  friend auto operator<=>(const Question&, const Question&) = default;
};

}  // namespace sbx
