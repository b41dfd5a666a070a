// The kernel drops a mount when the host replaces the file or directory beneath it, as `sed -i` and `git config` do.
// This service sees that happen, and the init mounts the cover again. It also covers what the host makes later.
#pragma once

#include <map>
#include <set>

#include "kernel/fd.hpp"
#include "run/service.hpp"
#include "util/timer.hpp"

namespace sbx::run {

class CoverWatch : public Service {
 public:
  bool open(const Plan& plan) override { return open(plan.sandbox()); }
  bool open(const SandboxPlan& plan);
  // Looks after the mounts beneath this descriptor, which stands for `path`, whatever has been mounted over it.
  void keep_to(const std::string& path, int directory);
  Status enter_inside() override;
  Status begin_inside(const Inside& inside) override;
  std::vector<int> kept_inside() const override { return {host_root_.get(), null_.get(), timer_.fd()}; }
  int inside_fd() const override { return events_.valid() ? events_.get() : timer_.fd(); }
  void serve_inside() override;
  bool may_warn() const override { return true; }

  void refresh_all();

 private:
  void start_watching();
  bool watch_directories();
  bool watch(const std::string& directory);
  void read_events();
  void notice(const std::string& directory, const std::string& name);
  void refresh_entry(const EntryPattern& pattern, const std::string& name);
  void refresh(const Cover& cover, bool has_new_parents);
  Status mount_cover(const Cover& cover, const Fd& target, bool is_directory) const;
  Fd open_inside(std::string_view path, int flags) const;
  Fd open_on_host(const std::string& path) const;
  void warn(const std::string& text);

  const SandboxPlan* plan_ = nullptr;
  std::string base_path_ = "/";
  int base_ = AT_FDCWD;
  Fd host_root_;  // shows the host's tree, whatever the views do
  Fd null_;       // the host's /dev/null, in the sandbox's namespace
  Timer timer_;
  Fd events_;
  Warn warn_;
  std::set<std::string> warnings_;
  std::set<std::string> looked_up_afresh_;
  bool has_tried_inotify_ = false;
  std::map<std::string_view, const Cover*, PathOrder> covers_;
  std::map<int, std::set<std::string>> watched_;  // by watch descriptor
};

}  // namespace sbx::run
