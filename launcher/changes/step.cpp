#include "changes/step.hpp"

#include <algorithm>
#include <charconv>

#include "changes/change.hpp"
#include "util/error.hpp"
#include "util/times.hpp"

namespace sbx::changes {
namespace {

constexpr std::string_view kStepFormat = "sbx-step 1";
constexpr std::string_view kKinds[] = {"snapshot", "apply", "undo"};
constexpr std::string_view kEnd = "end";

class Fields {
 public:
  Fields(std::string_view text, const std::string& name) : rest_(text), name_(name) {}

  [[noreturn]] void reject() const { fail("{} is damaged, or comes from a newer sbx", name_); }

  bool is_at_end() const { return rest_.size() == kEnd.size() && rest_ == kEnd; }

  std::string_view text(char end = '\0') {
    const size_t length = rest_.find(end);
    if (length == std::string_view::npos) reject();
    const std::string_view field = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return field;
  }

  template <typename... Numbers>
  void numbers(Numbers&... values) {
    (number(values), ...);
  }

 private:
  template <typename Number>
  void number(Number& value) {
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc() || end == rest_.end() || *end != ' ') reject();
    rest_ = {end + 1, rest_.end()};
  }

  std::string_view rest_;
  const std::string& name_;
};

template <typename... Numbers>
void append_numbers(std::string& text, Numbers... values) {
  constexpr size_t kLongest = 21;
  char line[sizeof...(values) * kLongest];
  char* end = line;
  ((end = std::to_chars(end, end + kLongest - 1, values).ptr, *end++ = ' '), ...);
  text.append(line, end);
}

bool climbs(std::string_view path) {
  return path.find("..") != std::string_view::npos &&
         (path.find("/../") != std::string_view::npos || path.ends_with("/.."));
}

}  // namespace

Record Record::of(const struct stat& file) {
  return {file.st_mode, file.st_uid, file.st_gid, file.st_size, file.st_ino, file.st_mtim, file.st_ctim};
}

struct stat Record::status() const {
  struct stat file {};
  file.st_mode = mode;
  file.st_uid = owner;
  file.st_gid = group;
  file.st_size = size;
  file.st_ino = inode;
  file.st_atim = {0, UTIME_NOW};
  file.st_mtim = modified;
  file.st_ctim = changed;
  return file;
}

bool Record::vouches_for(const struct stat& file) const {
  return inode != 0 && is_same_version(status(), file) && is_same_time(changed, file.st_ctim);
}

std::string_view name_of(Step::Kind kind) { return kKinds[static_cast<size_t>(kind)]; }

std::string write_step(const Step& step, const std::string& project) {
  std::string text = text_of("{1}{0}{2}{0}", '\0', kStepFormat, name_of(step.kind));
  append_numbers(text, step.time, step.other, step.files);
  text.append(step.command).append(1, '\0');
  for (const auto& [path, it] : step.records) {
    append_numbers(text, it.mode, it.owner, it.group, it.size, it.inode, it.modified.tv_sec, it.modified.tv_nsec,
                   it.changed.tv_sec, it.changed.tv_nsec);
    text.append(it.copy).append(1, ' ');
    text.append(is_within(path, project) ? relative_to(path, project) : path).append(1, '\0');
  }
  return text.append(kEnd);
}

void for_each_copy(std::string_view text, const std::string& name, const std::function<void(std::string_view)>& visit) {
  constexpr int kNumbers = 9;
  Fields fields(text, name);
  if (fields.text() != kStepFormat) fields.reject();
  fields.text();
  for (fields.text(); !fields.is_at_end(); fields.text()) {
    for (int count = 0; count < kNumbers; ++count) fields.text(' ');
    visit(fields.text(' '));
  }
}

Step parse_step(std::string_view text, const std::string& project, const std::string& name, bool with_records) {
  Fields fields(text, name);
  if (fields.text() != kStepFormat) fields.reject();
  const auto* const kind = std::find(std::begin(kKinds), std::end(kKinds), fields.text());
  if (kind == std::end(kKinds)) fields.reject();
  Step step{.kind = static_cast<Step::Kind>(kind - std::begin(kKinds))};
  fields.numbers(step.time, step.other, step.files);
  step.command = fields.text();
  while (with_records && !fields.is_at_end()) {
    Record it;
    fields.numbers(it.mode, it.owner, it.group, it.size, it.inode, it.modified.tv_sec, it.modified.tv_nsec,
                   it.changed.tv_sec, it.changed.tv_nsec);
    it.copy = fields.text(' ');
    const std::string_view written = fields.text();
    std::string path;
    path.reserve(project.size() + 1 + written.size());
    if (!written.starts_with('/')) path.append(project).append(written.empty() ? "" : "/");
    path.append(written);
    if (climbs(path) || it.copy.find('/') != std::string::npos) fields.reject();
    step.records.emplace_hint(step.records.end(), std::move(path), std::move(it));
  }
  return step;
}

}  // namespace sbx::changes
