// What a stream or a graph holds until it runs.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <random>
#include <variant>
#include <vector>

#include "base/cuda_types.hpp"
#include "sim/machine/launch.hpp"

namespace ptxbind::sim {

struct Work;
using SharedWork = std::shared_ptr<const Work>;

struct KernelRun {
  cuda::Function function;
  Launch launch;
  bool is_dependent = false;  ///< launched so that it may start before the previous kernel ends
  mutable std::vector<void*> argument_pointers{};  ///< into `launch`, once a graph's node has been read back
};

struct Copy {
  struct End {
    Address address;
    bool is_pageable;  ///< host memory that the driver did not allocate
  };
  End to;
  End from;
  std::size_t bytes;
  std::vector<std::byte> staged{};  ///< pageable memory is read when the copy is queued
};

struct Fill {
  Address to;
  std::uint32_t pattern;
  std::size_t pattern_bytes;
  std::size_t count;
};

struct Release {
  Address address;
};

struct Timestamp {
  std::shared_ptr<std::chrono::steady_clock::time_point> time;
};

struct Dag {
  struct Node {
    SharedWork work;
    std::vector<std::size_t> after;
    std::vector<std::size_t> overlaps{};  ///< those of `after` whose edges are programmatic
  };
  std::vector<Node> nodes;
  std::vector<std::shared_ptr<void>> user_objects{};

  /// For each node, those that depend on it.
  std::vector<std::vector<std::size_t>> followers() const;

  /// A random order that keeps every dependency. It leaves out the nodes of a cycle.
  std::vector<std::size_t> order(std::mt19937& random) const;
};

struct Work {
  std::variant<KernelRun, Copy, Fill, Release, Timestamp, Dag> what;
};

template <class What>
SharedWork make_work(What what) {
  return std::make_shared<const Work>(Work{std::move(what)});
}

/// Null for other work, and for none.
inline const KernelRun* kernel_of(const SharedWork& work) {
  return work ? std::get_if<KernelRun>(&work->what) : nullptr;
}

class Driver;
class EarlyStart;

/// How many kernels of a stream or a graph may have started early at once. Their blocks all stay in memory.
inline constexpr std::size_t most_early_starts = 8;

/// Runs a dependent launch up to its wait. Null where the device or the options allow no overlap.
std::shared_ptr<EarlyStart> start_early(Driver& driver, const KernelRun& run);

/// Runs it now, or the rest of it after an early start. Throws its first fault.
void perform(Driver& driver, const Work& work, EarlyStart* early_start);

/// The host bytes behind a range of one allocation. Throws `status` for any other range.
std::byte* host_bytes(const Memory& memory, Address address, std::size_t bytes, cuda::Status status);

}  // namespace ptxbind::sim
