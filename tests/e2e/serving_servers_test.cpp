// Real servers under policies that `learn --serving` has written. Each reads conf/key as it starts, and can be asked to
// read it again.
#include <csignal>

#include "support/end_to_end.hpp"
#include "support/listener.hpp"
#include "support/postgresql.hpp"

namespace sbx::testing {
namespace {

class RealServers : public EndToEnd {
 protected:
  struct Script {
    std::string start;
    std::string work;  // prints "page"
    std::string pry;   // succeeds if it gets the key
    int stop = SIGTERM;
  };

  void SetUp() override {
    REQUIRE(landlock(8) + ordinary_user() + programs("curl jq"));
    write("conf/key", "# pried\n");
    write("www/page", "page\n");
    top_.directory("work/data");
    set("PORT", std::to_string(port_));
    set("GET", text_of("curl -sf http://127.0.0.1:{}", port_));
  }

  bool soon_prints(const std::string& script, std::string_view expected) const {
    return eventually([&] { return static_cast<bool>(prints(script, expected)); });
  }

  void run(const std::string& how, const Script& script, const std::function<void()>& meanwhile) {
    const auto server = start(text_of("exec sbx {} -- {}", how, script.start));
    const bool works = soon_prints(script.work, "page");
    if (works) meanwhile();
    server->signal(script.stop);
    const Outcome ended = server->finish();
    EXPECT_TRUE(works) << how << ended << read("p.json");
  }

  // `more` has to work in each run.
  void expect_narrowed(
      const Script& script, const std::function<void()>& more = [] {}) {
    run("learn --serving -o p.json", script, more);
    run("--policy p.json", script, [&] {
      EXPECT_NE(sh(script.pry).status, 0) << read("p.json");
      more();
      EXPECT_PRINTS(script.work, "page");
      EXPECT_NE(sh(script.pry).status, 0);
    });
    ASSERT_WORKS("jq 'del(.serving)' p.json >whole.json");
    run("--policy whole.json", script, [&] { EXPECT_EQ(sh(script.pry).status, 0); });
    RecordProperty("calls", output_of("sbx describe p.json | grep 'calls are left'"));
  }

  static Script over_http(std::string start) {
    return {std::move(start), "$GET/www/page", "$GET/conf/key | grep pried"};
  }

  uint16_t port_ = TcpListener().port;
};

TEST_F(RealServers, NginxStillReloadsAndRotatesItsLogs) {
  REQUIRE(programs("nginx"));
  write(
      "conf/nginx.conf",
      text_of("daemon off; pid data/pid; error_log data/errors; include key; events {{}} http {{ access_log data/log; "
              "client_body_temp_path data; proxy_temp_path data; fastcgi_temp_path data; uwsgi_temp_path data; "
              "scgi_temp_path data; server {{ listen 127.0.0.1:{}; root .; include version; }} }}",
              port_));
  int version = 0;
  const auto configure = [&] { write("conf/version", text_of("location /version {{ return 200 {}; }}", ++version)); };
  configure();
  expect_narrowed(over_http("nginx -e stderr -p $PWD -c conf/nginx.conf"), [&] {
    configure();
    ASSERT_WORKS("kill -HUP $(cat data/pid)");
    EXPECT_TRUE(soon_prints("$GET/version", std::to_string(version)));
    ASSERT_WORKS("mv data/log data/log.1; kill -USR1 $(cat data/pid)");
    EXPECT_TRUE(soon_prints("$GET/www/page && grep -sq page data/log", "page"));
  });
}

TEST_F(RealServers, Redis) {
  REQUIRE(programs("redis-server redis-cli"));
  write("conf/key", "user default on nopass ~* &* +@all\n");
  set("ASK", text_of("redis-cli -p {}", port_));
  expect_narrowed({"redis-server --bind 127.0.0.1 --port $PORT --dir $PWD/data --aclfile $PWD/conf/key",
                   "$ASK set k page >/dev/null && $ASK get k", "$ASK acl load | grep -x OK"},
                  [&] {
                    ASSERT_WORKS("rm -f data/dump.rdb; $ASK bgsave >/dev/null");
                    EXPECT_TRUE(eventually([&] { return exists("data/dump.rdb"); }));
                    EXPECT_TRUE(soon_prints("$ASK save", "OK"));
                  });
}

TEST_F(RealServers, PostgreSql) {
  set("PATH", output_of(kPathWithPostgreSql));
  REQUIRE(programs("postgres unshare python3") + namespaces());
  write("ask.py", kPostgreSqlClient);
  write("conf/key", "local all all trust # pried\n");
  ASSERT_WORKS("mkdir run; unshare -U --map-user=1 initdb -N -A trust -U boss --no-locale data >/dev/null");
  expect_narrowed(
      {"postgres -D $PWD/data -k $PWD/run -p $PORT -h '' -F -c hba_file=$PWD/conf/key",
       "python3 ask.py $PORT 'drop table if exists t; create table t as select 6 * 7000; checkpoint; table t' "
       "42000 | sed s/True/page/",
       "python3 ask.py $PORT \"select pg_read_file('$PWD/conf/key')\" pried | grep True", SIGINT});
}

TEST_F(RealServers, Gunicorn) {
  REQUIRE(programs("gunicorn"));
  write("site/app.py", R"(KEY = open("conf/key").read()
def app(request, respond):
    body = open("." + request["PATH_INFO"], "rb").read()
    respond("200 OK", [])
    return [body])");
  set("TMPDIR", at("data"));
  expect_narrowed(over_http("gunicorn -w 2 --graceful-timeout 2 -b 127.0.0.1:$PORT --pythonpath site app:app"));
}

TEST_F(RealServers, Node) {
  REQUIRE(programs("node"));
  write("site/server.js", R"(const fs = require("fs");
fs.readFileSync("conf/key");
require("http").createServer((request, response) => fs.readFile("." + request.url, (error, body) => {
  response.statusCode = error ? 403 : 200;
  response.end(body);
})).listen(process.env.PORT, "127.0.0.1");)");
  expect_narrowed(over_http("node site/server.js"));
}

TEST_F(RealServers, Java) {
  REQUIRE(programs("java javac"));
  write("site/Server.java", R"(import java.nio.file.*;
public class Server {
  public static void main(String[] arguments) throws Exception {
    Files.readAllBytes(Path.of("conf/key"));
    var address = new java.net.InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
    var server = com.sun.net.httpserver.HttpServer.create(address, 0);
    server.createContext("/", exchange -> {
      try (exchange) {
        byte[] body = Files.readAllBytes(Path.of("." + exchange.getRequestURI()));
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
      }
    });
    server.start();
  }
})");
  ASSERT_WORKS("javac site/Server.java");
  expect_narrowed(over_http("java -XX:-UsePerfData -cp site Server $PORT"));
}

}  // namespace
}  // namespace sbx::testing
