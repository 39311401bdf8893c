// Wall-clock samples, and their medians.
#pragma once

#include <functional>
#include <vector>

namespace ptxbind::bench {

double median(std::vector<double> samples);

/// The wall-clock seconds that `work` takes.
double seconds_of(const std::function<void()>& work);

/// The median of each sampler. They take turns, so that drift falls on all alike,
/// after one sample to warm each up.
std::vector<double> medians_in_turn(const std::vector<std::function<double()>>& samplers, int rounds);

}  // namespace ptxbind::bench
