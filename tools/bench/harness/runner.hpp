// One copy of a program, and one way to run its steps.
#pragma once

#include <deque>
#include <optional>

#include "harness/program.hpp"
#include "harness/recording.hpp"

namespace ptxbind::bench {

enum class Way : std::uint8_t { plain, graph, batch, batch_with_kept_buffers };

/// Each has buffers of its own, because a batch must assume more of buffers that a captured graph holds.
class Runner {
 public:
  Runner(const ProgramEntry& entry, int size, Way way, const Stream& stream,
         const BatchOptions& options = {});

  /// Runs that many steps and waits for them. Gives the seconds that it took.
  double run(std::size_t steps);

  /// Of the results, and of the values that the host has read.
  std::uint64_t hash() const { return program_->hash() ^ step_.hash_of_reads_; }

  Batch& batch() { return *batch_; }
  std::size_t steps_a_sweep() const { return recordings_.size(); }  ///< known only to Way::graph
  std::size_t reads() const { return step_.reads_; }
  bool makes_temporaries() const { return step_.temporaries_ > 0; }

 private:
  void run_step();
  void record_sweep();

  Stream stream_;
  std::unique_ptr<Program> program_;
  std::optional<Batch> batch_;
  Step step_;
  Buffer<std::byte> pinned_;
  std::deque<Recording> recordings_;
  std::size_t next_recording_ = 0;
};

}  // namespace ptxbind::bench
