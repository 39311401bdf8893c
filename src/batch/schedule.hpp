// One way to carry out a run: the steps that become a graph's nodes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "batch/run.hpp"

namespace ptxbind::detail {

class Rewritten;

/// Bytes of the run that a step takes as arguments.
struct ArgumentCopy {
  std::size_t from;
  std::size_t to;
  std::size_t size;
};

/// The arguments of a rewritten kernel.
struct ArgumentRecipe {
  std::vector<std::size_t> offsets;  ///< of each parameter
  std::vector<std::byte> initial;    ///< with what does not come from the run
  std::vector<ArgumentCopy> copies;
};

struct Step {
  std::vector<std::uint32_t> notes;  ///< whose work it does
  std::vector<std::uint32_t> after;  ///< earlier steps

  /// Of a call whose buffers stay the same: its nodes are the graph's own, which is faster than a child
  /// graph.
  bool is_inlined = false;

  /// Null for a single note as it is; the members below then mean nothing.
  std::shared_ptr<Rewritten> code;
  ArgumentRecipe arguments;
  std::optional<ir::Extents> grid;  ///< where it is not the first note's
  bool waits_itself = false;        ///< for a single earlier step, so that it can be launched early

  std::string title;                 ///< `3 x madd2`
  std::vector<std::string> remarks;  ///< what was done, and why more was not
};

/// Bytes around one of the run's pointers.
struct Window {
  std::uint32_t pointer = 0;
  std::int64_t begin = 0;
  std::int64_t end = 0;

  AddressRange at(std::uint64_t address) const { return {address + begin, address + end}; }
};

/// Two slices of one buffer that a fused kernel takes to lie apart.
struct Apart {
  Window first;
  Window second;
};

struct Schedule {
  std::string name;
  std::vector<Step> steps;
  std::vector<Apart> guards;

  bool is_rewritten() const;
  bool guards_hold(const Run& run) const;
};

/// Each note as it is, after the one before: what capturing the stream would give.
Schedule schedule_as_noted(const Run& run);

}  // namespace ptxbind::detail
