// What `follow`, `filter` and `share` say about a path.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace sbx {

// In the order of the members of `follow`.
enum class Followed : uint8_t { links, variables, caches, git };

enum class FileFormat : uint8_t { ini, json, toml, yaml };

// A setting is named by the keys that lead to it. A pattern is the last of those, with spaces between them.
using KeyPatterns = std::vector<std::string>;

// The sandbox starts without the host's file, and keeps one of its own.
struct Unshared {};

struct Filter {
  FileFormat format = FileFormat::ini;
  KeyPatterns drop;      // one that starts with ! is an exception
  KeyPatterns projects;  // their members are named by directories
};

struct Login {
  KeyPatterns account;              // a change to these is a change of account
  std::vector<std::string> refuse;  // a login that gains one of these values does not go back
};

// What takes the place of a hidden file.
using StandIn = std::variant<std::monostate, Unshared, Filter, Login>;

}  // namespace sbx
