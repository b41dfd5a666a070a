#pragma once

#include <string>

#include "bench/race.hpp"
#include "support/scratch.hpp"
#include "util/format.hpp"

namespace sbx::bench {

inline constexpr std::string_view kBubblewrap =
    "bwrap --unshare-user --unshare-pid --unshare-ipc --unshare-net --ro-bind / / --proc /proc --dev /dev --tmpfs /tmp "
    "--tmpfs /var/tmp";
inline constexpr std::string_view kFirejail =
    "firejail --quiet --noprofile --read-only=/ --private-tmp --private-dev --seccomp --caps.drop=all";

// Each runs in the directory `work` of the scratch tree, with `home` as $HOME and the staged sbx on $PATH.
void launches(const testing::Scratch& top);
void namespaces(const testing::Scratch& top);
void lived_in(const testing::Scratch& top);
void system_calls(const testing::Scratch& top);
void memory(const testing::Scratch& top);
void rules(const testing::Scratch& top);
void limits(const testing::Scratch& top);
void build(const testing::Scratch& top);
void server(const testing::Scratch& top);
void supervised_spawns(const testing::Scratch& top);
void captures(const testing::Scratch& top);
void spawns(const testing::Scratch& top);
void relay(const testing::Scratch& top);
void running(const testing::Scratch& top);
void secrets(const testing::Scratch& top);
void lasting(const testing::Scratch& top);
void snapshots(const testing::Scratch& top);
void applying(const testing::Scratch& top);
void observing(const testing::Scratch& top);
void auditing(const testing::Scratch& top);
void serving_nginx(const testing::Scratch& top);
void learning(const testing::Scratch& top);

// Of all of sbx's processes that this user has.
std::string sbx_memory();

// bench --client TASK PORT
int relay_client(std::string_view task, uint16_t port);

}  // namespace sbx::bench
