#include "dispatch/time_log.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/files.hpp"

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
  return entry->second;
}

void TimeLog::add(const Span& span) {
  ++totals_[span.kernel].timed_launches;
  totals_[span.kernel].milliseconds += span.duration_ms;
  if (!trace_path_.empty() && spans_.size() < most_spans) spans_.push_back(span);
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

std::string TimeLog::trace() const {
  std::string text = "[";
  for (const Span& span : spans_) {
    const nlohmann::json event = {{"name", totals_[span.kernel].name},
                                  {"ph", "X"},
                                  {"pid", span.device},
                                  {"tid", span.stream},
                                  {"ts", 1000 * span.start_ms},
                                  {"dur", 1000 * span.duration_ms}};
    text += (text.size() > 1 ? ",\n" : "\n") + event.dump();
  }
  return text + "\n]\n";
}

void TimeLog::report() const noexcept {
  try {
    if (!trace_path_.empty()) return write_file(trace_path_, trace());
    std::fputs(table().c_str(), stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "PTXBIND_PROFILE: %s\n", error.what());
  }
}

}  // namespace ptxbind::detail
