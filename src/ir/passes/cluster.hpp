// The launches that are to become one, as plain values.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/analysis/arguments.hpp"
#include "ir/kernel.hpp"

namespace ptxbind::ir {

/// A pointer argument. The numbers are the caller's, and hold for a whole cluster.
struct Binding {
  Slot slot{};
  std::uint32_t identity = 0;  ///< equal for pointers that always hold the same address
  std::uint32_t buffer = 0;    ///< pointers with different ones never reach the same byte
  bool is_null = false;        ///< or never followed

  /// Its value now, if slices of its buffer keep their distance from one submit to the next.
  std::optional<std::uint64_t> address{};

  std::uint32_t tag = 0;  ///< comes back in a `Window`

  /// The size of its buffer, if it points to the start and the contents may move to a shadow; otherwise 0.
  std::uint64_t shadow_bytes = 0;

  bool is_dead = false;  ///< nothing after the cluster reads what the cluster stores in this pointer's buffer
};

/// One argument of one of the caller's launches.
struct ArgumentOrigin {
  std::uint32_t chain = 0;
  std::uint32_t stage = 0;
  std::uint32_t parameter = 0;
  bool is_shadow = false;  ///< with its pointer moved to the same place in the buffer's shadow
};

/// One launch.
struct Stage {
  std::shared_ptr<const Program> kernel{};
  Shape shape{};                               ///< a block of no threads stands for any block
  std::vector<Binding> pointers{};             ///< every pointer that the kernel uses
  std::vector<Constant> constants{};           ///< what the caller will check before each launch
  std::vector<std::string> parameter_names{};  ///< for remarks; may be empty
  bool is_aliasing_known = true;               ///< otherwise any pointer may reach any buffer or variable

  // Set by the passes over launches.
  std::vector<ArgumentOrigin> origins{};  ///< for each parameter
  bool is_rewritten = false;              ///< so that its kernel is exposed

  std::vector<Slot> pointer_slots() const;
};

/// Launches of one shape, which are fused in this order.
using Chain = std::vector<Stage>;

/// When a kernel lets its successor begin to launch. An early signal hides more latency, but with many small
/// blocks the waiting successor takes room from them.
enum class Signal : bool { at_exit, early };

/// The numbers that some passes take.
struct Tuning {
  std::uint32_t threads_in_one = 1;  ///< for `coarsen`, and `hoist` leaves registers for so many
  bool are_adjacent = false;         ///< they are neighbours along x, and not one from each of several blocks
  std::uint32_t registers = 0;       ///< for `cap-registers`
  std::size_t early_registers = 64;  ///< how many `hoist`, `unroll` and `group` may fill with loads
  std::uint32_t block_threads = 256;  ///< for `reshape`
};

struct Cluster {
  /// Independent chains of the same kernels, which are merged. If they are longer than one launch, they must
  /// have one shape, and the same pointers must be equal in each.
  std::vector<Chain> chains{};

  bool grids_vary = false;  ///< the result must serve other grids too
  Signal signal = Signal::at_exit;
  Tuning tuning{};

  /// Those that the launches at one place in every chain have in common.
  std::vector<Constant> constants(std::size_t stage) const;
};

}  // namespace ptxbind::ir
