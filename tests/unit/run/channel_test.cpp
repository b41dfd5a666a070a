#include "run/channel.hpp"

#include <thread>

#include "support/unit.hpp"

namespace sbx::testing {
namespace {

using run::Channel;
using run::Message;

TEST(Channels, FramesKeepTheirBoundsWhateverTheirSize) {
  const auto ends = Channel::make_pair();
  const std::string large(3 << 20, 'x');
  const std::jthread sender([&] {
    ends.first.send({Message::Kind::start, -3, large}, std::array{STDERR_FILENO, -ENOENT});
    ends.first.send({Message::Kind::pong});
  });
  const Message first = ends.second.receive().value();
  EXPECT_TRUE(first.kind == Message::Kind::start && first.value == -3 && first.payload == large);
  EXPECT_TRUE(first.descriptors.at(0).valid() && first.descriptors.at(1).error() == ENOENT);
  EXPECT_EQ(ends.second.receive().value().kind, Message::Kind::pong);
}

TEST(Channels, AFailureTravelsAsText) {
  const auto [one, other] = Channel::make_pair();
  one.send(run::FailureFrame({child::Failure::Step::exec, {"execute", std::string("./gone").c_str(), ENOENT}}));
  const Error error = run::error_for(other.receive().value().as_start_failure());
  EXPECT_STREQ(error.what(), "cannot execute ./gone: No such file or directory");
  EXPECT_EQ(error.exit_status(), 127);

  one.send(Message::of(Error("no way", Error::Cause::unenforceable, 126)));
  const Error thrown = other.receive().value().as_error();
  EXPECT_TRUE(thrown.what() == std::string("no way") && thrown.cause() == Error::Cause::unenforceable &&
              thrown.exit_status() == 126);
}

TEST(Channels, WhatIsNoWholeFrameEndsTheChannel) {
  const std::string whole(run::FailureFrame({{}, {"do it"}}).bytes());
  for (const std::string& bytes : {whole.substr(0, 9), whole.substr(0, whole.size() - 1), '\x02' + whole.substr(1),
                                   whole.substr(0, 12) + "\xff\xff\xff\xff"}) {
    auto [one, other] = Channel::make_pair();
    ASSERT_EQ(write_all(one.fd(), bytes), 0);
    one = {};
    EXPECT_FALSE(other.receive().has_value());
  }
}

}  // namespace
}  // namespace sbx::testing
