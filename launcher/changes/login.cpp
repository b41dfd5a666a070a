#include "changes/login.hpp"

#include <unistd.h>

#include <algorithm>

#include "plan/filtering.hpp"
#include "policy/json.hpp"
#include "util/replacement.hpp"

namespace sbx::changes {
namespace {

constexpr const char* kDraftSuffix = ".sbx-new";

using Leaves = std::map<KeyPath, std::string>;

void add_leaves(const json::Value& value, KeyPath& keys, Leaves& leaves) {
  if (value.children.empty() && value.type != json::Value::Type::null) leaves[keys] += value.text;
  for (const json::Value& child : value.children) {
    keys.push_back(child.key);
    add_leaves(child, keys, leaves);
    keys.pop_back();
  }
}

// Nothing if it is not JSON.
std::optional<Leaves> leaves_of(const std::string& text) {
  Leaves leaves;
  KeyPath keys;
  try {
    add_leaves(json::parse(text, ""), keys, leaves);
  } catch (const Error&) {
    return std::nullopt;
  }
  return leaves;
}

}  // namespace

bool differ_in_account(const KeyPatterns& account, const std::string& one, const std::string& other) {
  const auto account_in = [&](const std::string& text) {
    Leaves leaves = leaves_of(text).value_or(Leaves());
    std::erase_if(leaves, [&](const auto& leaf) { return !names_setting(account, leaf.first); });
    return leaves;
  };
  return account_in(one) != account_in(other);
}

SharedLogin::SharedLogin(const ShownFile& file, UpperFile copy, const run::Warn& warn)
    : file_(file), copy_(std::move(copy)), common_(file.content) {
  const auto status = copy_.status();
  const auto left = status ? copy_.read() : std::nullopt;
  if (!status) return;
  if (left && !common_) {
    left_over_ = left;
    warn(text_of("the host has no login in {}, so the sandbox keeps the one in its overlay", file_.path));
    return;
  }
  if (S_ISCHR(status->st_mode) || (left && left == common_)) {
    copy_.remove();
    return;
  }
  warn(text_of("the sandbox now shares the host's login in {}; the other one that its overlay held is now {}",
               file_.path, copy_.set_aside()));
}

void SharedLogin::exchange(int view, const std::string& path) {
  try {
    trouble_.clear();
    is_undelivered_ = false;
    const auto hosts = read_regular_file(AT_FDCWD, file_.original);
    if (!hosts && errno != ENOENT) fail("the host's is no longer a file that can be read");
    // A file that is rewritten in place is empty for a moment.
    if (hosts != common_ && hosts != "") return take_from_host(view, path, hosts);
    const auto own = read_regular_file(view, path);
    if ((own == common_ && (own || errno == ENOENT)) || (own && own == left_over_)) return;
    if (!own || own->empty()) fail("the sandbox's was removed, or is no login");
    if (const auto objection = objection_to(*own)) fail("{}", *objection);
    is_undelivered_ = true;
    give_to_host(*own);
  } catch (const Error& error) {
    trouble_ = error.what();
  }
}

void SharedLogin::take_from_host(int view, const std::string& path, const std::optional<std::string>& hosts) {
  const auto own = read_regular_file(view, path);
  if (own != hosts) {
    const Fd directory = make_and_open_directory(view, path.substr(0, path.rfind('/') + 1));
    const std::string name(base_name(file_.path));
    if (own && own != common_) {
      news_.push_back(text_of("both sides changed the login in {}, and the host's holds; the sandbox's is now {}",
                              file_.path, copy_.keep_aside(*own, true)));
    }
    if (hosts) Replacement(directory.get(), name, kDraftSuffix).commit(*hosts);
    if (!hosts) require(unlinkat(directory.get(), name.c_str(), 0), "remove", file_.path.c_str());
  }
  common_ = hosts;
}

std::optional<std::string> SharedLogin::objection_to(const std::string& content) const {
  const auto before = leaves_of(common_.value_or(""));
  const auto after = leaves_of(content);
  if (!after && (before || !rules().refuse.empty())) return "the sandbox's is not valid JSON";
  bool has_news = !after || after == before;
  for (const auto& [keys, value] : after.value_or(Leaves())) {
    const bool is_new = !before || !before->contains(keys) || before->at(keys) != value;
    has_news = has_news || (is_new && !value.empty());
    if (is_new && std::ranges::find(rules().refuse, value) != rules().refuse.end())
      return text_of("the sandbox's has a {} entry, which could make the agent run something outside", value);
  }
  return has_news ? std::nullopt : std::optional("the sandbox has logged out");
}

void SharedLogin::give_to_host(const std::string& content) {
  const bool is_other = common_ && differ_in_account(rules().account, *common_, content);
  if (common_ && (kept_.empty() || (is_other && !is_kept_for_good_))) {
    kept_ = copy_.keep_aside(*common_, !is_other);
    is_kept_for_good_ = is_other;
  }
  const Fd directory = make_and_open_directory(AT_FDCWD, parent_of(file_.original));
  Replacement(directory.get(), std::string(base_name(file_.original)), kDraftSuffix).commit(content);
  if (!has_gone_back_) is_first_ = !common_;
  has_gone_back_ = true;
  has_other_account_ = has_other_account_ || is_other;
  common_ = content;
}

void SharedLogin::finish(bool may_remove_copy, bool has_other_account, const run::Warn& warn) {
  std::ranges::for_each(news_, warn);
  if (is_first_) {
    warn(text_of("the sandbox has logged in to an account, and the host now uses it too ({})", file_.path));
  } else if (has_gone_back_ && (has_other_account_ || has_other_account)) {
    warn(
        text_of("the sandbox has changed to another account, and the host now uses it too ({}); the login before is {}",
                file_.path, kept_));
  } else if (has_gone_back_) {
    warn(text_of("the sandbox has renewed the login in {}, for the host too", file_.path));
  }
  if (!trouble_.empty()) {
    warn(text_of("the host's login in {} stays as it is: {}{}", file_.path, trouble_,
                 is_undelivered_ ? text_of("; the newer one is {}", copy_.on_disk()) : ""));
  }
  if (may_remove_copy && common_ && copy_.read() == common_) copy_.remove();
}

}  // namespace sbx::changes
