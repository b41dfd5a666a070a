#include "control/streams.hpp"

#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>

#include "child/descriptors.hpp"
#include "child/fresh_start.hpp"
#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx::control {
namespace {

bool is_harmless(int stream, const struct stat& file) {
  return S_ISFIFO(file.st_mode) ? is_nameless_pipe(stream) : S_ISCHR(file.st_mode) && file.st_rdev == makedev(1, 3);
}

size_t bytes_in(const Fd& pipe) {
  int count = 0;
  return ioctl(pipe.get(), FIONREAD, &count) == 0 ? static_cast<size_t>(count) : 0;
}

}  // namespace

bool is_nameless_pipe(int fd) {
  struct statfs system {};
  return fstatfs(fd, &system) == 0 && system.f_type == PIPEFS_MAGIC;
}

Streams::Streams() {
  struct stat files[3] = {};
  for (int stream = 0; stream <= 2; ++stream) {
    require(fstat(stream, &files[stream]), "examine a standard stream");
    if (is_harmless(stream, files[stream])) continue;
    if (fcntl(stream, F_GETFD) == FD_CLOEXEC) {  // a placeholder; the wrong end of a pipe fails as a closed stream does
      given_[stream] = stream == 0 ? make_pipe().second : make_pipe().first;
    } else if (isatty(stream) != 0) {
      terminals_ += static_cast<char>('0' + stream);
    } else if (stream == 2 && given_[1].valid() && files[1].st_dev == files[2].st_dev &&
               files[1].st_ino == files[2].st_ino) {
      given_[2] = Fd(require(fcntl(given_[1].get(), F_DUPFD_CLOEXEC, 3), "make a pipe"));  // which keeps their order
    } else if (stream != 0 || !copy_whole_input(files[0])) {
      add_copy(stream);
    }
  }
}

// In such a copy a program can seek, as `head` does to leave the rest to the next reader.
bool Streams::copy_whole_input(const struct stat& file) {
  constexpr off_t kMostBytes = 16 << 20;
  const off_t position = lseek(0, 0, SEEK_CUR);
  if (!S_ISREG(file.st_mode) || position < 0 || file.st_blocks == 0 || file.st_size > kMostBytes) return false;
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < static_cast<rlim_t>(file.st_size)) return false;
  Fd copy(memfd_create("input", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  off_t start = 0;
  if (sendfile(copy.get(), 0, &start, static_cast<size_t>(file.st_size)) != file.st_size ||
      fcntl(copy.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) != 0 ||
      lseek(copy.get(), position, SEEK_SET) < 0)
    return false;
  unread_ = Fd(require(fcntl(copy.get(), F_DUPFD_CLOEXEC, 3), "copy the program's input"));
  given_[0] = std::move(copy);
  return true;
}

void Streams::add_copy(int stream) {
  auto [reading, writing] = make_pipe();
  fchmod(reading.get(), 0666);  // the sandbox may have another uid
  if (stream == 0 && lseek(stream, 0, SEEK_CUR) >= 0) unread_ = Fd(fcntl(reading.get(), F_DUPFD_CLOEXEC, 3));
  given_[stream] = std::move(stream == 0 ? reading : writing);
  const Copy& copy = copies_.emplace_back(Copy{stream, std::move(stream == 0 ? writing : reading)});
  require(fcntl(copy.pipe.get(), F_SETFL, O_NONBLOCK), "make a pipe");
}

// A pipe that the program closes must be closed. Standard error is needed for messages.
void Streams::let_go() {
  for (int stream = 0; stream <= 1; ++stream) {
    if (!given_[stream].valid() && terminals_.find(static_cast<char>('0' + stream)) == std::string::npos)
      dup3(make_placeholder().get(), stream, O_CLOEXEC);
  }
  for (Fd& fd : given_) fd = {};
}

void Streams::add_watches(std::vector<pollfd>& watched) const {
  for (const Copy& copy : copies_) {
    if (copy.pipe.valid())
      watched.push_back(copy.pending.empty() ? pollfd{copy.from(), POLLIN, 0} : pollfd{copy.to(), POLLOUT, 0});
  }
}

size_t Streams::advance(Copy& copy) {
  size_t got = 0;
  if (copy.pipe.valid() && copy.pending.empty() && is_ready(copy.from(), POLLIN)) {
    char buffer[64 << 10];
    const ssize_t length = read(copy.from(), buffer, sizeof buffer);
    if (length > 0) copy.pending.assign(buffer, got = static_cast<size_t>(length));
    if (length < 0 && errno != EAGAIN && errno != EBADF && errno != ECONNRESET) error_ = errno;
    if (length == 0 || (length < 0 && errno != EAGAIN)) copy.pipe = {};
  }
  if (!copy.pipe.valid() || copy.pending.empty()) return got;
  // The caller's descriptor has to stay as it is, and its socket may wait to be read before it takes more.
  ssize_t written = send(copy.to(), copy.pending.data(), copy.pending.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (written < 0 && errno == ENOTSOCK) written = write(copy.to(), copy.pending.data(), copy.pending.size());
  if (written > 0) copy.pending.erase(0, static_cast<size_t>(written));
  if (written >= 0 || errno == EAGAIN) return got;
  if (errno != EPIPE && errno != EBADF && errno != ECONNRESET) error_ = errno;
  copy.pipe = {};
  return got;
}

void Streams::serve() {
  for (Copy& copy : copies_) advance(copy);
}

// As in: while read line; do sbx-launch exec -- make "$line"; done <list
void Streams::give_back_input() {
  if (copies_.empty() || copies_[0].stream != 0) {
    if (unread_.valid()) lseek(0, lseek(unread_.get(), 0, SEEK_CUR), SEEK_SET);
    return;
  }
  if (unread_.valid()) lseek(0, -static_cast<off_t>(bytes_in(unread_) + copies_[0].pending.size()), SEEK_CUR);
  copies_.erase(copies_.begin());
}

void Streams::finish() {
  give_back_input();
  for (Copy& copy : copies_) {
    for (size_t left = bytes_in(copy.pipe); copy.pipe.valid() && (left > 0 || !copy.pending.empty());) {
      is_ready(copy.to(), POLLOUT, -1);
      left -= std::min(left, advance(copy));
    }
    advance(copy);  // finds the end, unless somebody still writes
  }
  std::erase_if(copies_, [](const Copy& copy) { return !copy.pipe.valid(); });
  if (copies_.empty() || require(fork(), "keep copying the output of what is left running") != 0) return;

  prctl(PR_SET_NAME, "sbx-copy");
  setsid();
  kernel::call(SYS_chdir, "/");
  std::vector<int> pipes;
  std::ranges::transform(copies_, std::back_inserter(pipes), &Copy::from);
  std::ranges::sort(pipes);
  static_cast<void>(child::close_all_but(pipes));
  for (int stream = 0; stream <= 2; ++stream) {
    if (std::ranges::count(copies_, stream, &Copy::stream) == 0) close(stream);
  }
  child::reset_signals();
  for (std::vector<pollfd> watched; add_watches(watched), !watched.empty(); watched.clear()) {
    poll(watched.data(), watched.size(), -1);
    serve();
  }
  kernel::exit_process(0);
}

}  // namespace sbx::control
