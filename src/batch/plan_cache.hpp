// Finds the plan for a run, and decides when a run deserves one.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <unordered_map>

#include "batch/plan.hpp"

namespace ptxbind::detail {

class PlanCache {
 public:
  explicit PlanCache(PlanEnvironment& environment) : environment_(environment) {}

  /// Null if the run is to be launched plainly.
  std::shared_ptr<Plan> find(const Run& run, const Pattern& pattern);

  /// The most recently used first.
  std::vector<std::shared_ptr<Plan>> all() const;

  /// Drops a plan whose graph cannot be made.
  void drop(const Plan& plan);

 private:
  struct Entry {
    std::vector<std::uint64_t> key;
    std::shared_ptr<Plan> plan;
    std::uint64_t last_use = 0;
  };

  struct Sighting {
    std::uint64_t hash = 0;
    std::uint64_t count = 0;
  };

  std::shared_ptr<Plan> find(const Pattern::Key& key);
  std::uint64_t sight(const Pattern::Key& key);
  std::shared_ptr<Plan> add(const Run& run, const Pattern::Key& key, bool grids_vary);

  PlanEnvironment& environment_;
  std::unordered_map<std::uint64_t, Entry> plans_;
  std::array<std::array<Sighting, 2>, 512> sightings_{};
  std::uint64_t clock_ = 0;
  std::uint64_t launches_seen_ = 0;
  std::uint64_t launches_spent_ = 0;
};

}  // namespace ptxbind::detail
