#include "plan/mount_steps.hpp"

#include <algorithm>

namespace sbx {
namespace {

std::string_view path_of(const mount_step::CloneTree& step) { return step.source; }
std::string_view path_of(const mount_step::MakeNode& step) { return step.node.copy_of; }
std::string_view path_of(const mount_step::OpenDirectory& step) { return step.path; }
std::string_view path_of(const mount_step::Attach& step) { return step.target; }
std::string_view path_of(const auto& /*step*/) { return {}; }

}  // namespace

// By name alone, because a procfs can be mounted anywhere, and a wrong yes only costs time.
bool MountPlan::may_depend_on_network() const {
  return std::any_of(steps.begin(), steps.end(), [](const mount_step::Any& any) {
    const std::string_view path = std::visit([](const auto& step) { return path_of(step); }, any);
    return path.ends_with("/net") || path.find("/net/") != std::string_view::npos;
  });
}

}  // namespace sbx
