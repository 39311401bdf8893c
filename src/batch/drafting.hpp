// Turns a group of tasks into a step, by applying the rewrites.
#pragma once

#include <string>
#include <vector>

#include "batch/grouping.hpp"

namespace ptxbind::detail {

/// A step whose kernel is not yet compiled.
struct Draft {
  Step step;
  std::string ptx;  ///< empty where the note stays as it is
  std::string symbol;
};

/// One draft, or one for each task where a pass refuses the group.
std::vector<Draft> draft(const Outline& outline, const Group& group, const Recipe& recipe);

/// The task as it is.
Step plain_step(const Outline& outline, std::uint32_t task);

}  // namespace ptxbind::detail
