// One path of a kept overlay, as its upper directory holds it. A sandbox wrote that, so no link is followed.
#pragma once

#include "changes/store.hpp"
#include "plan/layout.hpp"

namespace sbx::changes {

class UpperFile {
 public:
  // Nothing unless the path lies in a kept overlay.
  static std::optional<UpperFile> at(const std::string& path, const Layout& layout, const std::vector<Lease>& leases);

  const Lease& lease() const { return *lease_; }
  const std::string& path() const { return path_; }  // as the sandbox names it
  const std::string& on_disk() const { return on_disk_; }
  UpperFile beneath(std::string_view relative) const;

  Fd open(int flags) const;
  std::optional<struct stat> status() const;
  std::optional<std::string> read() const;

  // No sandbox may be using the overlay.
  void write(std::string_view content) const;
  void remove() const;
  std::string set_aside() const;  // returns where it went

  // Beside what was set aside. `replaces` is for a copy that is soon of no use.
  std::string keep_aside(std::string_view content, bool replaces = false) const;

 private:
  UpperFile(const Lease& lease, std::string path, std::string on_disk)
      : lease_(&lease), path_(std::move(path)), on_disk_(std::move(on_disk)) {}

  Fd open_parent() const;
  std::string place_aside(bool replaces) const;

  const Lease* lease_;
  std::string path_;
  std::string on_disk_;
};

}  // namespace sbx::changes
