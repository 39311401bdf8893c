// The time to beat: steps as captured graphs that are never updated, cut at each host read.
#pragma once

#include <span>
#include <vector>

#include <ptxbind/ptxbind.hpp>

#include "base/cuda_types.hpp"

namespace ptxbind::bench {

/// One step, captured as it runs. A replay uses the driver alone, and none of the program's host code.
class Recording {
 public:
  /// Starts capturing. Reads arrive in `pinned`.
  Recording(const Stream& stream, std::span<std::byte> pinned);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  /// Ends a graph, runs it, and gives the slices' bytes one after another.
  std::span<const std::byte> read(const std::vector<Slice<const std::byte>>& slices);

  /// Ends the last graph and runs it.
  void finish();

  void replay() const;

 private:
  struct Copy {
    cuda::Address from;
    std::size_t bytes;
  };
  struct Part {
    cuda::GraphExec graph = nullptr;  ///< null if there was no work before the reads
    std::vector<Copy> reads;
  };

  void begin_capture();
  Part& end_capture();
  void run(const Part& part) const;

  cuda::Stream stream_;
  std::span<std::byte> pinned_;
  std::vector<Part> parts_;
};

}  // namespace ptxbind::bench
