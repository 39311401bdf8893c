// Which launches can join in one kernel, given where their pointers point.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "batch/outline.hpp"
#include "batch/schedule.hpp"
#include "ir/footprint.hpp"

namespace ptxbind::detail {

/// A launch in which each thread keeps to its own elements.
struct Fusable {
  ir::Module baked;
  std::vector<ir::PointerUse> uses;  ///< for each of the task's pointers
};

ir::Result<Fusable> as_fusable(const Task& task);

class FusedRun {
 public:
  FusedRun(const Shape& shape, bool slices_move)
      : shape_{shape.grid, shape.block}, slices_move_(slices_move) {}

  /// Adds a launch of the same shape, or leaves the run as it was and says why not.
  std::optional<std::string> add(const Task& task, const Fusable& fusable);

  const std::vector<Apart>& guards() const { return guards_; }

 private:
  struct Use {
    TaskPointer pointer;
    bool written = false;
    std::optional<ir::Footprint> own;
  };

  Window window_of(const Use& use) const;

  ir::Shape shape_;
  bool slices_move_;
  std::map<std::uint32_t, Use> uses_;  ///< by identity
  std::vector<Apart> guards_;
};

}  // namespace ptxbind::detail
