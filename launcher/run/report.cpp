#include "run/report.hpp"

#include <unistd.h>

#include "host/local.hpp"
#include "query/coverage.hpp"
#include "run/output_name.hpp"
#include "util/files.hpp"
#include "util/modes.hpp"
#include "util/strings.hpp"

namespace sbx::run {
namespace {

using json::Value;

constexpr const char* kWriteReport = "write the report";

Value seconds(std::chrono::microseconds time) {
  return {Value::Type::number, 0, {}, text_of("{}.{:06}", time.count() / 1'000'000, time.count() % 1'000'000), {}};
}

std::string text_for(const Outcome& outcome) {
  Value report = fields_of(outcome);
  report.children.emplace(report.children.begin(), Value::number(kReportVersion))->key = "version";
  return json::write_line(report.add("wall_seconds", seconds(outcome.usage.wall))
                              .add("cpu_seconds", seconds(outcome.usage.cpu))
                              .add("peak_memory", Value::number(outcome.usage.peak_memory))
                              .add("exact", Value::boolean(outcome.usage.is_exact)));
}

// No sandbox can know it, and so take it first.
std::string fresh_name(std::string_view start) { return text_of("{}{:x}", start, this_machine().random_number()); }

// As in 3>FILE: one that was emptied for the report alone, and that the program may be able to reach by its name.
std::optional<std::string> file_given_as(const std::string& descriptor) {
  const auto fd = static_cast<int>(parse_number(base_name(descriptor), INT_MAX).value_or(0));
  const std::string path = this_machine().read_link(descriptor);
  const auto named = fd > STDERR_FILENO && (fcntl(fd, F_GETFL) & O_APPEND) == 0 ? status_of(path) : std::nullopt;
  return named && S_ISREG(named->st_mode) && named->st_size == 0 ? std::optional(path) : std::nullopt;
}

bool is_at(const Fd& file, const std::string& path) {
  struct stat own {};
  struct stat named {};
  return fstat(file.get(), &own) == 0 && lstat(path.c_str(), &named) == 0 && own.st_dev == named.st_dev &&
         own.st_ino == named.st_ino;
}

}  // namespace

void remove_earlier_report(const std::string& name) {
  struct stat status {};
  if (lstat(name.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || access(name.c_str(), W_OK) != 0) return;
  const std::string text = read_small_file(name).value_or("");
  if (text.starts_with(R"({"version":)") && text.find(R"("peak_memory":)") != std::string::npos &&
      text.find('\n') == text.size() - 1)
    unlink(name.c_str());
}

Report::Report(const std::string& name) : name_(absolute(name)) {
  if (name.empty()) fail("--report needs a file");
  if (name == "-") fail("--report: for standard output, say /dev/stdout; for a file named -, say ./-");
  const ResolvedPath found = resolve_path(name_);
  if (auto stream = descriptor_named(found); stream || S_ISCHR(found.mode)) {
    stream_ = stream ? std::move(*stream) : open_path(found.path.c_str(), O_WRONLY | O_NOCTTY);
    require(check(stream_.get(), kWriteReport, name.c_str()));
    if (const auto file = stream ? file_given_as(found.path) : std::nullopt) note_place(name_ = *file);
    return;
  }
  if (!found.links.empty() && found.links.back().is_last) fail("--report: {} is a link; name the file itself", name);
  if (found.exists() && !S_ISREG(found.mode))
    fail("--report: {} is not a regular file; to use a pipe, pass it as /dev/fd/N", name);
  if (found.exists()) require(access(found.path.c_str(), W_OK), kWriteReport, name.c_str());
  const std::string draft = join_path(parent_of(found.path), fresh_name(".sbx-report-"));
  require(check(open_path(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0).get(), kWriteReport, name.c_str()));
  unlink(draft.c_str());
  if (found.exists()) require(unlink(found.path.c_str()), kWriteReport, name.c_str());
  note_place(found.path);
}

void Report::note_place(const std::string& path) {
  path_ = path;
  for (std::string_view above = parent_of(path_); above != "/"; above = parent_of(above))
    modes_[std::string(above)] = status_of(std::string(above)).value().st_mode;
  root_ = open_path("/", O_PATH | O_DIRECTORY);
  require(check(root_.get(), "open", "/"));
}

void Report::prepare(const Policy& /*policy*/, Target& target, const Warn& warn) {
  target.is_measured = true;
  warn_ = warn;
}

bool Report::open(const Plan& plan) {
  const ProcessPlan& process = plan.process();
  if (path_.empty() || plan.sandbox().own_pids || !process.enforces_path_rules() ||
      !process.confinement.permits(Promise::proc) ||
      process.layers.selection.facts.has(seccomp::Fact::signals_by_landlock))
    return true;
  const query::Coverage coverage(process, this_machine());
  if ((coverage.by_rules(path_) | coverage.by_promises(path_, false)).has(Permission::create)) {
    warn_(
        "before Linux 6.12 the program could kill sbx, and leave a report of its own; add --pid-ns, or keep the "
        "report where it cannot write");
  }
  return true;
}

void Report::move_aside(int directory, const std::string& path) const {
  const std::string name(base_name(path));
  const std::string aside = fresh_name("in-the-way-");
  require(renameat(directory, name.c_str(), directory, aside.c_str()), kWriteReport, name_.c_str());
  warn_(text_of("the program has put something at {}, where the report has to go; it is now {}", path,
                join_path(parent_of(path), aside)));
}

// The program may have removed the directories, closed them, or replaced them by links.
Fd Report::open_directory() const {
  Fd current = open_at(root_.get(), ".", O_PATH | O_DIRECTORY);
  for (const auto& [path, mode] : modes_) {
    const std::string name(base_name(path));
    struct stat now {};
    const bool exists = fstatat(current.get(), name.c_str(), &now, AT_SYMLINK_NOFOLLOW) == 0;
    if (exists && !S_ISDIR(now.st_mode)) move_aside(current.get(), path);
    if (!S_ISDIR(now.st_mode)) {
      require(mkdirat(current.get(), name.c_str(), mode & kModeBits), kWriteReport, name_.c_str());
    } else if (const mode_t lost = mode & ~now.st_mode & (S_IWUSR | S_IXUSR); lost != 0 && geteuid() != 0) {
      require(fchmodat(current.get(), name.c_str(), (now.st_mode | lost) & kModeBits, 0), kWriteReport, name_.c_str());
      warn_(text_of("{} has been opened to its owner again, for the report", path));
    }
    current = open_at(current.get(), name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW);
    require(check(current.get(), kWriteReport, name_.c_str()));
  }
  return current;
}

void Report::conclude(const Outcome& outcome) {
  const std::string text = text_for(outcome);
  if (stream_.valid()) {
    if (!path_.empty()) require(ftruncate(stream_.get(), 0), kWriteReport, name_.c_str());
    require(check(write_all(stream_.get(), text), kWriteReport, name_.c_str()));
    if (path_.empty() || is_at(stream_, path_)) return;
  }

  const Fd directory = open_directory();
  const std::string name(base_name(path_));
  // First, so that no report at all is there if the disk is full.
  if (unlinkat(directory.get(), name.c_str(), 0) != 0 && errno != ENOENT) move_aside(directory.get(), path_);
  const std::string draft = fresh_name(".sbx-report-");
  const Fd file = open_at(directory.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666);
  long result = file.valid() ? write_all(file.get(), text) : file.get();
  if (result == 0 && renameat(directory.get(), draft.c_str(), directory.get(), name.c_str()) != 0) result = -errno;
  if (result < 0) unlinkat(directory.get(), draft.c_str(), 0);
  require(check(result, kWriteReport, name_.c_str()));
  if (name_ != path_ && resolve_path(name_).path != path_)
    fail("--report: a link on the way to {} has changed, so the report is only in {}", name_, path_);
}

}  // namespace sbx::run
