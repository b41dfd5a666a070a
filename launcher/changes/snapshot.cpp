#include "changes/snapshot.hpp"

#include <algorithm>

#include "changes/saving.hpp"
#include "changes/walk.hpp"
#include "git/ignores.hpp"
#include "git/layout.hpp"
#include "util/strings.hpp"
#include "util/times.hpp"

namespace sbx::changes {
namespace {

// Whether undo would make the same of both.
bool is_alike(const Record& a, const Record& b) {
  return a.mode == b.mode && a.owner == b.owner && a.group == b.group && a.copy == b.copy &&
         (!a.has_content() || is_same_time(a.modified, b.modified));
}

class Recorder {
 public:
  Recorder(History& history, Records last, Step& step, const run::Warn& warn)
      : history_(history), last_(std::move(last)), step_(step), warn_(warn) {
    clock_gettime(CLOCK_REALTIME, &start_);
  }

  void run() {
    walk_project(tree_, {.visit = [this](const auto& path, const auto& file) { return visit(path, file); },
                         .enter = [this](const auto& path, const auto& entries) { return enter(path, entries); },
                         .closed = [this](const auto& path) { leave_unreadable_out(path); },
                         .passed_over = [this](const auto& path) { note_repository(path); }});
    settle();
    way_back_.merge(last_);
    if (!unreadable_.empty())
      warn_(text_of("the snapshot of {} leaves out what cannot be read: {}", tree_.root(), some_of(unreadable_)));
  }

  // What turns the new records into the last ones.
  Records take_way_back() { return std::move(way_back_); }

  // Files that had to be read have been found unchanged, and need not be read again.
  bool has_newer_times() const { return has_newer_times_; }

 private:
  // The walk and the last snapshot are in the same order, and most entries just move from that one to this.
  Record& begin_entry(const std::string& path) {
    settle();
    whole_.assign(tree_.root()).append(path.empty() ? "" : "/").append(path);
    while (!last_.empty() && last_.begin()->first != whole_ && PathOrder()(last_.begin()->first, whole_))
      way_back_.insert(way_back_.end(), last_.extract(last_.begin()));
    const bool is_known = !last_.empty() && last_.begin()->first == whole_;
    current_ = is_known ? step_.records.insert(step_.records.end(), last_.extract(last_.begin()))
                        : step_.records.try_emplace(step_.records.end(), whole_);
    before_ = std::move((*current_)->second);
    return (*current_)->second;
  }

  // Only now, as a directory can turn out to be left out when it is entered.
  void settle() {
    if (current_ && !is_alike(before_, (*current_)->second)) way_back_.emplace((*current_)->first, before_);
    current_.reset();
  }

  bool visit(const std::string& path, const struct stat& file) {
    Record& record = begin_entry(path) = Record::of(file);
    if (S_ISDIR(file.st_mode) && !path.empty() && ignored_.has(whole_)) record = {Record::kLeftOut};
    if (record.has_content()) find_copy(path, file, record);
    if (!S_ISDIR(file.st_mode) && record.mode != Record::kLeftOut) ++step_.files;
    return record.mode != Record::kLeftOut;
  }

  bool enter(const std::string& path, const std::vector<DirectoryEntry>& entries) {
    const auto holds = [&](std::string_view name) {
      return std::binary_search(entries.begin(), entries.end(), DirectoryEntry{std::string(name)},
                                [](const auto& a, const auto& b) { return a.name < b.name; });
    };
    if (path.empty()) return true;
    if (holds(".git")) ignored_.add_work_tree(tree_.whole(path));
    if (!holds("HEAD") || !git::is_repository(AT_FDCWD, tree_.whole(path))) return true;
    step_.records.at(tree_.whole(path)) = {Record::kLeftOut};
    return false;
  }

  // So that undo can tell of one that comes or goes.
  void note_repository(const std::string& path) {
    if (base_name(path) == ".git") begin_entry(path) = {Record::kLeftOut};
  }

  void leave_unreadable_out(const std::string& path) {
    if (path.empty()) require(Status{"list", tree_.root().c_str(), EACCES});
    step_.records.at(tree_.whole(path)) = {Record::kLeftOut};
    unreadable_.push_back(path);
  }

  // Times move in ticks, so the program could write to a file that is this new without moving them.
  bool is_too_new(const timespec& changed) const {
    constexpr long kTickInMilliseconds = 20;
    const long age = (start_.tv_sec - changed.tv_sec) * 1000 + (start_.tv_nsec - changed.tv_nsec) / 1'000'000;
    return age < (changed.tv_nsec == 0 ? 2000 : 0) + kTickInMilliseconds;
  }

  void find_copy(const std::string& path, const struct stat& file, Record& record) {
    if (is_too_new(file.st_ctim)) record.inode = 0;
    const bool is_vouched_for = before_.vouches_for(file);
    if (is_vouched_for || ((before_.mode & S_IFMT) == (file.st_mode & S_IFMT) && before_.size == file.st_size &&
                           has_same_content(tree_, path, copies_, before_.copy, file))) {
      record.copy = before_.copy;
      has_newer_times_ = has_newer_times_ || (!is_vouched_for && record.inode != 0);
      return;
    }
    const Fd original = tree_.try_open(path, S_ISLNK(file.st_mode) ? O_PATH : O_RDONLY);
    if (original.error() == EACCES) return leave_unreadable_out(path);
    if (original.error() == ENOENT) return static_cast<void>(record = {Record::kLeftOut});
    require(check(original.get(), "open", tree_.whole(path).c_str()));
    record.copy = name_for_copy(step_.id, step_.records.size());
    history_.add_copy(original.get(), file, record.copy, tree_.whole(path));
  }

  History& history_;
  Records last_;  // those that the walk has not reached
  Step& step_;
  const run::Warn& warn_;
  Records way_back_;
  std::optional<Records::iterator> current_;
  std::string whole_;  // its path
  Record before_;
  Beneath tree_{history_.project()};
  Beneath copies_{history_.copies()};
  git::IgnoredDirectories ignored_{tree_.root(), warn_};
  timespec start_{};
  std::vector<std::string> unreadable_;
  bool has_newer_times_ = false;
};

unsigned record(History& history, const std::string& command, const run::Warn& warn) {
  constexpr size_t kLongestCommand = 200;
  const unsigned last_id = history.last_snapshot();
  Step last = last_id != 0 ? history.read(last_id) : Step();
  Step step{.id = history.next_id(), .time = time(nullptr), .command = command.substr(0, kLongestCommand)};
  Recorder recorder(history, std::move(last.records), step, warn);
  recorder.run();
  last.records = recorder.take_way_back();
  if (last.id + 1 == step.id && last.records.empty()) {
    last.records = std::move(step.records);
    if (recorder.has_newer_times()) history.write(last);
    return last.id;
  }
  history.flush();
  history.write(step);
  // Only the newest is kept whole, so the space follows what changes.
  last.other = step.id;
  if (last.id != 0) history.write(last);
  history.trim();
  return step.id;
}

}  // namespace

unsigned take_snapshot(const std::string& project, const std::string& command, const run::Warn& warn) {
  History history(project_at(project, Area::history));
  try {
    if (const auto interrupted = interrupted_step(history)) clear_drafts(*interrupted, warn);
    return record(history, command, warn);
  } catch (const Error& error) {
    history.tidy();
    throw Error(text_of("cannot take a snapshot of {}: {}", project, error.what()), Error::Cause::system);
  }
}

}  // namespace sbx::changes
