// What the relay tells the supervisor.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "util/ip_address.hpp"

namespace sbx::net {

struct Event {
  enum class Kind : uint8_t {
    refused_name,
    assigned_address,  // `endpoint` stands for the name from now on
    private_address,   // a wildcard's name led there
    connected,
    admitted,  // the answer to the supervisor's request
    nothing,   // it only carries the count
    trouble,   // `text` is a sentence
  };

  Kind kind = Kind::trouble;
  Endpoint endpoint;
  char text[384] = {};
  uint32_t lost = 0;  // events that could not be sent since the last one

  static Event about(Kind kind, std::string_view subject, const Endpoint& endpoint = {}) {
    Event event{kind, endpoint};
    subject.copy(event.text, sizeof event.text - 1);
    return event;
  }
};

using Report = std::function<void(const Event&)>;

}  // namespace sbx::net
