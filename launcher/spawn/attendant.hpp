#pragma once

#include "base/status.hpp"

namespace sbx {

// A feature that works beside a supervised program. It is made before the keeper is cloned, so each has a copy.
class Attendant {
 public:
  Attendant() = default;
  Attendant(const Attendant&) = delete;
  Attendant& operator=(const Attendant&) = delete;
  virtual ~Attendant() = default;

  // In the keeper, inside the namespaces: once before the program starts, then whenever the descriptor is readable.
  // The keeper closes all the attendant's other descriptors.
  virtual Status begin_inside() { return {}; }
  virtual int inside_fd() const { return -1; }
  virtual void serve_inside() {}

  // The program's process sends its identity and its filter's listener through this, just before exec.
  virtual int programs_socket() const { return -1; }

  // In the supervisor: once the keeper exists, whenever the descriptor is readable, and after the program has ended.
  virtual void begin() = 0;
  virtual int fd() const = 0;
  virtual void serve() = 0;
  virtual void finish() = 0;
};

}  // namespace sbx
