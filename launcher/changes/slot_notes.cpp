#include "changes/slot_notes.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "host/glob.hpp"
#include "host/local.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::changes {
namespace {

constexpr const char* kNamespaceNote = "mounted-in";

// A rule can hold one NUL, so two stand between them.
constexpr std::string_view kBetweenRules("\0\0", 2);

std::string rebase_rule(const std::string& rule, const std::string& from, const std::string& to) {
  const size_t start = rule.starts_with('!') ? 1 : 0;
  const size_t end = std::min(rule.find('\0'), rule.size());
  return rule.substr(0, start) + rebase(rule.substr(start, end - start), from, to) + rule.substr(end);
}

// Leaves out a rule that names `to` already, because on the way back it would be taken for one that names `from`.
std::set<std::string> rebase_rules(std::set<std::string> rules, const std::string& from, const std::string& to) {
  if (from == to) return rules;
  std::set<std::string> moved;
  for (const std::string& rule : rules) {
    if (std::string there = rebase_rule(rule, from, to); rebase_rule(there, to, from) == rule)
      moved.insert(std::move(there));
  }
  return moved;
}

std::string read_hide_rules(const Slot& slot) { return read_small_file(slot.path + "/hidden").value_or(""); }

// `rules` name the project as it was when the slot was made.
void write_hide_rules(const Slot& slot, const std::set<std::string>& rules) {
  if (const std::string text = join(rules, kBetweenRules); text != read_hide_rules(slot))
    replace_file(slot.path + "/hidden", text);
}

// The inode and its change time, which every edit moves.
std::string stamp_of(const struct stat& file) {
  return text_of("{} {}.{}", file.st_ino, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

// Runs of release 0.1.0 noted only their rules.
std::set<std::string> hidden_by_rules(const Slot& slot) {
  std::set<std::string> hidden;
  std::set<std::string> spared;
  for (const std::string& entry : common_hide_rules_of(slot)) {
    const std::string rule = entry.substr(entry.starts_with('!') ? 1 : 0);
    const size_t split = rule.find('\0');
    const auto paths = split == std::string::npos
                           ? std::vector{rule}
                           : expand_pattern(this_machine(), rule.substr(0, split), rule.substr(split + 1));
    for (const std::string& path : paths) {
      for (const std::string& name : {path, resolve_path(path).path}) {
        if (is_beneath(name, slot.target))
          (entry.starts_with('!') ? spared : hidden).emplace(relative_to(name, slot.target));
      }
    }
  }
  for (const std::string& path : spared) hidden.erase(path);
  return hidden;
}

}  // namespace

std::string read_note(const Slot& slot, const char* name) {
  const std::string path = slot.path + name;
  const Fd file = open_path(path.c_str(), O_RDONLY);
  if (file.error() == ENOENT) return "";
  require(check(file.get(), "read", path.c_str()));
  return read_up_to(file.get(), SIZE_MAX - 1, path);
}

void set_time_to_now(const std::string& path) {
  timespec now[2];
  clock_gettime(CLOCK_REALTIME, &now[0]);
  now[1] = now[0];
  require(utimensat(AT_FDCWD, path.c_str(), now, 0), "note the time in", path.c_str());
}

bool is_fresh(const Slot& slot) { return list_directory(slot.upper()).value_or(std::vector<std::string>(1)).empty(); }

bool is_still_mounted(int slot) {
  const std::string noted = link_target_at(slot, kNamespaceNote);
  if (noted.empty()) return false;
  for (const std::string& pid : list_directory("/proc").value_or(std::vector<std::string>())) {
    if (link_target_at(AT_FDCWD, text_of("/proc/{}/ns/mnt", pid)) == noted) return true;
  }
  forget_namespace(slot);
  return false;
}

// An overlay without changes has no past.
std::set<std::string> note_run(const Slot& slot, std::set<std::string> rules) {
  const bool has_past = !is_fresh(slot);
  if (has_past) {
    const std::set<std::string> stored = common_hide_rules_of(slot);
    std::erase_if(rules, [&](const std::string& rule) { return !stored.contains(rule); });
  }
  rules = rebase_rules(std::move(rules), slot.project, slot.made_in);
  write_hide_rules(slot, rules);
  if (!has_past) {
    unlink((slot.path + "/applied").c_str());
    set_time_to_now(slot.path + "/label");
  }
  return rebase_rules(std::move(rules), slot.made_in, slot.project);
}

void add_common_hide_rules(const Slot& slot, std::set<std::string> rules) {
  rules.merge(common_hide_rules_of(slot));
  write_hide_rules(slot, rebase_rules(std::move(rules), slot.project, slot.made_in));
}

std::set<std::string> unseen_by_any_run(const Slot& slot) {
  const std::string text = read_note(slot, "/unseen");
  if (text.empty()) return is_fresh(slot) ? std::set<std::string>() : hidden_by_rules(slot);
  const auto paths = split(text, kNul);
  return {paths.begin(), paths.end()};
}

void note_unseen(const Slot& slot, std::set<std::string> paths) {
  const std::set<std::string> stored = unseen_by_any_run(slot);
  if (!stored.empty() && !is_fresh(slot)) paths.insert(stored.begin(), stored.end());
  if (paths != stored) replace_file(slot.path + "/unseen", join(paths, kNul).append(kNul));
}

AppliedFiles::AppliedFiles(const Slot& slot) : slot_(slot) {
  const std::string text = read_note(slot, "/applied");
  const auto fields = split(text, kNul, true);
  for (size_t index = 1; index + 1 < fields.size(); index += 3) stamps_[std::string(fields[index + 1])] = fields[index];
}

bool AppliedFiles::has(const std::string& path, const struct stat& file) const {
  const auto found = stamps_.find(path);
  return found != stamps_.end() && found->second == stamp_of(file);
}

void AppliedFiles::add(const std::string& path, const struct stat& file) { stamps_[path] = stamp_of(file); }

void AppliedFiles::write() const {
  std::string text;
  for (const auto& [path, stamp] : stamps_) text += text_of("{2}{0}{2}{1}{2}", stamp, path, '\0');
  replace_file(slot_.path + "/applied", text);
}

void note_root_mode(const Slot& slot) {
  const std::string path = slot.path + "/mode";
  const auto root = link_status_of(slot.upper());
  unlink(path.c_str());
  if (!root || symlink(std::to_string(root->st_mode).c_str(), path.c_str()) != 0) require(-1, "write", path.c_str());
}

std::optional<mode_t> noted_root_mode(const Slot& slot) {
  return parse_number(link_target_at(AT_FDCWD, slot.path + "/mode"), UINT16_MAX);
}

timespec first_run_on(const Slot& slot) { return link_status_of(slot.path + "/label").value().st_mtim; }

std::set<std::string> common_hide_rules_of(const Slot& slot) {
  const std::string text = read_hide_rules(slot);
  std::set<std::string> rules;
  for (size_t start = 0, end = 0; start < text.size(); start = end + kBetweenRules.size()) {
    end = std::min(text.find(kBetweenRules, start), text.size());
    rules.emplace_hint(rules.end(), text, start, end - start);
  }
  return rebase_rules(std::move(rules), slot.made_in, slot.project);
}

Status note_namespace(int lock, int proc) {
  const std::string name = link_target_at(proc, "self/ns/mnt");
  return check(kernel::call(SYS_symlinkat, name.c_str(), lock, kNamespaceNote), "note that an overlay is mounted");
}

void forget_namespace(int lock) { unlinkat(lock, kNamespaceNote, 0); }

}  // namespace sbx::changes
