// For tests against mock_service.py, whose certificate is from an authority that $SSL_CERT_FILE names.
#pragma once

#include "support/online.hpp"

namespace sbx::testing {

class OnlineService : public Online {
 protected:
  void SetUp() override {
    Online::SetUp();
    REQUIRE(landlock() + programs("openssl"));
    for (const char* name : {"mock_service.py", "mock_model.py"})
      write(text_of("../{}", name), source_file(text_of("tests/support/{}", name)));
    write("../token", kSecret);
    ASSERT_WORKS(R"sh(
        cd ..; new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        $new -subj /CN=company -addext keyUsage=keyCertSign -out ca.pem -keyout ca.key 2>&1
        names=$(printf DNS:%s, '*.public.test' github.com api.github.com registry.npmjs.org api.anthropic.com api.openai.com)
        $new -subj /CN=mock -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:false \
            -addext subjectAltName=${names}IP:203.0.113.1 -out leaf.pem -keyout leaf.key 2>&1
        cat leaf.pem leaf.key >tls.pem)sh");
  }

  // $TOKEN is the service's. `ask URL OPTION…` is curl with that token, and prints the answer whatever its status.
  std::string with_service(const std::string& script) {
    write("../bin/ask", "#!/bin/sh\ncurl -s -m 20 -H \"Authorization: Bearer $TOKEN\" \"$@\" || echo no\n", 0755);
    return online(
        "export SSL_CERT_FILE=$TOP/ca.pem TOKEN=$(cat ../token) A=https://a.public.test B=https://b.public.test\n" +
        script);
  }

  // Python that has `dial()` for a TLS connection, and `status(bytes)` for the answer to a request on one of its own.
  static constexpr std::string_view kRawClient = R"(
import http.client, os, socket, ssl
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
def dial(host="a.public.test", name=None):
    return context.wrap_socket(socket.create_connection((host, 443), 20), server_hostname=name or host)
def status(request, connection=None):
    connection = connection or dial()
    connection.sendall(request)
    response = http.client.HTTPResponse(connection)
    response.begin()
    response.read()
    return response.status
HOST = b"Host: a.public.test\r\n"
)";
};

}  // namespace sbx::testing
