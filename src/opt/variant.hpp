// The ways to compile one cluster, and which of them are worth timing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/passes/pipeline.hpp"

namespace ptxbind::opt {

struct Variant {
  bool bakes = false;
  bool marks_read_only = false;
  bool hoists = false;
  bool unrolls = false;
  bool reshapes = false;
  std::uint32_t block_threads = ir::Tuning().block_threads;  ///< if it does
  std::uint32_t threads_in_one = 1;
  bool vectorizes = false;      ///< and takes adjacent threads
  std::uint32_t registers = 0;  ///< the cap, if there is one
  bool reverses = false;
  std::optional<ir::Signal> signal{};  ///< for dependent launch

  bool operator==(const Variant&) const = default;

  ir::PipelineOptions options() const;
  ir::Tuning tuning() const;
};

std::string to_string(const Variant& variant);

/// What timing a variant showed.
struct Measurement {
  float microseconds = 0;
  int registers = 0;  ///< of each thread; 0 for a kernel that was not rewritten
};

/// For a large cluster, the likeliest winner first. Where a pass refuses, some give the same kernel.
std::vector<Variant> variants_to_time();

/// Those that may beat the fastest so far.
std::vector<Variant> refinements(const Variant& fastest, const Measurement& measurement);

}  // namespace ptxbind::opt
