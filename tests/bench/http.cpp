// What secrets and rules cost: at a launch, for each request, in bulk, and in memory.
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>

#include "bench/benchmarks.hpp"
#include "support/listener.hpp"
#include "support/process.hpp"
#include "util/environment.hpp"
#include "util/files.hpp"

namespace sbx::bench {
namespace {

testing::Invocation shell(const std::string& script) {
  return {{"/bin/sh", "-c", script}, Environment::of_this_process().entries(), working_directory()};
}

double requests_a_second(const std::string& prefix, uint16_t port) {
  const std::string report =
      testing::Process(
          shell(text_of("{} sh -c 'wrk -t1 -c16 -d4s -H \"Authorization: Bearer $TOKEN\" https://localhost:{}/small'",
                        prefix, port)))
          .finish()
          .out;
  constexpr std::string_view kLabel = "Requests/sec:";
  if (report.find(kLabel) == std::string::npos || report.find("Non-2xx") != std::string::npos)
    throw std::runtime_error("nginx did not serve: " + report);
  return std::stod(report.substr(report.find(kLabel) + kLabel.size()));
}

}  // namespace

void secrets(const testing::Scratch& top) {
  setenv("TOKEN", "a-made-up-token", 1);
  race("Launching /bin/true under --profile claude", 100,
       {{"--allow-host", command("sbx --profile claude --allow-host a.test /bin/true")},
        {"--secret", command("sbx --profile claude --allow-host a.test --secret TOKEN@a.test /bin/true")}});
  if (!is_installed("nginx") || !is_installed("wrk")) return;

  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  const uint16_t port = testing::TcpListener().port;
  top.write("work/www/small", std::string(1 << 10, 'x'));
  top.write("work/nginx.conf",
            text_of(R"(daemon off; master_process off; pid nginx.pid; events {{ worker_connections 4096; }}
      http {{ access_log off; keepalive_requests 100000000; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
        uwsgi_temp_path .; scgi_temp_path .; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        server {{ listen 127.0.0.1:{} ssl; root www; }} }})",
                    port));
  command("truncate -s 512M www/big")();
  command(
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -addext "
      "subjectAltName=DNS:localhost -out cert.pem -keyout key.pem")();
  setenv("SSL_CERT_FILE", top.at("work/cert.pem").c_str(), 1);
  const testing::Process nginx(shell("exec nginx -e stderr -p $PWD -c nginx.conf"));
  testing::await_listener(port);
  top.write(
      "work/p.json",
      text_of(
          R"({{"secrets": {{"TOKEN": {{"hosts": "localhost:{0}"}}}}, "network": {{"http": "GET localhost:{0}/*"}}}})",
          port));
  const std::string judged = "sbx --policy p.json";
  const auto download = [](std::string_view prefix, uint16_t from) {
    return command(text_of("{} curl -fsk --http1.1 https://localhost:{}/big", prefix, from));
  };

  std::vector<std::pair<std::string, double>> rates{{"direct", requests_a_second("", port)},
                                                    {"through sbx", requests_a_second(judged, port)}};
  std::vector<Contestant> downloads{{"direct", download("", port)}, {"through sbx", download(judged, port)}};
  std::optional<testing::Process> rival;
  if (is_installed("mitmdump")) {
    const uint16_t its = testing::TcpListener().port;
    rival.emplace(shell(text_of(
        "exec mitmdump -qk --listen-host 127.0.0.1 -p {} -m reverse:https://localhost:{} --set stream_large_bodies=1m",
        its, port)));
    testing::await_listener(its);
    rates.emplace_back("through mitmproxy", requests_a_second("", its));
    downloads.push_back({"through mitmproxy", download("", its)});
  }
  std::puts("Requests a second for 1 KiB, on 16 TLS connections that are kept alive (higher is better)");
  for (const auto& [name, rate] : rates)
    std::puts(text_of("  {:<44} {:>9.0f} {:>9.3f}", name, rate, rate / rates[0].second).c_str());
  race("\nReceiving 512 MiB over TLS", 5, downloads);

  top.write("work/hold.py", text_of(R"(import http.client, ssl, time
context = ssl.create_default_context()
held = [http.client.HTTPSConnection("localhost", {}, context=context) for _ in range(1000)]
for connection in held:
    connection.request("GET", "/small")
    assert len(connection.getresponse().read()) == 1024
open("held", "w")
time.sleep(1000))",
                                    port));
  const testing::Process holder(shell(text_of("exec {} python3 hold.py", judged)));
  if (!testing::eventually([] { return access("held", F_OK) == 0; }))
    throw std::runtime_error("the connections were not made");
  std::puts(text_of("sbx's processes with 1,000 TLS connections open: {}\n", sbx_memory()).c_str());
}

}  // namespace sbx::bench
