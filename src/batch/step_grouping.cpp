#include "batch/step_grouping.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/fail.hpp"
#include "base/settings.hpp"

namespace ptxbind::detail {
namespace {

// A longer step would gain under a tenth.
constexpr float longest_step_microseconds = 20;

// A group should fit in one graph, and not keep the optimiser busy for long.
constexpr std::size_t most_steps_in_group = 8;
constexpr std::size_t most_clusters_in_group = 32;
constexpr std::size_t most_notes_in_group = 64;

// A program that waits more often than this would never fill a group.
constexpr std::size_t steps_before_holding = 8;

std::optional<std::size_t> forced_group_size() {
  const std::string_view text = setting("PTXBIND_GROUP_STEPS");
  if (text.empty()) return {};
  std::size_t size = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), size);
  if (error != std::errc{} || end != text.end() || size == 0 || size > most_steps_in_group)
    fail("PTXBIND_GROUP_STEPS is '{}', and must be a number from 1 to {}", text, most_steps_in_group);
  return size;
}

}  // namespace

StepGrouping::StepGrouping(const BatchOptions& options)
    : is_allowed_(options.early_start && forced_group_size()), forced_size_(forced_group_size()) {}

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

std::size_t StepGrouping::size_for(const Run* step) {
  const bool continues = step != nullptr && std::ranges::equal(step->notes(), kernels_, {}, &Note::work) &&
                         Clock::now() - submitted_at_ <= longest_pause_;
  steps_in_a_row_ = continues ? steps_in_a_row_ + 1 : 0;
  return steps_in_a_row_ > (forced_size_ ? 0 : steps_before_holding) ? size_ : 1;
}

}  // namespace ptxbind::detail
