// Where the operations of a random program go. Every placement keeps them in the program's order by CUDA's
// rules, so all must give the same bits.
#pragma once

#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include <ptxbind/ptxbind.hpp>

#include "random_program.hpp"

namespace ptxbind::test {

struct Site {
  Queue queue{};
  Batch* batch = nullptr;         ///< for calls; without one they run at once
  CUstream_st* native = nullptr;  ///< where they then go
};

using Work = std::function<void(const Site&)>;

class Placement {
 public:
  virtual ~Placement() = default;

  /// `index` is the operation's within its iteration.
  virtual void place(std::size_t index, const Operation& operation, const Work& work) = 0;
  virtual void end_iteration() = 0;

  /// Waits for the last operation and no more, so that the simulator runs nothing else.
  virtual void finish() = 0;

  std::string explanations;  ///< of every batch after every iteration
};

/// Straight to one stream.
std::unique_ptr<Placement> on_stream(const Stream& stream);

/// In one batch, with some launches that forget their `.on(batch)`.
/// It waits for the compiler after every `period` iterations.
std::unique_ptr<Placement> in_batch(const Stream& stream, const BatchOptions& options, int period = 1);

/// Across streams of each kind, several batches, scopes and threads, beside other code that uses the driver.
std::unique_ptr<Placement> scattered(std::mt19937& random, const BatchOptions& options);

}  // namespace ptxbind::test
