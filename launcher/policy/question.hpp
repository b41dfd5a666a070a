// What `why` and `expect` ask.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sbx {

struct Question {
  enum class Kind : uint8_t { read, write, create, exec, connect, call };

  Kind kind = Kind::read;
  std::string subject;  // a path, HOST:PORT or a call's name

  // A path stays as it was written.
  static Question parse(std::string_view verb, std::string_view subject);
  static Question parse(std::string_view text);

  bool is_about_file() const { return kind <= Kind::exec; }
  std::string_view verb() const;
  std::string text() const;

  friend auto operator<=>(const Question&, const Question&) = default;
};

}  // namespace sbx
