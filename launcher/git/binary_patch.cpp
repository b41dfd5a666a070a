#include "git/binary_patch.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "git/layout.hpp"
#include "util/files.hpp"

namespace sbx::git {

BinaryPatches::BinaryPatches(const std::string& directory, const std::string& work_tree)
    : git_(directory + "/.git", directory, {{directory}}) {
  // A binary patch names both versions by their hashes.
  const auto hash = Git(work_tree + "/.git", work_tree, {{"/"}}).answer({"rev-parse", "--show-object-format"});
  make_empty_repository(directory + "/.git", hash == "sha256" ? "objectformat = sha256\n" : "");
  write_new_file(directory + "/.git/info/attributes", "* binary\n");
}

std::string BinaryPatches::between(const std::string* old, const std::string* now) const {
  Words command{"diff", "--no-index", "--binary", "--"};
  for (const auto& [name, content] : {std::pair("old", old), {"new", now}}) {
    const std::string path = text_of("{}/{}", git_.work_tree(), name);
    unlink(path.c_str());
    if (content != nullptr) write_new_file(path, *content);
    command.emplace_back(content != nullptr ? name : "/dev/null");
  }
  const std::string patch = git_.output(command);
  const size_t index = patch.find("\nindex ");
  const size_t body = patch.find("\nGIT binary patch\n");
  if (index >= body || body == std::string::npos) fail("git diff wrote no binary patch");
  // Without the mode of these copies, which may follow.
  std::string_view line = std::string_view(patch).substr(index + std::string_view("\nindex ").size());
  return text_of("index {}{}", take_field(line, " \n"), std::string_view(patch).substr(body));
}

}  // namespace sbx::git
