// A step of a project's history.
#include "changes/step.hpp"

#include "fuzz/target.hpp"

namespace sbx::fuzz {

void feed(std::string_view input) {
  const auto rewritten = [](std::string_view text) {
    return write_step(changes::parse_step(text, "/p", "step"), "/p");
  };
  const std::string written = rewritten(input);
  expect(without_error([&] { return rewritten(written); }) == written, "a step reads back as it was written");
}

}  // namespace sbx::fuzz
