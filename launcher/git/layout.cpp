#include "git/layout.hpp"

#include "util/files.hpp"
#include "util/path.hpp"

namespace sbx::git {

bool is_repository(int directory, const std::string& name) {
  const auto type_of = [&](const char* part) {
    struct stat status {};
    if (fstatat(directory, (name + part).c_str(), &status, 0) != 0) absent_because(errno, name.c_str());
    return status.st_mode;
  };
  return S_ISREG(type_of("/HEAD")) && S_ISDIR(type_of("/objects")) && S_ISDIR(type_of("/refs"));
}

void make_empty_repository(const std::string& path, const std::string& extensions) {
  for (const char* name : {"/refs", "/info", "/objects/pack", "/objects/info"}) make_directories(path + name, S_IRWXU);
  write_new_file(path + "/config", "[core]\nrepositoryformatversion = 1\n[extensions]\n" + extensions);
  if (!link_status_of(path + "/HEAD")) write_new_file(path + "/HEAD", "ref: refs/heads/main\n");
}

std::optional<std::string> work_tree_around(const std::string& directory) {
  for (std::string path = directory;; path = std::string(parent_of(path))) {
    if (link_status_of(join_path(path, ".git"))) return path;
    if (path == "/") return std::nullopt;
  }
}

}  // namespace sbx::git
