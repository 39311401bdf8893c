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

struct Timestamp {
  std::shared_ptr<std::chrono::steady_clock::time_point> time;
};

struct Dag {
  struct Node {
    SharedWork work;
    std::vector<std::size_t> after;
  };
  std::vector<Node> nodes;
  std::vector<std::shared_ptr<void>> user_objects{};

  /// A random order that keeps every dependency. It leaves out the nodes of a cycle.
  std::vector<std::size_t> order(std::mt19937& random) const;
};

struct Work {
  std::variant<KernelRun, Copy, Fill, Timestamp, Dag> what;
};

template <class What>
SharedWork make_work(What what) {
  return std::make_shared<const Work>(Work{std::move(what)});
}

class Driver;

/// Runs it now. Throws its first fault.
void perform(Driver& driver, const Work& work);

/// The host bytes behind a range of one allocation. Throws `status` for any other range.
std::byte* host_bytes(const Memory& memory, Address address, std::size_t bytes, cuda::Status status);

}  // namespace ptxbind::sim
