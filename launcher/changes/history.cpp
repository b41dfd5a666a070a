#include "changes/history.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>

#include "base/text.hpp"
#include "util/content.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/tree.hpp"

namespace sbx::changes {
namespace {

constexpr const char* kPartialCopy = "partial";

std::vector<unsigned> ids_in(const std::string& directory) {
  const auto names = list_directory(directory);
  if (!names && errno != ENOENT) require(-1, "list", directory.c_str());
  std::vector<unsigned> ids;
  for (const std::string& name : names.value_or(std::vector<std::string>())) {
    const auto id = parse_number(name, UINT_MAX - 1);
    if (id && link_status_of(text_of("{}/{}/step", directory, name))) ids.push_back(static_cast<unsigned>(*id));
  }
  std::sort(ids.begin(), ids.end());
  return ids;
}

std::string read_file(const std::string& path, size_t limit = SIZE_MAX - 1) {
  const Fd file = open_path(path.c_str(), O_RDONLY);
  require(check(file.get(), "read", path.c_str()));
  return read_up_to(file.get(), limit, path);
}

Fd lock_directory(const std::string& path) {
  for (struct stat status{};;) {
    make_directories(path, S_IRWXU);
    Fd directory = open_path(path.c_str(), O_RDONLY | O_DIRECTORY);
    require(check(directory.get(), "open", path.c_str()));
    if (flock(directory.get(), LOCK_EX | LOCK_NB) != 0) {
      // It may be an `undo --diff` in a pager, or a question that nobody has answered.
      if (isatty(STDERR_FILENO) != 0)
        write_all(STDERR_FILENO, "sbx-launch: waiting for another command that uses a project's history\n");
      require(flock(directory.get(), LOCK_EX), "lock", path.c_str());
    }
    require(fstat(directory.get(), &status), "examine", path.c_str());
    if (status.st_nlink > 0) return directory;  // or else it was removed during the wait
  }
}

}  // namespace

std::string name_for_copy(unsigned id, size_t serial) { return text_of("{}.{}", id, serial); }

History::History(const Project& project) : project_(project), lock_(lock_directory(project.directory)) {
  note_path(project_);
  make_directories(copies(), S_IRWXU);
  copies_ = open_path(copies().c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  require(check(copies_.get(), "open", copies().c_str()));
  ids_ = ids_in(project_.directory);
  if (!remnants().empty()) sweep();
}

History::~History() {
  if (ids_.empty() && lock_.valid()) tidy();
}

std::optional<Project> History::find_around(const std::string& directory) {
  for (const std::string& path : possible_projects(directory)) {
    if (Project project = project_at(path, Area::history); !ids_in(project.directory).empty()) return project;
  }
  return std::nullopt;
}

std::optional<Project> History::find_earlier(const std::string& path) {
  const std::string own = project_at(path, Area::history).directory;
  std::optional<Project> latest;
  time_t used = 0;
  for (const std::string& directory : project_directories(Area::history)) {
    const auto status = link_status_of(directory);
    if (directory == own || !status || status->st_mtime < used || noted_path(directory) != path) continue;
    if (ids_in(directory).empty()) continue;
    latest = {.path = path, .directory = directory, .is_noted = true, .area = Area::history};
    used = status->st_mtime;
  }
  return latest;
}

std::string History::directory_of(unsigned id) const { return text_of("{}/{}", project_.directory, id); }

std::string History::file_of(unsigned id) const { return directory_of(id) + "/step"; }

Step History::load(unsigned id, bool with_records) const {
  constexpr size_t kLongestHeading = 4096;
  const std::string path = file_of(id);
  Step step =
      parse_step(read_file(path, with_records ? SIZE_MAX - 1 : kLongestHeading), project_.path, path, with_records);
  step.id = id;
  return step;
}

unsigned History::last_snapshot() const {
  const auto is_snapshot = [this](unsigned id) { return read_heading(id).kind == Step::Kind::snapshot; };
  const auto found = std::find_if(ids_.rbegin(), ids_.rend(), is_snapshot);
  return found != ids_.rend() ? *found : 0;
}

Records History::whole_snapshot(unsigned id) const {
  Step step = read(id);
  if (step.other <= id) return std::move(step.records);
  Records whole = whole_snapshot(step.other);
  for (auto& [path, record] : step.records) {
    if (record.mode == 0) whole.erase(path);
    if (record.mode != 0) whole.insert_or_assign(path, std::move(record));
  }
  return whole;
}

void History::write(const Step& step) {
  const std::string directory = directory_of(step.id);
  const bool is_new = step.id == next_id();
  if (is_new) {
    make_directories(directory, S_IRWXU);
    if (step.kind != Step::Kind::snapshot) write_new_file(directory + "/unfinished", "");
  }
  replace_file(file_of(step.id), write_step(step, project_.path));
  if (!is_new) return;
  ids_.push_back(step.id);
  require(fsync(open_path(directory.c_str(), O_RDONLY).get()), "write", directory.c_str());
}

bool History::is_unfinished(unsigned id) const { return link_status_of(directory_of(id) + "/unfinished").has_value(); }

void History::finish(unsigned id) const {
  const std::string mark = directory_of(id) + "/unfinished";
  if (unlink(mark.c_str()) != 0 && errno != ENOENT) require(-1, "remove", mark.c_str());
}

void History::add_copy(int original, const struct stat& file, const std::string& name, const std::string& path) {
  constexpr const char* kAction = "save a copy of";
  if (unflushed_.empty() && name.starts_with(text_of("{}.", next_id())))
    make_directories(directory_of(next_id()), S_IRWXU);
  if (unflushed_.empty()) unlinkat(copies_.get(), kPartialCopy, 0);
  if (S_ISLNK(file.st_mode)) {
    require(symlinkat(link_target_at(original, "").c_str(), copies_.get(), kPartialCopy), kAction, path.c_str());
  } else {
    const Fd copy = open_at(copies_.get(), kPartialCopy, O_WRONLY | O_CREAT | O_EXCL, 0600);
    require(check(copy.get(), kAction, path.c_str()));
    copy_content(original, copy.get(), path);
    unflushed_.push_back(name);
  }
  require(renameat(copies_.get(), kPartialCopy, copies_.get(), name.c_str()), kAction, path.c_str());
}

// A whole file system may have much else to write, so a few files are waited for one by one.
void History::flush() {
  constexpr size_t kFew = 16;
  const std::vector<std::string> names = std::exchange(unflushed_, {});
  if (names.size() > kFew) return static_cast<void>(require(syncfs(copies_.get()), "write out", copies().c_str()));
  for (const std::string& name : names)
    require(fsync(open_at(copies_.get(), name.c_str(), O_RDONLY).get()), "write out", copies().c_str());
  if (!names.empty()) require(fsync(copies_.get()), "write out", copies().c_str());
}

void History::trim() {
  if (ids_.size() <= kStepsKept) return;
  // Files may be fetched from a step one by one, and each of those undos is a step too.
  const Step last = read_heading(ids_.back());
  unsigned needed = last.kind == Step::Kind::undo ? last.other : 0;
  const unsigned newest_snapshot = last_snapshot();
  std::vector<unsigned> doomed;
  for (size_t index = 0; index + kStepsKept < ids_.size(); ++index) {
    const Step step = read_heading(ids_[index]);
    if (step.id != needed && step.id != newest_snapshot) doomed.push_back(step.id);
    // Going back to a step takes all up to the next snapshot, and that takes the snapshots after it.
    if (step.id == needed) needed = step.kind == Step::Kind::snapshot ? step.other : ids_[index + 1];
  }
  if (doomed.empty()) return;
  std::set<std::string, std::less<>> unused;
  for (const unsigned id : doomed) {
    for_each_copy(read_file(file_of(id)), file_of(id), [&](std::string_view name) { unused.emplace(name); });
    require(unlink(file_of(id).c_str()), "remove", file_of(id).c_str());
    std::erase(ids_, id);
  }
  remove_unless_named(std::move(unused));
}

void History::sweep() const {
  const auto names = list_directory(copies()).value_or(std::vector<std::string>());
  remove_unless_named({names.begin(), names.end()});
}

// A step's directory goes last, so one without a step says that there is something to sweep up.
void History::remove_unless_named(std::set<std::string, std::less<>> copies) const {
  for (const unsigned id : ids_) {
    for_each_copy(read_file(file_of(id)), file_of(id), [&](std::string_view name) {
      if (const auto found = copies.find(name); found != copies.end()) copies.erase(found);
    });
  }
  for (const std::string& name : copies) unlinkat(copies_.get(), name.c_str(), 0);
  for (const std::string& name : remnants()) remove_tree(lock_.get(), name);
}

std::vector<std::string> History::remnants() const {
  auto names = list_directory(project_.directory).value_or(std::vector<std::string>());
  std::erase_if(names, [&](const std::string& name) {
    const auto id = parse_number(name, UINT_MAX);
    return !id || std::binary_search(ids_.begin(), ids_.end(), *id);
  });
  return names;
}

void History::tidy() noexcept {
  try {
    ids_.empty() ? remove() : sweep();
  } catch (const std::exception&) {  // the failure that led here matters more
  }
}

void History::remove() {
  for (; !ids_.empty(); ids_.erase(ids_.begin())) unlink(file_of(ids_.front()).c_str());
  if (lock_.valid()) remove_tree(AT_FDCWD, project_.directory);
  lock_ = {};
}

}  // namespace sbx::changes
