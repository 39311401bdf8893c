#include "batch/tuner.hpp"

#include <algorithm>
#include <limits>

namespace ptxbind::detail {

using driver::api;

namespace {
// Turns come in bursts whose first is not timed: it pays for uploading the graph and for cold caches.
constexpr std::size_t burst = 4;
constexpr std::size_t rounds = 3;
}  // namespace

std::optional<std::size_t> Tuner::next() const {
  if (turn_ >= rounds * burst * candidates_) return {};
  return turn_ / burst % candidates_;
}

void Tuner::begin(const StreamState& stream) noexcept {
  open_.reset();
  if (turn_ % burst == 0) return;
  try {
    Sample sample{*next(), create_event(stream.context(), 0), create_event(stream.context(), 0)};
    api().cuEventRecord(sample.start.get(), stream.native());
    open_ = std::move(sample);
  } catch (const Error&) {
    open_.reset();
  }
}

void Tuner::end(const StreamState& stream) noexcept {
  if (open_ && api().cuEventRecord.attempt(open_->end.get(), stream.native()) == cuda::Status::success) {
    samples_.push_back(std::move(*open_));
  }
  ++turn_;
}

std::optional<std::vector<float>> Tuner::results() const {
  if (next() ||
      (!samples_.empty() && api().cuEventQuery.attempt(samples_.back().end.get()) == cuda::Status::not_ready))
    return {};
  std::vector<std::vector<float>> times(candidates_);
  for (const Sample& sample : samples_) {
    float milliseconds = 0;
    if (api().cuEventElapsedTime.attempt(&milliseconds, sample.start.get(), sample.end.get()) ==
        cuda::Status::success) {
      times[sample.candidate].push_back(1000 * milliseconds);
    }
  }
  std::vector<float> medians;
  for (std::vector<float>& each : times) {
    std::ranges::sort(each);
    medians.push_back(each.empty() ? std::numeric_limits<float>::infinity() : each[each.size() / 2]);
  }
  return medians;
}

}  // namespace ptxbind::detail
