// A run as the optimiser sees it: a copy that another thread can work on, with what each task depends on.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "batch/pattern.hpp"
#include "batch/steadiness.hpp"
#include "dispatch/parsed_images.hpp"
#include "ir/analysis/access_set.hpp"
#include "ir/passes/cluster.hpp"

namespace ptxbind::detail {

struct TaskPointer {
  NotedPointer noted;
  std::uint32_t index = 0;  ///< among the run's pointers
  std::uint32_t identity = 0;
  std::uint32_t region = 0;
  ir::AccessSet access{};

  bool is_used() const { return noted.kind != NotedPointer::Kind::null && !access.is_empty(); }
};

struct TaskParameter {
  std::string name;
  std::size_t offset;  ///< in the run's bytes
  std::size_t size;
};

struct Task {
  std::string name;
  bool is_call = false;
  bool is_steady_call = false;  ///< its buffers have never changed
  std::uint64_t kernel = 0;     ///< its serial
  std::shared_ptr<const ParsedPtx> ptx;
  std::string symbol;
  bool runs_machine_code = false;
  Shape shape;
  std::vector<TaskParameter> parameters;
  std::vector<TaskPointer> pointers;
  std::vector<ir::Constant> constants;  ///< integers that have never changed, and null pointers

  // Filled in by analyse().
  std::vector<std::uint32_t> after;          ///< earlier tasks that it must follow
  std::string barrier;                       ///< why it keeps its place among all others
  bool has_output = false;                   ///< it may print
  std::shared_ptr<const ir::Program> alone;  ///< null if no rewrite is safe
  std::string frozen;                        ///< why that is null
};

struct Outline {
  std::vector<Task> tasks;
  bool grids_vary = false;
  bool slices_move = false;  ///< so that two slices of a buffer, apart now, may overlap later
};

Outline outline_of(const Run& run, const Pattern& pattern, Steadiness& steadiness, bool bakes);

/// Finds what each task reads and writes, and from that its place.
void analyse(Outline& outline);

/// A task that may be rewritten, as the passes take it.
ir::Stage stage_of(const Outline& outline, std::uint32_t task);

}  // namespace ptxbind::detail
