#include "batch/loaded_schedule.hpp"

namespace ptxbind::detail {

LoadedSchedule schedule_as_noted(const Run& run) {
  LoadedSchedule schedule{{}, "as noted"};
  for (std::uint32_t i = 0; i < run.notes().size(); ++i) {
    schedule.clusters.push_back({.chains = {{i}}, .title = run.name_of(run.notes()[i])});
    if (i > 0) schedule.clusters.back().after = {i - 1};
    const LoadedKernel* kernel = run.notes()[i].kernel;
    schedule.substituted.push_back(kernel != nullptr && kernel->is_substituted());
  }
  schedule.kernels.resize(run.notes().size());
  schedule.steady_calls.resize(run.notes().size());
  return schedule;
}

}  // namespace ptxbind::detail
