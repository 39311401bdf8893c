#include "sim/driver/work.hpp"

#include <algorithm>
#include <cstring>

#include "sim/driver/driver.hpp"

namespace ptxbind::sim {
namespace {

void require_loaded(Driver& driver, const KernelRun& run) {
  if (!driver.functions.contains(run.function))
    refuse(Status::launch_failed, "{} runs after its module was unloaded",
           describe_kernel(*run.launch.program));
}

/// One launch of a graph.
class GraphRun {
 public:
  GraphRun(Driver& driver, const Dag& dag)
      : driver_(driver), dag_(dag), followers_(dag.followers()), progress_(dag.nodes.size()) {}

  void run() {
    for (const std::size_t index : dag_.order(driver_.random)) {
      start_dependents_of(index);
      perform(driver_, *dag_.nodes[index].work, progress_[index].early_start.get());
      if (std::exchange(progress_[index].early_start, nullptr)) --early_starts_;
      progress_[index].has_ended = true;
    }
  }

 private:
  struct Progress {
    std::shared_ptr<EarlyStart> early_start;
    bool has_signalled = false;
    bool has_ended = false;
  };

  bool may_start_early(std::size_t index) const {
    const Dag::Node& node = dag_.nodes[index];
    return early_starts_ < most_early_starts && std::ranges::all_of(node.after, [&](std::size_t earlier) {
             const Progress& progress = progress_[earlier];
             return std::ranges::count(node.overlaps, earlier) != 0 ? progress.has_signalled
                                                                    : progress.has_ended;
           });
  }

  void start_dependents_of(std::size_t first) {
    for (std::vector<std::size_t> signalling{first}; !signalling.empty();) {
      const std::size_t index = signalling.back();
      signalling.pop_back();
      progress_[index].has_signalled = true;
      for (const std::size_t follower : followers_[index]) {
        auto& started = progress_[follower].early_start;
        if (!started && may_start_early(follower)) {
          started = start_early(driver_, std::get<KernelRun>(dag_.nodes[follower].work->what));
          if (started) ++early_starts_;
        }
        if (started && started->has_signalled()) signalling.push_back(follower);
      }
    }
  }

  Driver& driver_;
  const Dag& dag_;
  std::vector<std::vector<std::size_t>> followers_;
  std::vector<Progress> progress_;
  std::size_t early_starts_ = 0;
};

// A graph may outlive the memory and the modules that it names, so they are looked up again here.
struct Performer {
  Driver& driver;
  EarlyStart* early_start;

  std::byte* bytes_at(Address address, std::size_t bytes) const {
    return host_bytes(driver.memory, address, bytes, Status::illegal_address);
  }

  std::byte* bytes_at(const Copy::End& end, std::size_t bytes) const {
    return end.is_pageable ? reinterpret_cast<std::byte*>(end.address) : bytes_at(end.address, bytes);
  }

  void operator()(const KernelRun& run) const {
    require_loaded(driver, run);
    driver.processor.run(run.launch, driver.memory, early_start);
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

  void operator()(const Release& release) const {
    bytes_at(release.address, 1);
    driver.memory.free(release.address);
  }

  void operator()(const Timestamp& stamp) const { *stamp.time = std::chrono::steady_clock::now(); }

  void operator()(const Dag& dag) const { GraphRun(driver, dag).run(); }
};

}  // namespace

std::vector<std::vector<std::size_t>> Dag::followers() const {
  std::vector<std::vector<std::size_t>> followers(nodes.size());
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (const std::size_t earlier : nodes[index].after) followers[earlier].push_back(index);
  }
  return followers;
}

std::vector<std::size_t> Dag::order(std::mt19937& random) const {
  std::vector<std::size_t> waiting_for(nodes.size());
  const auto followers = this->followers();
  std::vector<std::size_t> ready;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    waiting_for[index] = nodes[index].after.size();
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

std::shared_ptr<EarlyStart> start_early(Driver& driver, const KernelRun& run) {
  if (!driver.options.overlap || driver.device(run.launch.device).sm < 90) return nullptr;
  require_loaded(driver, run);
  return driver.processor.start_early(run.launch, driver.memory);
}

void perform(Driver& driver, const Work& work, EarlyStart* early_start) {
  std::visit(Performer{driver, early_start}, work.what);
}

std::byte* host_bytes(const Memory& memory, Address address, std::size_t bytes, Status status) {
  const Allocation* allocation = memory.find(address);
  if (allocation == nullptr || !allocation->region.holds(address, bytes))
    refuse(status, "a copy or fill of {} bytes at {:#x} {}", bytes, address, memory.explain(address, bytes));
  return allocation->region.at(address);
}

}  // namespace ptxbind::sim
