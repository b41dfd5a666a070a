// Since when an overlay has had its own version of each path. Until then, a run saw whatever the host had there.
#pragma once

#include <map>

#include "changes/store.hpp"
#include "util/path.hpp"

namespace sbx::changes {

class Ages {
 public:
  explicit Ages(const Slot& slot);

  // The start of the run that first changed the path, or an earlier time.
  timespec since(std::string_view path) const;

  // Dates what the last run added to the overlay, and notes that the next begins. The caller holds the slot's lock.
  void begin_run() const;

 private:
  using Times = std::map<std::string, timespec, PathOrder>;

  void gather(int directory, const std::string& prefix, Times& found) const;

  const Slot& slot_;
  std::string text_;
  Times times_;  // a path that ends in a slash stands for all beneath it too
  timespec last_run_{};
};

}  // namespace sbx::changes
