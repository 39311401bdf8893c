#include "batch/tuner.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace ptxbind::detail {
namespace {

using driver::api;

constexpr float unknown = std::numeric_limits<float>::infinity();

float microseconds_between(const OwnedEvent& first, const OwnedEvent& second) {
  float milliseconds = 0;
  const cuda::Status status = api().cuEventElapsedTime.attempt(&milliseconds, first.get(), second.get());
  return status == cuda::Status::success ? 1000 * milliseconds : unknown;
}

}  // namespace

std::optional<std::size_t> Tuner::next() const {
  if (turn_ >= turns_.rounds * turns_.burst * samples_.size()) return {};
  return (turn_ / turns_.burst + 1) % samples_.size();
}

void Tuner::begin(const StreamState& stream) noexcept {
  open_.reset();
  if (turn_ % turns_.burst >= turns_.untimed) open_ = Turn{*next()};
  mark(stream);
}

void Tuner::mark(const StreamState& stream) noexcept {
  if (!open_) return;
  try {
    api().cuEventRecord(open_->marks.emplace_back(create_event(stream.context(), 0)).get(), stream.native());
  } catch (const Error&) {
    open_.reset();
  }
}

void Tuner::end(const StreamState& stream) noexcept {
  mark(stream);
  if (open_) running_.push_back(*std::move(open_));
  open_.reset();
  ++turn_;
}

float Tuner::collect() {
  for (; !running_.empty(); running_.pop_front()) {
    const auto& [candidate, marks] = running_.front();
    if (api().cuEventQuery.attempt(marks.back().get()) == cuda::Status::not_ready) break;
    const float whole = microseconds_between(marks.front(), marks.back());
    if (whole == unknown) continue;
    auto& [wholes, parts] = samples_[candidate];
    wholes.insert(std::ranges::upper_bound(wholes, whole), whole);
    parts.resize(marks.size() / 2 - 1, unknown);
    for (std::size_t i = 0; i < parts.size(); ++i)
      parts[i] = std::min(parts[i], microseconds_between(marks[2 * i + 1], marks[2 * i + 2]));
    uncompared_.push_back(whole);
  }
  if (median(0) == unknown) return 0;
  float excess = 0;
  for (const float whole : std::exchange(uncompared_, {})) excess += whole - median(0);
  return excess;
}

float Tuner::spread(std::size_t candidate) const {
  const std::vector<float>& times = samples_[candidate].wholes;
  return times.empty() ? 0 : times[times.size() - 1 - times.size() / 4] - times[times.size() / 4];
}

float Tuner::median(std::size_t candidate) const {
  const std::vector<float>& times = samples_[candidate].wholes;
  return times.empty() ? unknown : times[(times.size() - 1) / 2];
}

}  // namespace ptxbind::detail
