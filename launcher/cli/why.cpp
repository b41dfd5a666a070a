#include "cli/asking.hpp"
#include "cli/box.hpp"
#include "cli/output.hpp"
#include "host/local.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

Question question_in(const std::vector<std::string>& words) {
  if (words.size() == 3 && (words[0] == "request" || words[0] == "push")) return Question::parse(join(words, " "));
  if (words.size() > 2) fail("why takes one question, such as: read PATH; quote a path that has spaces");
  Question question = words.size() == 2 ? Question::parse(words[0], words[1]) : Question::parse(join(words, " "));
  if (question.is_about_file()) {
    const bool is_directory = question.subject.ends_with('/');
    question.subject = PathExpander(this_machine()).from_flag(question.subject);
    if (is_directory && question.subject != "/") question.subject += '/';
  }
  return question;
}

}  // namespace

int why_command(const Arguments& arguments) {
  const Question question = question_in(arguments.operands());
  if (!chosen_box(arguments) && !arguments.gives_policy())
    fail("why needs a policy: --policy FILE, --profile NAME, flags such as -p and -v, or -s and a box's name");
  const Policy policy = chosen_box(arguments) ? policy_of_chosen_box(arguments) : arguments.policy();
  const bool is_serving = arguments.has("--serving");
  if (is_serving && !policy.serving) fail("--serving needs a policy that has the key serving");
  const Asking asking(policy);
  const query::Answer answer = is_serving ? asking.ask_while_serving(question) : asking.ask(question);
  print_line(text_of("{}: {}", answer.is_allowed ? "allowed" : "denied", answer.rule));
  if (const std::string sentence = answer.remedy.as_sentence(); !sentence.empty() && sentence != answer.rule)
    print_line(sentence);
  if (!answer.remedy.warning.empty()) print_warning("this " + answer.remedy.warning);
  return answer.is_allowed ? 0 : 1;
}

}  // namespace sbx::cli
