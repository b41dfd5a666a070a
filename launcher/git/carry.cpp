#include "git/carry.hpp"

#include <unistd.h>

#include <algorithm>

#include "util/files.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx::git {
namespace {

constexpr const char* kReason = "sbx-launch changes apply";

void make_repository(const Sides& sides) {
  const std::string& path = sides.places().host;
  Words init{"init", "--quiet", "--template="};
  if (sides.sandbox_setting("extensions.objectformat", "") == "sha256") init.emplace_back("--object-format=sha256");
  const std::string shallow = read_small_file(sides.places().copy + "/shallow").value_or("");
  if (!shallow.empty()) replace_file(path + "/shallow", shallow, 0644);
  sides.host_for_writing().output(init);
  // Git takes any but a .git for bare, and this may be a submodule's.
  if (base_name(path) != ".git") sides.host_for_writing().output({"config", "core.bare", "false"});
}

// Git leaves half a pack behind when it fails, which on a full disk is in the way of the next attempt.
void take_pack(const Sides& sides, int pack) {
  const std::string packs = sides.places().host + "/objects/pack";
  const Words before = list_directory(packs).value_or(Words());
  try {
    sides.host_for_writing().filter({"index-pack", "--stdin"}, pack, file_with("").get());
  } catch (const Error&) {
    for (const std::string& name : list_directory(packs).value_or(Words())) {
      if (name.starts_with("tmp_") && !std::binary_search(before.begin(), before.end(), name))
        unlink(join_path(packs, name).c_str());
    }
    throw;
  }
}

void carry_objects(const Sides& sides, const Review& review) {
  constexpr off_t kEmptyPack = 44;  // a header and a checksum
  Words tips;
  for (const RefUpdate& ref : review.refs) tips.push_back(ref.id);
  for (const Commit& stash : review.stashes) tips.push_back(stash.id);
  for (const CheckoutUpdate& update : review.checkouts) {
    tips.push_back(update.to_tree);
    if (update.head && !update.head->commit.empty()) tips.push_back(update.head->commit);
  }
  if (tips.empty()) return;
  const std::string path = sides.places().copy + "/outgoing";
  const Fd pack = open_path(path.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
  require(check(pack.get(), "write", path.c_str()));
  sides.sandbox().filter({"pack-objects", "--quiet", "--revs", "--local", "--missing=allow-any", "--stdout"},
                         file_with(revisions(tips, sides.host_tips())).get(), pack.get());
  if (lseek(pack.get(), 0, SEEK_END) > kEmptyPack) {
    require(lseek(pack.get(), 0, SEEK_SET), "read", path.c_str());
    take_pack(sides, pack.get());
  }
  sides.host().output({"rev-list", "--quiet", "--objects", "--missing=allow-promisor", "--stdin"},
                      revisions(tips, sides.host_tips()));
}

// The review took the sandbox's objects at their word, and one of those may pose as a commit of the host's.
void require_nothing_dropped(const Sides& sides, const Review& review) {
  const auto require_within = [&](const std::string& commit, const Words& tips) {
    if (!commit.empty() && commits_between(sides.host(), tips, commit).count > 0)
      fail("the sandbox's objects are forged or damaged: the commit {} would be dropped", commit);
  };
  for (const RefUpdate& ref : review.refs) require_within(ref.old, {ref.id});
  for (const CheckoutUpdate& update : review.checkouts) {
    Words tips = sides.host_tips();
    if (update.head && !update.head->commit.empty()) tips.push_back(update.head->commit);
    require_within(update.detached_at, tips);
  }
}

// Git may look into a file when it writes an index. It cannot run a filter for that, and then takes the file for
// changed, which its next look corrects.
Git without_filters(Git git) {
  const std::string keys = git.output({"config", "--list", "--name-only"});
  for (const std::string_view key : split(keys, "\n")) {
    if (matches("filter.*.required", key)) git = git.with_setting(text_of("{}=false", key));
  }
  return git;
}

void move_refs(const Sides& sides, const std::vector<RefUpdate>& refs) {
  std::string transaction;
  for (const auto& [name, id, old] : refs)
    transaction += old.empty() ? text_of("create {} {}\n", name, id) : text_of("update {} {} {}\n", name, id, old);
  if (!refs.empty()) sides.host_for_writing().output({"update-ref", "-m", kReason, "--stdin"}, transaction);
}

}  // namespace

// The indexes go before the refs: once a branch has arrived, a new review would take its index to be right.
void carry(const Sides& sides, const Review& review) {
  if (!sides.exists_on_host()) make_repository(sides);
  const Git host = sides.host_for_writing();
  for (const auto& [key, value] : review.settings) host.output({"config", "--add", "--", key, value});
  carry_objects(sides, review);
  require_nothing_dropped(sides, review);
  for (const auto& [checkout, from, to, head, detached_at] : review.checkouts) {
    if (from != to) without_filters(sides.host_for_writing(checkout)).output({"read-tree", "-m", "-i", from, to});
  }
  move_refs(sides, review.refs);
  for (const auto& [checkout, from, to, head, detached_at] : review.checkouts) {
    if (!head) continue;
    sides.host_for_writing(checkout).output(head->branch.empty()
                                                ? Words{"update-ref", "-m", kReason, "--no-deref", "HEAD", head->commit}
                                                : Words{"symbolic-ref", "-m", kReason, "HEAD", head->branch});
  }
  for (const auto& [id, subject] : review.stashes)
    host.output({"update-ref", "--create-reflog", "-m", subject.empty() ? "stash" : subject, "refs/stash", id});
}

}  // namespace sbx::git
