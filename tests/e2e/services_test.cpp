// The examples of docs/embedding.md, with real servers under real process managers.
#include <sys/socket.h>

#include <csignal>

#include "support/end_to_end.hpp"
#include "support/listener.hpp"
#include "support/manual.hpp"
#include "support/postgresql.hpp"
#include "support/stage.hpp"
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
        "assert os.environ['LISTEN_PIDFDID'] == str(os.fstat(os.pidfd_open(os.getpid())).st_ino)\n"
        "c = socket.socket(fileno=3).accept()[0]\nc.recv(999)\nc.send(b'HTTP/1.0 200 OK\\r\\n\\r\\nactivated')");
  for (const char* more : {"", "--pid-ns"}) {
    const auto activator = start(
        text_of("exec systemd-socket-activate -l 127.0.0.1:{} -E LISTEN_PIDFDID=1 $PREFIX/bin/sbx --profile service {} "
                "--allow-syscall pidfd_open "
                "-v . /usr/bin/python3 s.py",
                port_, more));
    EXPECT_TRUE(soon_prints("curl -s $URL/", "activated")) << more;
  }
}

TEST_F(Services, SyslogArrives) {
  REQUIRE(programs("unshare logger") + namespaces());
  const Fd journal = listen_at(at("dev-log"), SOCK_DGRAM);
  write("log",
        "mount -t tmpfs none /mnt; touch /mnt/null; mount --bind /dev/null /mnt/null; ln -s $PWD/dev-log /mnt/log\n"
        "mount -n --move /mnt /dev; sbx --profile service logger launched\n"
        "variables=$(sbx env --profile service); eval \"$variables\"; exec logger exported");
  ASSERT_WORKS("unshare -rm sh -e log");
  for (const char* word : {"launched", "exported"}) {
    char message[256] = {};
    recv(journal.get(), message, sizeof message - 1, MSG_DONTWAIT);
    EXPECT_SAYS(message, word);
  }
}

TEST_F(Services, TheVariablesComeWithAWarningOfALinkThatMayBeSwitched) {
  ASSERT_WORKS("mkdir -p releases/1; ln -s releases/1 current");
  EXPECT_WARNS("sbx env --profile service -v current >/dev/null", "", "current is a link", "releases/1");
  EXPECT_PRINTS("sbx env --profile service -v releases/1 -v /lib 2>&1 >/dev/null", "");
}

TEST_F(Services, PsTellsAConfinedProcessFromAFreeOne) {
  write("ask",
        "until [ -e ready ]; do sleep 0.01; done; rm ready; sbx ps $1 >said; echo $? $(cut -d' ' -f3,4 said); kill $1");
  EXPECT_PRINTS(
      "for before in 'sbx --deny inet' '' 'sbx --timeout 100'; do $before sh -c 'echo >ready; exec sleep 100' & "
      "sh ask $!; done",
      "0 1 more\n1 no more\n1 no more");
  EXPECT_SAYS(read("said"), "supervises a sandbox");
  EXPECT_REFUSES("sbx ps 99999999", "no process");
  EXPECT_REFUSES("sbx ps ../self", "process id");
}

TEST_F(Services, PostgreSql) {
  set("PATH", output_of(kPathWithPostgreSql));
  REQUIRE(programs("postgres unshare") + namespaces());
  write("postgres.json", example("postgres.json"));
  write("ask.py", kPostgreSqlClient);
  ASSERT_WORKS("mkdir run; unshare -U --map-user=1 initdb -N -A trust -U boss --no-locale db");
  set("PGPORT", std::to_string(port_));
  const auto server = start(example("run-postgres"));
  ASSERT_TRUE(soon_prints("python3 ask.py $PGPORT 'create table t as select 6 * 7000; table t' 42000", "True"));
  EXPECT_PRINTS("python3 ask.py $PGPORT \"select pg_read_file('$KEY')\" 'Permission denied'", "True");
  server->signal(SIGINT);
  const Outcome ended = server->finish();
  EXPECT_EQ(ended.status, 0) << ended;
  EXPECT_EQ(ended.err.find("not permitted"), std::string::npos) << ended;
}

TEST_F(Services, Gunicorn) {
  REQUIRE(programs("gunicorn"));
  write("gunicorn.json", example("gunicorn.json"));
  const std::string app =
      "import os\ndef app(e, start):\n start('200 OK', [])\n"
      " try: return [open(os.environ['KEY'], 'rb').read()]\n except PermissionError: return [b'first']\n";
  write("site/app.py", app);
  set("GUNICORN_CMD_ARGS", text_of("-b 127.0.0.1:{}", port_));
  const auto server = start("mkdir run; " + example("run-gunicorn"));
  ASSERT_TRUE(soon_prints("curl -s $URL", "first"));
  write("site/app.py", replace_all(app, "first", "second"));
  server->signal(SIGHUP);
  EXPECT_TRUE(soon_prints("curl -s $URL", "second"));
  server->signal(SIGTERM);
  EXPECT_EQ(server->finish().status, 0);
}

// In a network of its own, because pm2 asks for news of its releases.
TEST_F(Services, Pm2) {
  REQUIRE(programs("node") + namespaces());
  for (const char* name : {"node.json", "ecosystem.config.js"}) write(name, example(name));
  write("site/server.js",
        "require('http').createServer((q, r) => require('fs').readFile(process.env.KEY, (e) => "
        "r.end(`${e.code} ${process.connected}\\n`))).listen(8000, '127.0.0.1', () => process.send('ready'))");
  set("PM2", staged_npm_packages() + "/bin/pm2");
  EXPECT_PRINTS(
      "sbx --pid-ns --no-network sh -c '$PM2 start ecosystem.config.js >&2; "
      "curl -s --retry 30 --retry-connrefused 127.0.0.1:8000; sbx ps $($PM2 pid web) >&2; echo $?'",
      "EACCES true\n0");
}

}  // namespace
}  // namespace sbx::testing
