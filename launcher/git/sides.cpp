#include "git/sides.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "git/layout.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"
#include "util/times.hpp"

namespace sbx::git {
namespace {

// The host's file names these, so they are as trustworthy as the host's own objects.
void add_object_directories(const std::string& directory, Words& found) {
  constexpr size_t kMost = 32;
  if (found.size() == kMost) return;
  found.push_back(directory);
  const std::string alternates = read_small_file(directory + "/info/alternates").value_or("");
  for (const std::string_view line : split(alternates, "\n")) {
    if (!line.starts_with('#')) add_object_directories(join_path(directory, line), found);
  }
}

}  // namespace

bool belongs_in_copy(std::string_view path) {
  if (take_prefix(path, "worktrees/")) take_field(path, "/");
  if (path == "worktrees" || path == "logs/HEAD" || is_within("logs/refs/stash", path)) return true;
  const std::string_view name = take_field(path, "/");
  constexpr std::string_view kNames[] = {"", "HEAD", "index", "refs", "packed-refs", "reftable", "shallow"};
  return name.starts_with("sharedindex.") || std::find(std::begin(kNames), std::end(kNames), name) != std::end(kNames);
}

Sides::Sides(Places places) : places_(std::move(places)), exists_on_host_(is_repository(AT_FDCWD, places_.host)) {
  if (exists_on_host_) add_object_directories(places_.host + "/objects", borrowed_);
  complete_copy();
  if (exists_on_host_) host_refs_ = refs_of(host());
  sandbox_refs_ = refs_of(sandbox());
}

void Sides::complete_copy() {
  const std::string& copy = places_.copy;
  settings_ = settings_in(sandbox().with("GIT_DIR", "/dev/null"), join_path(copy, kCopiedSettings));
  if (!link_status_of(copy + "/HEAD")) fail("its HEAD is missing");
  std::string own;
  if (sandbox_setting("extensions.objectformat", "") == "sha256") own += "objectformat = sha256\n";
  if (sandbox_setting("extensions.refstorage", "") == "reftable") own += "refstorage = reftable\n";
  make_empty_repository(copy, own);
  for (const std::string& name : list_directory(copy + "/worktrees").value_or(Words()))
    write_new_file(text_of("{}/worktrees/{}/commondir", copy, name), "../..\n");
  if (!exists_on_host_) return;
  // Through a link, because the list of alternates cannot hold every path.
  require(symlink(borrowed_[0].c_str(), (copy + "/host-objects").c_str()), "link to", borrowed_[0].c_str());
  write_new_file(copy + "/objects/info/alternates", "../host-objects\n");
}

bool Sides::has_touched(const std::string& path) const {
  const auto next = places_.touched.lower_bound(path + '/');
  return places_.touched.contains(path) || (next != places_.touched.end() && next->starts_with(path + '/'));
}

// Git looks at the files whenever it writes an index.
std::string Sides::work_tree_of(const Checkout& checkout) const {
  const std::string directory = join_path(places_.host, checkout);
  const std::string pointer =
      checkout.empty() ? directory : join_path(directory, trim(read_small_file(directory + "/gitdir").value_or("")));
  const std::string work_tree(parent_of(pointer));
  return base_name(pointer) == ".git" && status_of(work_tree) ? work_tree : "/";
}

Git Sides::host_git(const Checkout& checkout, bool writes) const {
  Reach reach{{"/"}};
  if (writes) {
    reach.writable = {places_.host};
    reach.sets_modes = true;
    // Its owner could not add to a log or a directory that root had made.
    const auto owner = geteuid() == 0 ? status_of(places_.host) : std::nullopt;
    if (owner && owner->st_uid != 0) reach.account = {owner->st_uid, owner->st_gid};
  }
  return {join_path(places_.host, checkout), work_tree_of(checkout), std::move(reach)};
}

Git Sides::sandbox(const Checkout& checkout) const {
  Reach reach{borrowed_, {places_.copy}};
  if (!places_.added_objects.empty()) reach.readable.push_back(places_.added_objects);
  return {join_path(places_.copy, checkout), places_.copy, std::move(reach)};
}

std::vector<Checkout> Sides::checkouts() const {
  std::vector<Checkout> all{""};
  for (const std::string& name : list_directory(places_.host + "/worktrees").value_or(Words())) {
    const Checkout checkout = text_of("worktrees/{}/", name);
    if (link_status_of(join_path(places_.host, checkout + "HEAD"))) all.push_back(checkout);
  }
  return all;
}

bool Sides::has_host_moved(const std::string& ref) const {
  for (const std::string& name : Words{"reftable", ref, "packed-refs"}) {
    if (const auto file = link_status_of(join_path(places_.host, name))) return is_later(file->st_ctim, places_.since);
  }
  return false;
}

Words Sides::host_tips() const {
  Words tips;
  for (const auto& [name, ref] : host_refs_) tips.push_back(ref.id);
  return tips;
}

std::string Sides::sandbox_setting(std::string_view key, std::string_view fallback) const {
  const auto last =
      std::find_if(settings_.rbegin(), settings_.rend(), [&](const Setting& it) { return it.first == key; });
  return last != settings_.rend() ? last->second : std::string(fallback);
}

}  // namespace sbx::git
