// A policy file.
#include "fuzz/target.hpp"
#include "policy/keys.hpp"
#include "policy/loader.hpp"

namespace sbx::fuzz {
namespace {

std::string normal_form(std::string_view text) {
  Policy policy;
  PolicyLoader(policy).merge_text(text, "p.json");
  return json::write(to_json(policy));
}

bool extends_a_file(const json::Value& document) {
  const json::Value* const bases = document.find("extends");
  if (bases == nullptr) return false;
  const auto items = Reader::items(*bases);
  return std::any_of(items.begin(), items.end(), [](const json::Value& base) {
    return PolicyLoader::names_a_file(base.text) || base.text.starts_with("${");
  });
}

}  // namespace

void feed(std::string_view input) {
  if (extends_a_file(json::parse(input, "p.json"))) return;
  const std::string written = normal_form(input);
  expect(without_error([&] { return normal_form(written); }) == written, "a policy reads back as it was written");
}

}  // namespace sbx::fuzz
