#include "batch/plan_cache.hpp"

#include <algorithm>
#include <map>

namespace ptxbind::detail {
namespace {

constexpr std::size_t most_plans = 128;

// Making a plan costs about as much as launching its run twice, and 16 launches more. Past a first allowance
// that may take a fiftieth of the launches seen, so a program whose plans never pay loses little by them.
constexpr std::uint64_t first_allowance = 4096;
constexpr std::uint64_t launches_for_each_spent = 50;
std::uint64_t cost_of_plan(const Run& run) { return 16 + 2 * run.notes().size(); }

// A few shapes that take turns, as the levels of a multigrid do, each deserve a plan. A sweep's shapes, which
// last for some steps and then never return, do not. So each further plan takes more sightings.
std::uint64_t sightings_for_plan(unsigned earlier_plans) { return 2U << std::min(earlier_plans / 2, 10U); }
constexpr std::uint64_t sightings_for_varying_plan = 4;

}  // namespace

PlanCache::Entry* PlanCache::find(const Pattern::Key& key) {
  const auto found = plans_.find(key.hash);
  if (found == plans_.end() ||
      !std::equal(key.words.begin(), key.words.end(), found->second.key.begin(), found->second.key.end()))
    return nullptr;
  found->second.last_use = ++clock_;
  return &found->second;
}

std::uint64_t PlanCache::sight(const Pattern::Key& key) {
  auto& [newer, older] = sightings_[(key.hash >> 32) % sightings_.size()];
  if (newer.hash != key.hash) std::swap(newer, older);
  if (newer.hash != key.hash) newer = {key.hash, 0};
  return ++newer.count;
}

std::shared_ptr<Plan> PlanCache::add(const Run& run, const Pattern& pattern, Shapes shapes) {
  const Pattern::Key& key = shapes == Shapes::fixed ? pattern.exact_key() : pattern.key_without_shapes();
  if (launches_spent_ + cost_of_plan(run) > first_allowance + launches_seen_ / launches_for_each_spent)
    return nullptr;
  launches_spent_ += cost_of_plan(run);
  if (plans_.size() >= most_plans) {
    plans_.erase(
        std::ranges::min_element(plans_, {}, [](const auto& entry) { return entry.second.last_use; }));
  }
  ++environment_.counts.new_plans;
  return (plans_[key.hash] = {{key.words.begin(), key.words.end()},
                              std::make_shared<Plan>(environment_, run, pattern, shapes),
                              ++clock_})
      .plan;
}

std::shared_ptr<Plan> PlanCache::find(const Run& run, const Pattern& pattern) {
  launches_seen_ += run.notes().size();
  if (const Entry* exact = find(pattern.exact_key())) return exact->plan;
  Entry* general = find(pattern.key_without_shapes());
  std::shared_ptr<Plan> plan = general != nullptr ? general->plan : nullptr;
  if (sight(pattern.exact_key()) >= sightings_for_plan(general != nullptr ? general->offspring : 0)) {
    if (general != nullptr) ++general->offspring;
    if (auto added = add(run, pattern, Shapes::fixed)) return added;
  }
  // Where only shapes keep changing, one plan serves them all.
  if (plan || sight(pattern.key_without_shapes()) < sightings_for_varying_plan) return plan;
  return add(run, pattern, Shapes::varying);
}

std::vector<std::shared_ptr<Plan>> PlanCache::all() const {
  std::map<std::uint64_t, std::shared_ptr<Plan>, std::greater<>> by_last_use;
  for (const auto& [hash, entry] : plans_) by_last_use[entry.last_use] = entry.plan;
  std::vector<std::shared_ptr<Plan>> plans;
  plans.reserve(by_last_use.size());
  for (const auto& entry : by_last_use) plans.push_back(entry.second);
  return plans;
}

void PlanCache::drop(const Plan& plan) {
  std::erase_if(plans_, [&](const auto& entry) { return entry.second.plan.get() == &plan; });
}

void PlanCache::drop_all_with(std::uint64_t work) {
  std::erase_if(plans_, [&](const auto& entry) { return std::ranges::count(entry.second.key, work) != 0; });
}

}  // namespace ptxbind::detail
