// The examples of docs/embedding.md, with real servers under real process managers.
#include <sys/socket.h>

#include "support/end_to_end.hpp"
#include "support/listener.hpp"
#include "support/manual.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

class Services : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(landlock() + ordinary_user() + programs("nginx redis-server redis-cli curl"));
    for (const char* name : {"redis.json", "nginx.json"}) write(name, example(name));
    write("www/index.html", "first\n");
    write("www/next/index.html", "second\n");
    top_.directory("work/data");
    write("redis.conf", text_of("bind 127.0.0.1\nport {}\ndir {}\nenable-protected-configs yes\n", port_, at("data")));
    configure_nginx("www");
    set("REDIS", text_of("redis-cli -p {}", port_));
    set("URL", text_of("http://127.0.0.1:{}", port_));
  }

  std::string example(std::string_view name) const {
    std::string text = replace_all(example_in("docs/embedding.md", name), "/srv/app", top_.at("work"));
    for (const std::string program : {"sbx-launch", "redis-server"})
      text = replace_all(text, "/usr/bin/" + program, output_of("command -v " + program));
    return text;
  }

  void configure_nginx(std::string_view root) {
    std::string scratch;
    for (const char* kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"})
      scratch += text_of("{}_temp_path {};", kind, at("data"));
    write("nginx.conf",
          text_of("pid {0}/pid; error_log {0}/log; events {{}} http {{ access_log off; {1} server {{ listen "
                  "127.0.0.1:{2}; root {3}; location /vault/ {{ root {4}; }} }} }}",
                  at("data"), scratch, port_, at(root), top_.path()));
  }

  bool soon_prints(const std::string& script, std::string_view expected) const {
    return eventually([&] { return static_cast<bool>(prints(script, expected)); });
  }

  void expect_nginx(const std::string& reload, const std::string& stop) {
    ASSERT_TRUE(soon_prints("curl -s $URL/", "first")) << read("data/log");
    EXPECT_PRINTS("curl -so /dev/null -w '%{http_code}' $URL/vault/key", "403");
    configure_nginx("www/next");
    ASSERT_WORKS(reload);
    EXPECT_TRUE(soon_prints("curl -s $URL/", "second")) << read("data/log");
    ASSERT_WORKS(stop);
    EXPECT_TRUE(soon_prints("curl -s $URL/; echo $?", "7"));
  }

  void expect_redis(const std::string& restart, const std::string& stop) {
    ASSERT_TRUE(soon_prints("$REDIS set k kept", "OK"));
    EXPECT_PRINTS("$REDIS bgsave | cut -c1-10", "Background");
    EXPECT_TRUE(eventually([&] { return exists("data/dump.rdb"); }));
    EXPECT_TRUE(soon_prints("$REDIS save", "OK"));
    EXPECT_PRINTS(
        "$REDIS config set dir $TOP/vault; $REDIS save | cut -c1-3; $REDIS config set dir $PWD/data; ls ../vault",
        "OK\nERR\n\nOK\nkey");
    ASSERT_WORKS(restart);
    EXPECT_TRUE(soon_prints("$REDIS get k", "kept"));
    ASSERT_WORKS(stop);
    EXPECT_TRUE(soon_prints("$REDIS ping || echo down", "down"));
  }

  // Process managers put their services in groups of their own, which a pid namespace ends with the test all the same.
  std::unique_ptr<Process> manage(const std::string& manager) { return start("exec sbx --pid-ns " + manager); }

  std::unique_ptr<Process> under_supervisord(const std::string& program) {
    write("s.conf",
          text_of("[supervisord]\nnodaemon=true\nsilent=true\nchildlogdir={0}\n[unix_http_server]\nfile={0}/s\n"
                  "[rpcinterface:supervisor]\nsupervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_"
                  "rpcinterface\n"
                  "[supervisorctl]\nserverurl=unix://{0}/s\n{1}\nstartsecs=0\n",
                  top_.at("work"), program));
    return manage("supervisord -c s.conf");
  }

  std::unique_ptr<Process> under_runit(std::string_view script) {
    write("service/run", example(script), 0755);
    return manage("runsv service >/dev/null");
  }

  uint16_t port_ = TcpListener().port;
};

TEST_F(Services, NginxUnderSupervisordByVariables) {
  REQUIRE(programs("supervisord") + namespaces());
  const auto manager = under_supervisord(output_of(example("make-nginx.ini")));
  expect_nginx("supervisorctl -c s.conf signal HUP nginx", "supervisorctl -c s.conf stop nginx");
}

TEST_F(Services, RedisUnderSupervisordByTheLauncher) {
  REQUIRE(programs("supervisord") + namespaces());
  const auto manager = under_supervisord(example("redis.ini"));
  expect_redis("supervisorctl -c s.conf restart redis", "supervisorctl -c s.conf stop redis");
}

TEST_F(Services, NginxUnderRunitByTheLauncher) {
  REQUIRE(programs("runsv sv") + namespaces());
  const auto manager = under_runit("run");
  expect_nginx("test $(cat service/supervise/pid) = $(cat data/pid) && sv hup ./service", "sv down ./service");
}

TEST_F(Services, RedisUnderRunitByVariables) {
  REQUIRE(programs("runsv sv") + namespaces());
  const auto manager = under_runit("run-with-variables");
  expect_redis("sv -w 30 restart ./service", "sv down ./service");
}

TEST_F(Services, TheUnitsAreValid) {
  REQUIRE(programs("systemd-analyze"));
  write("sbx-redis.service", example("redis.service"));
  write("sbx-nginx.service", output_of(example("make-nginx.service")) + '\n');
  EXPECT_PRINTS(
      "systemd-analyze verify --man=no --recursive-errors=no ./sbx-*.service 2>&1; echo $?; grep -c SBX_POLICY= "
      "sbx-nginx.service",
      "0\n1");
}

TEST_F(Services, ReadinessReachesTheManager) {
  const std::string unit = example("redis.service");
  const std::string by_launcher = "exec " + unit.substr(unit.find("ExecStart=") + 10);
  const std::string by_variables =
      replace_all(example("run-with-variables"), "redis.conf", "redis.conf --supervised systemd");
  int round = 0;
  for (const std::string& script : {by_launcher, by_variables}) {
    for (const char* kind : {"", "@"}) {
      const std::string name = kind + top_.at(text_of("notify{}", ++round));
      const Fd manager = listen_at(name, SOCK_DGRAM);
      set("NOTIFY_SOCKET", name);
      const auto service = start(script);
      EXPECT_TRUE(eventually([&] {
        char message[256] = {};
        return recv(manager.get(), message, sizeof message - 1, MSG_DONTWAIT) > 0 &&
               std::string_view(message).starts_with("READY=1");
      })) << name
          << script;
    }
  }
}

TEST_F(Services, SocketActivation) {
  REQUIRE(programs("systemd-socket-activate python3") + namespaces());
  write("s.py",
        "import os, socket\nassert os.environ['LISTEN_PID'] == str(os.getpid())\n"
        "c = socket.socket(fileno=3).accept()[0]\nc.recv(999)\nc.send(b'HTTP/1.0 200 OK\\r\\n\\r\\nactivated')");
  for (const char* more : {"", "--pid-ns"}) {
    const auto activator =
        start(text_of("exec systemd-socket-activate -l 127.0.0.1:{} $PREFIX/bin/sbx --profile service {} "
                      "-v . /usr/bin/python3 s.py",
                      port_, more));
    EXPECT_TRUE(soon_prints("curl -s $URL/", "activated")) << more;
  }
}

}  // namespace
}  // namespace sbx::testing
