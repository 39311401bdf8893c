#include "dispatch/time_log.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"

namespace ptxbind::detail {

namespace {
constexpr std::size_t most_spans = 1'000'000;
}

TimeLog::TimeLog(std::string_view destination) {
  if (!destination.ends_with(".json")) return;
  trace_path_ = destination;
  if (const auto at = trace_path_.find("%p"); at != std::string::npos)
    trace_path_.replace(at, 2, std::to_string(getpid()));
}

std::size_t TimeLog::count_launch(const std::string& kernel) {
  const auto [entry, is_new] = numbers_.try_emplace(kernel, totals_.size());
  if (is_new) totals_.push_back({.name = kernel});
  ++totals_[entry->second].launches;
  has_changed_ = true;
  return entry->second;
}

void TimeLog::add(const Span& span) {
  ++totals_[span.kernel].timed_launches;
  totals_[span.kernel].milliseconds += span.duration_ms;
  if (!trace_path_.empty() && !has_failed_ && traced_ + unsaved_.size() < most_spans)
    unsaved_.push_back(span);
  has_changed_ = true;
}

std::vector<KernelTime> TimeLog::totals() const {
  std::vector<KernelTime> sorted = totals_;
  std::ranges::stable_sort(sorted, std::greater{}, &KernelTime::milliseconds);
  return sorted;
}

std::string TimeLog::table() const {
  std::string text = fmt::format("{:>10} {:>12} {:>10}  kernel\n", "launches", "total ms", "mean us");
  for (const KernelTime& time : totals()) {
    const std::size_t untimed = time.launches - time.timed_launches;
    text += fmt::format("{:>10} {:>12.3f} {:>10.2f}  {}{}\n", time.launches, time.milliseconds,
                        1000 * time.milliseconds / std::max<std::size_t>(time.timed_launches, 1), time.name,
                        untimed != 0 ? fmt::format(" ({} not waited for, and so not timed)", untimed) : "");
  }
  return text;
}

/// Writes over the closing bracket, so the file is whole however the program ends.
void TimeLog::extend_trace() {
  constexpr std::string_view closing = "\n]\n";
  if (trace_.is_open()) {
    trace_.seekp(-std::ssize(closing), std::ios::end);
  } else {
    trace_.open(trace_path_);
    trace_ << '[';
  }
  for (const Span& span : std::exchange(unsaved_, {})) {
    const nlohmann::json event = {{"name", totals_[span.kernel].name},
                                  {"ph", "X"},
                                  {"pid", span.device},
                                  {"tid", span.stream},
                                  {"ts", 1000 * span.start_ms},
                                  {"dur", 1000 * span.duration_ms}};
    trace_ << (traced_++ > 0 ? ",\n" : "\n") << event;
  }
  if (!(trace_ << closing << std::flush)) fail("cannot write {}: {}", trace_path_, std::strerror(errno));
}

void TimeLog::save() noexcept {
  if (!std::exchange(has_changed_, false) || has_failed_) return;
  try {
    if (!trace_path_.empty()) extend_trace();
    if (after_exit_) after_exit_->set(table());
  } catch (const std::exception& error) {
    has_failed_ = true;
    std::fprintf(stderr, "PTXBIND_PROFILE: %s\n", error.what());
  }
}

void TimeLog::report() noexcept {
  save();
  if (trace_path_.empty() && !after_exit_) std::fputs(table().c_str(), stderr);
}

void TimeLog::report_after_exit() {
  if (trace_path_.empty() && !after_exit_) after_exit_.emplace();
}

}  // namespace ptxbind::detail
