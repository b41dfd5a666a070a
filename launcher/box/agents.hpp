// agents.conf: one NAME=COMMAND a line.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace sbx::box {

struct Agent {
  std::vector<std::string> command;
  std::string install;  // a shell command, for the built-in ones
};

using Agents = std::map<std::string, Agent, std::less<>>;

// Errors start with "NAME:LINE:". Commands are split as a shell would split them, but no shell runs them.
Agents parse_agents(std::string_view text, const std::string& name);

// Each has a profile of its name.
Agents builtin_agents();

// The built-in ones, and the user's over them.
Agents load_agents();

const Agent& find_agent(const Agents& agents, std::string_view name);

}  // namespace sbx::box
