// Finds out what a host can do by trying it.
#pragma once

#include <optional>

#include "host/host.hpp"

namespace sbx::run {

// Goes through with a mount and a network namespace, because some hosts let unshare succeed and fail what follows.
std::optional<MissingFeature> probe_namespaces(const Host& host);

// This host, with nothing merely assumed.
Host probe_host();

}  // namespace sbx::run
