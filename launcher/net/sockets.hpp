// All of these are non-blocking and close-on-exec. A failure is the errno in the result.
#pragma once

#include <sys/socket.h>

#include "kernel/fd.hpp"
#include "util/ip_address.hpp"

namespace sbx::net {

Fd make_socket(int family, int type = SOCK_STREAM);

// Bound, and for a stream also listening.
Fd listen_at(const Endpoint& endpoint, int type = SOCK_STREAM);

// Closes it so that the peer sees a failure, not an end.
void reset(Fd& socket);

// The same, unless that would destroy bytes on their way to the peer.
void reset_when_delivered(Fd& socket);

void send_at_once(int socket);

}  // namespace sbx::net
