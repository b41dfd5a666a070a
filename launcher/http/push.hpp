// The start of a push in git's protocol, which names all that it is going to change.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sbx::http {

inline constexpr size_t kLongestPushPreamble = 1 << 20;

struct Push {
  struct Update {
    std::string ref;
    bool deletes = false;
  };

  std::vector<Update> updates;
  std::vector<std::string> capabilities;

  size_t length_read = 0;

  // Goes on in a body that has grown. False while more has to come. Throws for anything but plain updates, such as a
  // signed push.
  bool read_from(std::string_view body);

  bool asks_for(std::string_view capability) const;
  bool may_have_options() const;
  // What makes git show a reason beside each update.
  std::string rejection(const std::vector<std::string>& reasons) const;
};

}  // namespace sbx::http
