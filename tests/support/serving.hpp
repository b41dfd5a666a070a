// For tests of `serving` that run the acceptor.
#pragma once

#include "support/end_to_end.hpp"

namespace sbx::testing {

class WithAcceptor : public EndToEnd {
 protected:
  static constexpr const char* kCalls = R"("syscalls": {"deny": "socket"})";
  static constexpr const char* kBoth = R"("syscalls": {"deny": "socket"}, "paths": {"www": "r", "${PREFIX}": "rx"})";

  void SetUp() override {
    REQUIRE(landlock());
    write("key", "");
    write("www/page", "");
    serve_with(kBoth);
  }

  // Writes p.json.
  void serve_with(std::string_view members, std::string_view others = {}) {
    write("p.json", text_of(R"({{"promises": "stdio rpath wpath cpath inet proc thread exec prot_exec", "system": true,
                                 "paths": {{".": "rwxc", "${{PREFIX}}": "rx"}}, {} "serving": {{{}}}}})",
                            others, members));
  }
};

}  // namespace sbx::testing
