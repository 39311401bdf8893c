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

  /// Drops the plans that have a note of this work.
  void drop_all_with(std::uint64_t work);

 private:
  struct Entry {
    std::vector<std::uint64_t> key;
    std::shared_ptr<Plan> plan;
    std::uint64_t last_use = 0;
    unsigned offspring = 0;  ///< plans for one choice of its varying shapes
  };

  struct Sighting {
    std::uint64_t hash = 0;
    std::uint64_t count = 0;
  };

  Entry* find(const Pattern::Key& key);
  std::uint64_t sight(const Pattern::Key& key);
  std::shared_ptr<Plan> add(const Run& run, const Pattern& pattern, Shapes shapes);

  PlanEnvironment& environment_;
  std::unordered_map<std::uint64_t, Entry> plans_;
  std::array<std::array<Sighting, 2>, 512> sightings_{};
  std::uint64_t clock_ = 0;
  std::uint64_t launches_seen_ = 0;
  std::uint64_t launches_spent_ = 0;
};

}  // namespace ptxbind::detail
