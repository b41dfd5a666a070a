// Descriptors over a Unix socket. Nothing here allocates.
#pragma once

#include <sys/socket.h>

#include "kernel/fd.hpp"

namespace sbx {

// sendmsg or recvmsg. One that failed for a passing reason would leave the two sides waiting for each other.
long exchange_message(long call, int socket, msghdr& message, int flags, uint64_t cookie = 0);

// Sends a descriptor, or the negated errno that stands in its place. `cookie` is for a filter that wants one.
long send_descriptor(int socket, int fd, uint64_t cookie = 0);

// Holds EPIPE if the other side is gone.
Fd receive_descriptor(int socket);

}  // namespace sbx
