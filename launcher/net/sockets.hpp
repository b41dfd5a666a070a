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

// Until `end_properly`, any close of it, even by the relay's death, shows the peer a failure. A silent peer is noticed.
void tune_for_relaying(int socket);
void end_properly(int socket);

bool has_unsent_bytes(int socket);
bool has_failed(int socket);

}  // namespace sbx::net
