// agents.conf.
#include "box/agents.hpp"

#include "fuzz/target.hpp"
#include "util/strings.hpp"

namespace sbx::fuzz {

void feed(std::string_view input) {
  for (const auto& [name, agent] : box::parse_agents(input, "agents.conf")) {
    expect(is_plain_word(name) && !agent.command.empty(), "an agent has a plain name and a command");
    std::string line = name + '=';
    for (const std::string& word : agent.command) line += " '" + replace_all(word, "'", "'\\''") + "'";
    expect(without_error([&] { return box::parse_agents(line, "again").begin()->second.command; }) == agent.command,
           "quoted words stay as they are");
  }
}

}  // namespace sbx::fuzz
