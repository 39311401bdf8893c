#include "batch/schedule.hpp"

#include <algorithm>

namespace ptxbind::detail {

bool Schedule::is_rewritten() const {
  return std::ranges::any_of(steps, [](const Step& step) { return step.code != nullptr; });
}

bool Schedule::guards_hold(const Run& run) const {
  const auto range = [&](const Window& window) { return window.at(run.pointers()[window.pointer].address); };
  return std::ranges::none_of(
      guards, [&](const Apart& guard) { return range(guard.first).overlaps(range(guard.second)); });
}

Schedule schedule_as_noted(const Run& run) {
  Schedule schedule;
  schedule.name = "as noted";
  for (std::uint32_t i = 0; i < run.notes().size(); ++i) {
    Step& step = schedule.steps.emplace_back();
    step.notes = {i};
    if (i > 0) step.after = {i - 1};
    step.title = run.name_of(run.notes()[i]);
  }
  return schedule;
}

}  // namespace ptxbind::detail
