// The ways to compile one cluster, and which of them are worth timing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/passes/pipeline.hpp"

namespace ptxbind::opt {

struct Variant {
  bool bakes = false;
  std::optional<ir::Signal> signal{};  ///< for dependent launch

  bool operator==(const Variant&) const = default;

  ir::PipelineOptions options() const;
};

std::string to_string(const Variant& variant);

/// What timing a variant showed.
struct Measurement {
  float microseconds = 0;
  int registers = 0;  ///< of each thread; 0 for a kernel that was not rewritten
};

/// For a cluster that has not been timed.
Variant likeliest_variant(bool bakes);

/// For a large cluster, whose first launch has this shape.
std::vector<Variant> variants_to_time(const ir::Shape& shape);

/// Those that may beat the fastest so far.
std::vector<Variant> refinements(const Variant& fastest, const Measurement& measurement);

}  // namespace ptxbind::opt
