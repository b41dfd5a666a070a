// How many rounds of --explain real programs take, from -p stdio to a policy under which they work.
#include "support/end_to_end.hpp"
#include "support/listener.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

struct Workload {
  const char* name;
  const char* programs;
  const char* preparation;
  const char* command;
  const char* proof;  // succeeds once it has worked
  bool is_server = false;
};

constexpr Workload kWorkloads[] = {
    {"jq", "jq", "echo '{\"a\": 7}' >in", "jq .a in", "grep -x 7 said"},
    {"ffmpeg", "ffmpeg", "printf 'P5 2 2 255 abcd' >in.pgm", "ffmpeg -v error -i in.pgm out.jpg", "test -s out.jpg"},
    {"ImageMagick", "convert", "printf 'P5 2 2 255 abcd' >in.pgm", "convert in.pgm out.png", "test -s out.png"},
    {"ghostscript", "gs", "echo '/Helvetica findfont 9 scalefont setfont 9 9 moveto (a) show showpage' >in",
     "gs -q -sDEVICE=pdfwrite -o out.pdf in", "grep -qa %%EOF out.pdf"},
    {"tar", "tar gzip", "mkdir in; cp note in", "tar czf out in", "tar tf out in/note"},
    {"unzip", "unzip python3", "python3 -m zipfile -c in.zip note", "unzip -q in.zip -d out", "cmp note out/note"},
    {"perl", "perl", "true", "perl -MPOSIX -e 'open F, \">out\" or die; print F floor(2.5)'", "grep -x 2 out"},
    {"gunicorn", "gunicorn curl", R"(printf 'def app(e, s):\n s("200 OK", [])\n return []\n' >app.py)",
     "gunicorn -b 127.0.0.1:$PORT app:app", "curl -fsm 1 127.0.0.1:$PORT", true},
    // initdb wants an account with a name.
    {"PostgreSQL", "postgres unshare", "unshare -U --map-user=1 initdb -N -A trust --no-locale db",
     "postgres -D db -k $PWD -p $PORT -h 127.0.0.1", "grep -q 'ready to accept' said", true},
};

class Rounds : public EndToEnd, public ::testing::WithParamInterface<Workload> {
 protected:
  void SetUp() override {
    // Debian keeps PostgreSQL's programs off the PATH.
    set("PATH", output_of("echo $PATH:$(ls -d $PREFIX/bin/usr/lib/postgresql/*/bin /usr/lib/postgresql/*/bin 2>&- | "
                          "head -n 1)"));
    set("PORT", std::to_string(TcpListener().port));
    REQUIRE(landlock() + ordinary_user() + programs(GetParam().programs));
    ASSERT_WORKS(GetParam().preparation);
  }

  bool works_with(const std::string& options) {
    const Workload& work = GetParam();
    const std::string launch = text_of("rm -rf out* said; sbx {} {} >said 2>&1 </dev/null", options, work.command);
    if (!work.is_server) return sh(text_of("{} && {}", launch, work.proof)).status == 0;
    // gunicorn keeps trying for five seconds.
    return sh(text_of("{} & while kill -0 $! && ! grep -qs Retrying said; do {} && good=1 && break; sleep 0.05; done; "
                      "kill $!; wait; [ $good ]",
                      launch, work.proof))
               .status == 0;
  }

  std::string flags_after(std::string_view start) const {
    const std::string said = read("said");
    const size_t found = said.rfind(start);
    return found == std::string::npos ? "" : ' ' + std::string(split(said.substr(found + start.size()), "\n")[0]);
  }
};

TEST_P(Rounds, ExplainTakesAtMostFour) {
  std::string policy = "-p stdio";
  for (int round = 0; round < 4 && !works_with("--explain " + policy); ++round) {
    policy += flags_after("was denied, add: ");
    if (GetParam().is_server) policy += flags_after("most servers need no more than: ");
  }
  EXPECT_TRUE(works_with(policy)) << policy << '\n' << read("said");
}

TEST_P(Rounds, AnAuditTakesOneEvenWithPathRules) {
  const std::string policy = "-p stdio -v /dev/null";
  ASSERT_TRUE(works_with("--audit " + policy)) << read("said");
  const std::string flags = flags_after("would be denied, add: ");
  EXPECT_TRUE(works_with(policy + flags)) << flags << '\n' << read("said");
  EXPECT_DENIED("sbx " + policy + flags + " probe read $KEY", "EACCES");
}

INSTANTIATE_TEST_SUITE_P(Of, Rounds, ::testing::ValuesIn(kWorkloads),
                         [](const auto& instance) { return instance.param.name; });

}  // namespace
}  // namespace sbx::testing
