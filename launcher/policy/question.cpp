#include "policy/question.hpp"

#include <algorithm>

#include "policy/network.hpp"
#include "policy/words.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

constexpr std::string_view kVerbs[] = {"read", "write", "create", "exec", "connect", "call", "request", "push"};

std::string one_destination(std::string_view text) {
  const auto parts = split_host_and_port(text);
  if (!parts || !parts->port || text.find_first_of("*/") != std::string_view::npos)
    fail("{} is not one host and port; write connect HOST:PORT, as in connect example.org:443", in_quotes(text));
  return HostRule::parse(text).text();
}

}  // namespace

Question Question::parse(std::string_view verb, std::string_view subject) {
  const auto* const found = std::ranges::find(kVerbs, lower_case(verb));
  if (found == std::end(kVerbs) || subject.empty()) {
    fail(
        "{} is not a question; write read PATH, write PATH, create PATH, exec PATH, connect HOST:PORT, call NAME, "
        "request METHOD HOST/PATH or push HOST/REPO BRANCH",
        in_quotes(trim(text_of("{} {}", verb, subject))));
  }
  Question question{static_cast<Kind>(found - kVerbs), std::string(subject)};
  if (question.kind == Kind::connect) question.subject = one_destination(subject);
  if (question.kind == Kind::call) question.subject = kernel::syscall_name(parse_syscall(subject));
  if (question.kind == Kind::request) question.subject = HttpRule::parse(subject).text();
  if (question.kind == Kind::push) {
    const auto rules = PushRule::parse(subject);
    if (rules.size() > 1) fail("ask about one branch at a time");
    question.subject = rules[0].text();
  }
  if (question.kind >= Kind::request && subject.find('*') != std::string_view::npos)
    fail("{} is a pattern; ask about one request", in_quotes(subject));
  return question;
}

Question Question::parse(std::string_view text) {
  text = trim(text);
  const std::string_view verb = take_field(text, " \t");
  return parse(verb, trim(text));
}

std::string_view Question::verb() const { return kVerbs[static_cast<size_t>(kind)]; }

std::string Question::text() const { return text_of("{} {}", verb(), subject); }

}  // namespace sbx
