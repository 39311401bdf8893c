// Fuses across a stencil. A thread that needs an element which another thread writes works it out again for
// itself. Where that reads what the chain also overwrites, the new values go to a shadow of the buffer, and
// the old ones stay as they are.
#pragma once

#include <vector>

#include "ir/passes/cluster.hpp"

namespace ptxbind::ir {

struct Recomputed {
  /// Each thread keeps to its own elements of what these launches write.
  Chain chain{};

  /// Pointers to buffers whose whole contents are in their shadows afterwards.
  std::vector<Binding> shadowed{};

  std::size_t repeats = 0;  ///< how many other threads' work each thread does again
};

/// The launches must have one row as their shape. A buffer gets a shadow only if it has `shadow_bytes`.
Recomputed recompute(const Chain& chain);

}  // namespace ptxbind::ir
