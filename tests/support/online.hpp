// For tests against the servers of mock_internet.py, in a network namespace of the test's own.
#pragma once

#include "support/end_to_end.hpp"
#include "support/manual.hpp"

namespace sbx::testing {

class Online : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(namespaces() + programs("python3 ip unshare curl"));
    write("../internet.py", source_file("tests/support/mock_internet.py"));
    write("www/index.html", "page\n");
    write("../seen", "");
  }

  // `get URL` prints the page, or "no".
  std::string online(const std::string& script) {
    write("../bin/get", "#!/bin/sh\nfor url; do curl -fs -m 20 \"$url\" || echo no; done\n", 0755);
    write("../script", "PATH=$TOP/bin:$PATH\n" + script);
    return "unshare -Urnm python3 ../internet.py ../script";
  }

  bool saw(std::string_view text) const { return read("../seen").find(text) != std::string::npos; }
};

}  // namespace sbx::testing
