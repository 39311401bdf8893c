#pragma once

#include <vector>

#include "batch/pattern.hpp"
#include "batch/steadiness.hpp"
#include "opt/launch_graph.hpp"

namespace ptxbind::detail {

/// What a plan has learnt from its runs, or been told.
struct Assumptions {
  bool bakes = true;
  bool has_shadows = true;
  bool slices_move = false;  ///< so that two slices of a buffer, apart now, may overlap later
};

/// The run as a copy that another thread can work on. It relies on the integers that it gives as constants,
/// and on the shapes that it gives as fixed. `shapes` has watched those of the pattern.
opt::LaunchGraph describe_run(const Run& run, const StreamState& stream, const Pattern& pattern,
                              const Assumptions& assumptions, Steadiness& steadiness, Steadiness& shapes);

/// For each note, whether it is a call whose buffers and values have never changed. It relies on those.
std::vector<bool> find_steady_calls(const Run& run, Steadiness& steadiness);

opt::KernelSource source_of(const LoadedKernel& kernel);

/// Whether a parameter of this type can be baked.
bool is_integer(const ValueType& type);

}  // namespace ptxbind::detail
