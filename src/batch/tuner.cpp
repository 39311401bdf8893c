#include "batch/tuner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <span>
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

std::span<const float> middle_half(std::span<const float> sorted) {
  const std::size_t quarter = (sorted.size() + 1) / 4;
  return sorted.subspan(quarter, sorted.size() - 2 * quarter);
}

}  // namespace

Tuner::Tuner(std::size_t candidates, const Turns& turns) : turns_(turns), samples_(candidates) {
  std::vector<std::size_t> order(candidates);
  std::iota(order.begin(), order.end() - 1, 1);
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): any fixed order will do
  for (std::size_t round = 0; round < turns.rounds; ++round) {
    bursts_.insert(bursts_.end(), order.begin(), order.end());
    std::ranges::shuffle(order, random);
  }
}

std::optional<std::size_t> Tuner::next() const {
  if (turn_ / turns_.burst >= bursts_.size()) return {};
  return bursts_[turn_ / turns_.burst];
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
  if (time(0) == unknown) return 0;
  float excess = 0;
  for (const float whole : std::exchange(uncompared_, {})) excess += whole - time(0);
  return excess;
}

float Tuner::time(std::size_t candidate) const {
  const std::span<const float> times = middle_half(samples_[candidate].wholes);
  return times.empty() ? unknown : std::reduce(times.begin(), times.end()) / static_cast<float>(times.size());
}

float Tuner::doubt(std::size_t candidate) const {
  const std::span<const float> times = middle_half(samples_[candidate].wholes);
  const auto count = static_cast<float>(samples_[candidate].wholes.size());
  return times.empty() ? 0 : (times.back() - times.front()) / std::sqrt(count);
}

}  // namespace ptxbind::detail
