// The plan of a further program, as the init gets it.
#include "fuzz/target.hpp"
#include "plan/serialise.hpp"

namespace sbx::fuzz {

// Random bytes seldom get far, so they overwrite part of a plan that is whole.
void feed(std::string_view input) {
  std::string bytes = serialise({.grants = {{"/a"}}, .program = {"/b", {"b"}}});
  const size_t start = input.empty() ? 0 : static_cast<unsigned char>(input[0]) * bytes.size() / 256;
  if (!input.empty()) bytes.replace(start, input.size() - 1, input.substr(1));
  const std::string written = serialise(deserialise_process_plan(bytes));
  expect(without_error([&] { return serialise(deserialise_process_plan(written)); }) == written,
         "a plan reads back as it was written");
}

}  // namespace sbx::fuzz
