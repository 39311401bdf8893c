#include "sim/driver/work.hpp"

#include <cstring>

#include "sim/driver/driver.hpp"

namespace ptxbind::sim {
namespace {

// A graph may outlive the memory and the modules that it names, so they are looked up again here.
struct Performer {
  Driver& driver;

  std::byte* bytes_at(Address address, std::size_t bytes) const {
    return host_bytes(driver.memory, address, bytes, Status::illegal_address);
  }

  std::byte* bytes_at(const Copy::End& end, std::size_t bytes) const {
    return end.is_pageable ? reinterpret_cast<std::byte*>(end.address) : bytes_at(end.address, bytes);
  }

  void operator()(const KernelRun& run) const {
    if (!driver.functions.contains(run.function))
      refuse(Status::launch_failed, "{} runs after its module was unloaded",
             describe_kernel(*run.launch.program));
    driver.processor.run(run.launch, driver.memory);
  }

  void operator()(const Copy& copy) const {
    const std::byte* from = copy.staged.empty() ? bytes_at(copy.from, copy.bytes) : copy.staged.data();
    std::memmove(bytes_at(copy.to, copy.bytes), from, copy.bytes);
  }

  void operator()(const Fill& fill) const {
    const std::size_t bytes = fill.count * fill.pattern_bytes;
    std::byte* to = bytes_at(fill.to, bytes);
    std::memcpy(to, &fill.pattern, fill.pattern_bytes);
    for (std::size_t done = fill.pattern_bytes; done < bytes; done *= 2)
      std::memcpy(to + done, to, std::min(done, bytes - done));
  }

  void operator()(const Timestamp& stamp) const { *stamp.time = std::chrono::steady_clock::now(); }

  void operator()(const Dag& dag) const {
    for (const std::size_t index : dag.order(driver.random)) std::visit(*this, dag.nodes[index].work->what);
  }
};

}  // namespace

std::vector<std::size_t> Dag::order(std::mt19937& random) const {
  std::vector<std::size_t> waiting_for(nodes.size());
  std::vector<std::vector<std::size_t>> followers(nodes.size());
  std::vector<std::size_t> ready;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    waiting_for[index] = nodes[index].after.size();
    for (const std::size_t earlier : nodes[index].after) followers[earlier].push_back(index);
    if (waiting_for[index] == 0) ready.push_back(index);
  }
  std::vector<std::size_t> order;
  while (!ready.empty()) {
    std::swap(ready[random() % ready.size()], ready.back());
    order.push_back(ready.back());
    ready.pop_back();
    for (const std::size_t follower : followers[order.back()]) {
      if (--waiting_for[follower] == 0) ready.push_back(follower);
    }
  }
  return order;
}

void perform(Driver& driver, const Work& work) { std::visit(Performer{driver}, work.what); }

std::byte* host_bytes(const Memory& memory, Address address, std::size_t bytes, Status status) {
  const Allocation* allocation = memory.find(address);
  if (allocation == nullptr || !allocation->region.holds(address, bytes))
    refuse(status, "a copy or fill of {} bytes at {:#x} {}", bytes, address, memory.explain(address, bytes));
  return allocation->region.at(address);
}

}  // namespace ptxbind::sim
