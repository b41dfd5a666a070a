#include "policy/expect_key.hpp"

#include "policy/key_kinds.hpp"

namespace sbx {

void read_expect(Reader& reader, const json::Value& value, Policy& policy) {
  constexpr std::string_view kKeys[] = {"allow", "deny"};
  // What a profile expects need not hold for a policy that adds to it.
  if (reader.origin().is_builtin()) return;
  std::map<Question, Expectation> own;
  for (const json::Value& list : reader.members(value, kKeys)) {
    for (const json::Value& item : Reader::items(list)) {
      Question question = Question::parse(reader.string(item));
      Expectation expectation{list.key == "allow", reader.origin()};
      if (question.is_about_file()) {
        const auto path = reader.expander().from_file(question.subject, true);
        expectation.lacks_variable = !path;
        if (path) question.subject = *path + (question.subject.ends_with('/') && *path != "/" ? "/" : "");
      }
      if (own.try_emplace(question, expectation).first->second.is_allowed != expectation.is_allowed)
        fail("{} is under both allow and deny", question.text());
      key_kinds::limit_rules(own.size());
    }
  }
  own.merge(policy.expected);
  policy.expected = std::move(own);
}

json::Value write_expect(const Policy& policy) {
  json::Value lists = json::Value::object();
  for (const bool is_allowed : {true, false}) {
    json::Value list = json::Value::array();
    for (const auto& [question, expectation] : policy.expected) {
      if (expectation.is_allowed != is_allowed) continue;
      const bool is_path = question.is_about_file() && !expectation.lacks_variable;
      list.children.push_back(json::Value::string(
          Question{question.kind, is_path ? escape_path(question.subject) : question.subject}.text()));
    }
    lists.add(is_allowed ? "allow" : "deny", key_kinds::unless_empty(std::move(list)));
  }
  return key_kinds::unless_empty(std::move(lists));
}

}  // namespace sbx
