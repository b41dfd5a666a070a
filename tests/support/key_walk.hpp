// Tries the samples of key_samples.hpp by one way of starting a sandbox after another.
#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include "support/end_to_end.hpp"
#include "support/key_samples.hpp"
#include "support/listener.hpp"

namespace sbx::testing {

class KeyWalk : public EndToEnd {
 protected:
  void prepare_samples() {
    ASSERT_WORKS(kKeySampleFiles);
    notified_ = listen_at(top_.at("notify"), SOCK_STREAM);
    set("PORT", std::to_string(server_.port));
    set("TMPDIR", top_.at("tmp"));
    set("OUTER_PID", std::to_string(getpid()));
    set("OUTER_DEV", output_of("stat -c %d /dev"));
    set("OUTER_NET", output_of("stat -Lc %i /proc/self/ns/net"));
  }

  // `start` is the start of a command line that runs the rest under the policy in sample.json.
  Outcome try_sample(const KeySample& sample, const std::string& policy, std::string_view start) {
    write("sample.json", policy);
    set("WITNESS", sample.script());
    const std::string notify = sample.key == "notify_socket" ? "export NOTIFY_SOCKET=$TOP/notify; " : "";
    return sh_or_refusal(text_of("{}{} sh -c \"$WITNESS\" 7<note", notify, start));
  }

  void expect_in_force_or_refused(const KeySample& sample, std::string_view way, std::string_view start) {
    const Outcome outcome = try_sample(sample, sample.policy(), start);
    const int in_force = sample.variant == "timeout" ? 124 : KeySample::kInForce;
    EXPECT_EQ(outcome.status, sample.is_refused_by(way) ? 125 : in_force) << sample.name() << " by " << way << outcome;
    if (outcome.status != 125) return;
    const std::string_view refined = way == "container" ? "" : sample.base.substr(0, sample.base.find(':'));
    const bool base_comes_first = refined == R"("project")" || refined == R"("private_tmp")";
    EXPECT_NE(outcome.err.find(base_comes_first ? refined.substr(1, refined.size() - 2) : sample.key),
              std::string::npos)
        << "the refusal does not name the key" << outcome;
  }

 private:
  TcpListener server_;
  Fd notified_;
};

}  // namespace sbx::testing
