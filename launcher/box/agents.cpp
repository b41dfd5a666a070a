#include "box/agents.hpp"

#include "base/text.hpp"
#include "host/local.hpp"
#include "policy/json.hpp"
#include "util/embedded.hpp"
#include "util/environment.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::box {
namespace {

void take_quoted(std::string_view& rest, char quote, std::string& word) {
  while (!take_prefix(rest, {&quote, 1})) {
    if (quote == '"' && (rest.starts_with("\\\"") || rest.starts_with("\\\\"))) rest.remove_prefix(1);
    if (rest.empty()) fail("a {} is not closed", quote);
    word += rest[0];
    rest.remove_prefix(1);
  }
}

std::string take_word(std::string_view& rest) {
  std::string word = rest.starts_with("~/") && take_prefix(rest, "~") ? home_directory().value_or("~") : "";
  while (!rest.empty() && rest[0] != ' ' && rest[0] != '\t') {
    const char c = rest[0];
    rest.remove_prefix(1);
    if (c == '"' || c == '\'') {
      take_quoted(rest, c, word);
    } else if (c == '\\' && !rest.empty()) {
      word += rest[0];
      rest.remove_prefix(1);
    } else if (std::string_view("|&;<>()$`").find(c) != std::string_view::npos) {
      fail("{} would need a shell; write sh -c '...'", c);
    } else {
      word += c;
    }
  }
  return word;
}

void add_line(std::string_view line, Agents& agents) {
  if (line.find('=') == std::string_view::npos) fail("expected NAME=COMMAND");
  const std::string name(trim(take_field(line, "=")));
  if (!is_plain_word(name)) fail("{} is not a plain name", in_quotes(name));
  if (agents.contains(name)) fail("{} is defined twice", name);
  std::vector<std::string>& command = agents[name].command;
  while (!(line = trim(line)).empty() && line[0] != '#') command.push_back(take_word(line));
  if (command.empty()) fail("{} has no command", name);
  if (command[0].find('=') != std::string::npos && command[0].find('/') > command[0].find('='))
    command.insert(command.begin(), "env");
}

}  // namespace

Agents parse_agents(std::string_view text, const std::string& name) {
  take_prefix(text, "\xef\xbb\xbf");
  if (text.find('\0') != std::string_view::npos) fail("{}:1: this is not UTF-8 text; save it as such", name);
  Agents agents;
  const std::string lines = replace_all(text, "\r\n", "\n");
  size_t number = 0;
  for (std::string_view line : split(lines, "\r\n", true)) {
    try {
      if (++number; !(line = trim(line)).empty() && line[0] != '#') add_line(line, agents);
    } catch (const Error& error) {
      fail("{}:{}: {}", name, number, error.what());
    }
  }
  return agents;
}

Agents builtin_agents() {
  Agents agents;
  for (const json::Value& entry : json::parse(embedded_agents()[0].content, "the built-in agents").children) {
    Agent& agent = agents[entry.key] = {{}, entry.find("install")->text};
    for (const json::Value& word : entry.find("command")->children) agent.command.push_back(word.text);
  }
  return agents;
}

Agents load_agents() {
  Agents agents;
  const std::string file = config_directory().value_or("/nonexistent") + "/agents.conf";
  if (link_status_of(file)) {
    const auto text = read_small_file(file);
    if (!text) fail("{}: it is not a file that can be read", file);
    agents = parse_agents(*text, file);
  }
  for (const auto& [name, builtin] : builtin_agents()) {
    Agent& agent = agents.try_emplace(name, builtin).first->second;
    if (agent.command[0] == builtin.command[0]) agent.install = builtin.install;
  }
  return agents;
}

const Agent& find_agent(const Agents& agents, std::string_view name) {
  if (const auto found = agents.find(name); found != agents.end()) return found->second;
  std::vector<std::string_view> known;
  for (const auto& [known_name, agent] : agents) known.push_back(known_name);
  try {
    fail_unknown("agent", name, known);
  } catch (const Error& error) {
    fail("{} (define agents in {}/agents.conf)", error.what(), config_directory().value_or("~/.config/sbx"));
  }
}

}  // namespace sbx::box
