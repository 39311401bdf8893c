#include "batch/step_grouping.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/settings.hpp"

namespace ptxbind::detail {
namespace {

// A longer step would gain under a twentieth.
constexpr float longest_step_microseconds = 30;

// A group should fit in one graph, and not keep the optimiser busy for long.
constexpr std::size_t most_steps_in_group = 8;
constexpr std::size_t most_clusters_in_group = 32;
constexpr std::size_t most_notes_in_group = 64;

// What is held back is then about a twentieth of the work since the program last paused or waited. That is
// all that another library's wait can miss, and all that fails to overlap with the host's next work.
constexpr std::size_t steps_before_holding = 128;

}  // namespace

StepGrouping::StepGrouping(const BatchOptions& options)
    : is_allowed_(options.group_steps),
      forced_size_(count_setting("PTXBIND_GROUP_STEPS", most_steps_in_group)) {}

void StepGrouping::learn(const Run& step, const Plan* plan) {
  // Another kind of step now and then, as at the start of a sweep, does not displace the usual one.
  if (!is_allowed_ || plan == nullptr || !plan->is_known_silent()) return;
  const std::optional<float> time = plan->microseconds();
  if (!time && !forced_size_) return;
  // A power of two brings buffers that take turns back to their places.
  const std::size_t fitting =
      std::bit_floor(std::min({most_steps_in_group, most_clusters_in_group / plan->schedule().clusters.size(),
                               most_notes_in_group / step.notes().size()}));
  size_ = forced_size_.value_or(time <= longest_step_microseconds ? fitting : 1);
  if (size_ <= 1) return;
  // A host that takes longer is doing something else, such as waiting for the GPU by other means than ours.
  longest_pause_ =
      forced_size_ ? Clock::duration::max() : std::chrono::nanoseconds(static_cast<int>(500 * *time));
  kernels_.resize(step.notes().size());
  std::ranges::transform(step.notes(), kernels_.begin(), &Note::work);
}

std::size_t StepGrouping::size_for(const Run* step, std::uint64_t host_waits) {
  const bool has_waited = std::exchange(host_waits_, host_waits) != host_waits;
  steps_in_a_row_ = !has_waited && Clock::now() - submitted_at_ <= longest_pause_ ? steps_in_a_row_ + 1 : 0;
  const bool may_wait = (forced_size_ || steps_in_a_row_ > steps_before_holding) && step != nullptr &&
                        std::ranges::equal(step->notes(), kernels_, {}, &Note::work);
  return may_wait ? size_ : 1;
}

}  // namespace ptxbind::detail
