// Combines several ways to gather a graph's nodes into clusters.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "opt/schedule.hpp"

namespace ptxbind::opt {

/// The cheapest sequence of clusters that does all the work. It follows one grouping at a time, and may
/// change to another wherever both have done the same nodes.
/// Of equally cheap ones, the earlier grouping wins.
std::vector<const Cluster*> cheapest_clusters(std::span<const Schedule> groupings,
                                              const std::function<float(const Cluster&)>& cost_of);

}  // namespace ptxbind::opt
