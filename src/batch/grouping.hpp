// Orders a run's tasks, gathering those that can share a launch.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "batch/outline.hpp"
#include "batch/recipe.hpp"
#include "batch/schedule.hpp"
#include "ir/passes/fusion.hpp"

namespace ptxbind::detail {

struct Group {
  enum class Kind : std::uint8_t { single, merged, fused };

  Kind kind = Kind::single;
  std::vector<std::uint32_t> tasks{};  ///< in the program's order
  std::vector<Apart> guards{};
  std::vector<std::string> remarks{};
};

/// Finds out once for each task whether it can be fused.
class Fusables {
 public:
  explicit Fusables(const Outline& outline) : outline_(outline) {}

  const ir::Result<ir::Fusable>& operator[](std::uint32_t task);

 private:
  const Outline& outline_;

  std::map<std::uint32_t, ir::Result<ir::Fusable>> known_;
};

/// Every task once, each after all that it depends on.
std::vector<Group> group_tasks(const Outline& outline, const Recipe& recipe, Fusables& fusables);

}  // namespace ptxbind::detail
