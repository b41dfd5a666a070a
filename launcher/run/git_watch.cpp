#include "run/git_watch.hpp"

#include "util/files.hpp"

namespace sbx::run {

void warn_of_git_redirections(const std::vector<std::string>& paths, const Warn& warn) {
  for (const std::string& path : paths) {
    if (!link_status_of(path)) continue;
    warn(
        text_of("{} appeared during the run. It makes git take hooks and settings from elsewhere; remove it before "
                "you run git there",
                path));
  }
}

}  // namespace sbx::run
