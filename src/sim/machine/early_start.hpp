// A dependent launch that has begun while the kernel before it has not ended.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <vector>

#include "sim/machine/block.hpp"

namespace ptxbind::sim {

class EarlyStart {
 public:
  /// Runs as many blocks as the device would hold, each up to its `griddepcontrol.wait`. Throws their first
  /// fault. The launch must outlive this.
  EarlyStart(const Launch& launch, const Memory& memory, WarpPool& pool);
  EarlyStart(const EarlyStart&) = delete;
  EarlyStart& operator=(const EarlyStart&) = delete;

  /// Whether every block has signalled or exited, so that the next dependent launch may begin too.
  bool has_signalled() const { return has_signalled_; }

  /// Lets the blocks pass their waits, and hands them over.
  std::list<Block> release();
  bool is_released() const { return is_released_; }

  std::uint64_t started_blocks() const { return started_blocks_; }
  std::uint64_t instructions() const { return instructions_; }

  /// Where a non-coherent load finds these host bytes. The wait does not hold such a load back, so it reads
  /// what the buffers in the arguments held when the launch began.
  std::byte* as_at_start(std::byte* bytes);

 private:
  struct Snapshot {
    const std::byte* original;
    std::vector<std::byte> bytes;
  };

  void take_snapshots(const Launch& launch, const Memory& memory);

  std::list<Block> blocks_;
  std::vector<Snapshot> snapshots_;
  std::uint64_t started_blocks_ = 0;
  std::uint64_t instructions_ = 0;
  bool has_signalled_ = false;
  bool is_released_ = false;
};

}  // namespace ptxbind::sim
