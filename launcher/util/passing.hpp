// Descriptors over a Unix socket. Neither function allocates.
#pragma once

#include "kernel/fd.hpp"

namespace sbx {

// Sends a descriptor, or the negated errno that stands in its place. `cookie` is for a filter that wants one.
long send_descriptor(int socket, int fd, uint64_t cookie = 0);

// Holds EPIPE if the other side is gone.
Fd receive_descriptor(int socket);

}  // namespace sbx
