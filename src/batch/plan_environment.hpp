#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "batch/budget.hpp"
#include "batch/keyed_calls.hpp"
#include "batch/pacer.hpp"
#include "batch/shadowing.hpp"

namespace ptxbind::detail {

class Optimization;

/// What a batch's plans share.
struct PlanEnvironment {
  PlanEnvironment(const StreamState& on, const BatchOptions& chosen)
      : stream(on), options(chosen), calls(on), shadowing(on) {}

  const StreamState& stream;
  BatchOptions options;
  KeyedCalls calls;
  Shadowing shadowing;
  BatchCounts counts;
  std::size_t grouped_steps = 0;
  std::size_t reads_ahead = 0;
  std::map<std::string, std::size_t, std::less<>> bypassed;  ///< how often, by the name of the work
  std::vector<std::shared_ptr<Optimization>> optimizations;  ///< all that may still be running
  Budget budget;
  Pacer pacer;
};

}  // namespace ptxbind::detail
