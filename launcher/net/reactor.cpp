#include "net/reactor.hpp"

#include <sys/epoll.h>

#include <algorithm>

#include "util/error.hpp"

namespace sbx::net {
namespace {

class Handler : public Task {
 public:
  explicit Handler(std::function<void(Id)> handle) : handle_(std::move(handle)) {}

  bool advance(Id self) override {
    handle_(self);
    return true;
  }

 private:
  std::function<void(Id)> handle_;
};

}  // namespace

Reactor::Reactor() : epoll_(require(epoll_create1(EPOLL_CLOEXEC), "make an event queue")) {}

Task::Id Reactor::start(std::unique_ptr<Task> task) {
  tasks_.emplace(++last_id_, std::move(task));
  wake(last_id_);
  return last_id_;
}

Task::Id Reactor::on_readable(int fd, std::function<void(Task::Id)> handler) {
  const Task::Id id = start(std::make_unique<Handler>(std::move(handler)));
  if (!watch(fd, id, false)) require(-1, "watch a socket");
  return id;
}

bool Reactor::watch(int fd, Task::Id task, bool writing) const {
  epoll_event event{EPOLLET | EPOLLIN | (writing ? EPOLLOUT : 0U), {.u64 = task}};
  return epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) == 0;
}

void Reactor::unwatch(int fd) const { epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr); }

void Reactor::wake_all() {
  for (const auto& [id, task] : tasks_) wake(id);
}

void Reactor::cancel_unwanted() {
  std::erase_if(tasks_, [](const auto& entry) { return !entry.second->is_wanted(); });
}

int Reactor::milliseconds_to_wait() const {
  if (!ready_.empty()) return 0;
  if (alarms_.empty()) return -1;
  return static_cast<int>(std::max<int64_t>(
      std::chrono::ceil<std::chrono::milliseconds>(alarms_.begin()->first - Clock::now()).count(), 0));
}

void Reactor::turn() {
  epoll_event events[128];
  const int count = epoll_wait(epoll_.get(), events, std::size(events), milliseconds_to_wait());
  for (int i = 0; i < count; ++i) wake(events[i].data.u64);
  for (; !alarms_.empty() && alarms_.begin()->first <= Clock::now(); alarms_.erase(alarms_.begin()))
    wake(alarms_.begin()->second);

  std::vector<Task::Id> due = std::exchange(ready_, {});
  std::sort(due.begin(), due.end());
  due.erase(std::unique(due.begin(), due.end()), due.end());
  for (const Task::Id id : due) {
    const auto task = tasks_.find(id);
    if (task != tasks_.end() && !task->second->advance(id)) tasks_.erase(task);
  }
}

}  // namespace sbx::net
