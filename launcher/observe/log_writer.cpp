#include "observe/log_writer.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <cstring>
#include <thread>

#include "host/local.hpp"
#include "observe/event_line.hpp"
#include "run/helper_process.hpp"
#include "run/output_name.hpp"
#include "util/children.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sbx::observe {
namespace {

constexpr size_t kLongestMessage = 128 << 10;
constexpr int kPatienceSeconds = 2;

struct Heading {
  uint64_t before;  // events, whether they were written or not
  uint64_t count;
};

Fd open_regular_log(const std::string& file) {
  const Fd directory = open_resolved(AT_FDCWD, std::string(parent_of(file)).c_str(), O_PATH | O_DIRECTORY);
  if (!directory.valid()) return Fd(directory.get());
  Fd log = open_at(directory.get(), std::string(base_name(file)).c_str(),
                   O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR);
  struct stat status {};
  if (!log.valid() || fstat(log.get(), &status) != 0) return log;
  // A second name may be a planted one of another file, or a way for the program to write here.
  return !S_ISREG(status.st_mode) ? Fd(-EINVAL) : status.st_nlink > 1 ? Fd(-EMLINK) : std::move(log);
}

class RotatingFile {
 public:
  explicit RotatingFile(const std::string& path) : path_(path) {}

  bool append(std::string line) {
    struct stat open {};
    const auto named = link_status_of(path_);
    if (fstat(fd_.get(), &open) != 0 || !named || named->st_ino != open.st_ino || named->st_dev != open.st_dev) {
      if (Fd fresh = open_regular_log(path_); fresh.valid() || open.st_nlink == 0) fd_ = std::move(fresh);
      may_be_torn_ = true;
    }
    if (may_be_torn_ && is_torn()) line.insert(0, 1, '\n');
    const ssize_t written = write(fd_.get(), line.data(), line.size());
    may_be_torn_ = written != static_cast<ssize_t>(line.size());
    // A full disk takes part of a line, which is taken back unless another launch has written since.
    if (const off_t end = may_be_torn_ && written > 0 ? lseek(fd_.get(), 0, SEEK_CUR) : -1;
        end > 0 && end == lseek(fd_.get(), 0, SEEK_END) && ftruncate(fd_.get(), end - written) != 0)
      return false;
    return !may_be_torn_;
  }

 private:
  bool is_torn() const {
    char last = '\n';
    const Fd reading = open_path(path_.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    return pread(reading.get(), &last, 1, lseek(reading.get(), 0, SEEK_END) - 1) == 1 && last != '\n';
  }

  const std::string& path_;
  Fd fd_;
  bool may_be_torn_ = true;
};

bool write_to_stream(int stream, std::string_view line) {
  for (pollfd room{stream, POLLOUT, 0}; !line.empty() && poll(&room, 1, -1) > 0;) {
    const ssize_t written = write(stream, line.data(), line.size());
    if (written < 0 && errno != EAGAIN) return false;
    line.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
  }
  return line.empty();
}

void write_lines(int socket, const std::string& path, int stream, std::atomic<uint64_t>& accounted_for) {
  // A reader that has stopped must not keep this process for ever.
  std::thread([socket] {
    pollfd hang_up{socket, POLLRDHUP, 0};
    poll(&hang_up, 1, -1);
    sleep(kPatienceSeconds);
    kernel::exit_process(0);
  }).detach();
  RotatingFile file(path);
  std::string buffer(kLongestMessage, '\0');
  Heading heading{};
  for (ssize_t length = 0; (length = recv(socket, buffer.data(), buffer.size(), 0)) > 0;) {
    std::memcpy(&heading, buffer.data(), sizeof heading);
    std::string line = with_lost(buffer.substr(sizeof heading, static_cast<size_t>(length) - sizeof heading),
                                 heading.before - accounted_for);
    if (stream >= 0 ? write_to_stream(stream, line) : file.append(std::move(line)))
      accounted_for = heading.before + heading.count;
  }
}

}  // namespace

LogWriter::LogWriter(const std::string& name) {
  const ResolvedPath found = resolve_path(absolute(name));
  if (auto given = run::descriptor_named(found)) {
    stream_ = std::move(*given);
    require(check(stream_.get(), "write the log", name.c_str()));
    const std::string real = link_target_at(AT_FDCWD, path_of_descriptor(stream_.get()));
    const auto is_standard = [&](int stream) { return link_target_at(AT_FDCWD, path_of_descriptor(stream)) == real; };
    if (real.starts_with('/') && S_ISREG(resolve_path(real).mode) && !is_standard(1) && !is_standard(2)) path_ = real;
    return;
  }
  if (!S_ISCHR(found.mode)) path_ = absolute(name);
  if (found.exists() && !S_ISREG(found.mode)) {
    // For reading too, so that a pipe's reader can come and go.
    stream_ = open_path(found.path.c_str(), (S_ISFIFO(found.mode) ? O_RDWR : O_WRONLY) | O_NOCTTY);
    require(check(stream_.get(), "write the log", name.c_str()));
    return;
  }
  if (!found.exists() && !found.links.empty() && found.links.back().is_last)
    fail("--log: {} is a link that leads nowhere", name);
  const Fd log = open_regular_log(file_ = found.path);
  if (log.error() == EMLINK) fail("--log: {} has a second name, by which it could be changed", name);
  require(check(log.get(), "write the log", name.c_str()));
  has_made_file_ = !found.exists();
}

LogWriter::~LogWriter() {
  struct stat file {};
  if (has_made_file_ && sent_ == 0 && lstat(file_.c_str(), &file) == 0 && file.st_size == 0) unlink(file_.c_str());
}

void LogWriter::start() {
  Fd its_end;
  std::tie(socket_, its_end) = make_socket_pair(SOCK_SEQPACKET);
  // Room for a burst, as far as the host grants it.
  constexpr int kRoom = 4 << 20;
  setsockopt(socket_.get(), SOL_SOCKET, SO_SNDBUF, &kRoom, sizeof kRoom);
  writer_ = run::start_helper_process("sbx-log", {its_end.get(), stream_.get()},
                                      [&] { write_lines(its_end.get(), file_, stream_.get(), *accounted_for_); });
}

void LogWriter::send(const std::string& line, uint64_t count) { send(line, count, MSG_DONTWAIT); }

void LogWriter::send(const std::string& line, uint64_t count, int flags) {
  const Heading heading{std::exchange(sent_, sent_ + count), count};
  const std::string message = std::string(reinterpret_cast<const char*>(&heading), sizeof heading) + line;
  const auto is_writer_gone = [&] {
    return ::send(socket_.get(), message.data(), message.size(), flags | MSG_NOSIGNAL) < 0 && errno != EAGAIN &&
           errno != EMSGSIZE;
  };
  if (message.size() > kLongestMessage || (socket_.valid() && !is_writer_gone())) return;
  if (writer_ > 0) waitpid(writer_, nullptr, WNOHANG);
  try {
    start();
    is_writer_gone();
  } catch (const Error&) {  // the line counts as lost, and the next one tries again
    socket_ = {};
  }
}

uint64_t LogWriter::close(const std::string& last_line) {
  const timeval patience{kPatienceSeconds, 0};
  setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  send(last_line, 1, 0);
  shutdown(socket_.get(), SHUT_WR);
  pollfd gone{socket_.get(), POLLIN, 0};
  if (socket_.valid() && poll(&gone, 1, (kPatienceSeconds + 1) * 1000) > 0) reap(writer_);
  socket_ = {};
  return sent_ - *accounted_for_;
}

}  // namespace sbx::observe
