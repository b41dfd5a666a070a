// Takes in the program's output for a library's caller, and ends the sandbox when there is too much.
#pragma once

#include <list>

#include "run/service.hpp"
#include "util/spool.hpp"

namespace sbx::api {

class Capture : public run::Service {
 public:
  // `most` is for all the streams together. The sandbox also ends with `caller`, as nobody else could read them.
  Capture(uint64_t most, pid_t caller);

  // From now on, what this process's children write to that stream goes to the spool.
  void add(int stream, Fd spool);

  void prepare(const Policy& /*policy*/, Target& /*target*/, const run::Warn& warn) override { warn_ = warn; }
  bool open(const Plan& /*plan*/) override { return true; }
  int fd() const override { return events_.get(); }
  void serve() override;
  bool ends_sandbox() const override { return is_full_ || is_abandoned_; }
  bool keeps_supervisor_awake() const override { return true; }  // to see the caller go
  void finish(run::Outcome& outcome) override;

 private:
  struct Stream {
    Stream(Fd reading, Fd spool_file) : pipe(std::move(reading)), file(std::move(spool_file)), spool(file.get()) {}

    Fd pipe;
    Fd file;
    Spool spool;
  };

  void watch(int fd, Stream* stream) const;
  void forget(int fd) const;
  bool take_from(Stream& stream);

  uint64_t room_;
  Fd events_;
  Fd caller_;
  std::list<Stream> streams_;
  run::Warn warn_;
  bool is_full_ = false;
  bool is_abandoned_ = false;
};

}  // namespace sbx::api
