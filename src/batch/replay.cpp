#include "batch/replay.hpp"

#include <algorithm>

#include "batch/shadowing.hpp"
#include "batch/verify.hpp"
#include "dispatch/polled_reads.hpp"

namespace ptxbind::detail {
namespace {

// Patching and launching a cluster takes the host about a quarter of the least time that the GPU needs for
// it. So a long schedule starts with a short graph, and each graph covers the preparation of the next.
constexpr std::size_t first_segment_size = 8;
constexpr std::size_t growth = 4;
constexpr std::size_t longest_single_segment = 32;

bool try_to_prepare(GraphSegment& segment, Run& run, const StreamState& stream, KeyedCalls& calls) {
  try {
    segment.prepare(run, stream, calls);
    return true;
  } catch (...) {
    return false;  // The plain launches that follow report the failure, if it is more than the graph's.
  }
}

}  // namespace

Replay::Replay(LoadedSchedule schedule)
    : schedule_(std::move(schedule)), is_rewritten_(schedule_.is_rewritten()) {
  for (const opt::Cluster& cluster : schedule_.clusters) {
    guards_.insert(guards_.end(), cluster.guards.begin(), cluster.guards.end());
    shadowed_.insert(shadowed_.end(), cluster.shadowed.begin(), cluster.shadowed.end());
  }
  const std::size_t total = schedule_.clusters.size();
  if (schedule_.times_large_clusters) {
    for (std::size_t first = 0, end = 1; end <= total; ++end) {
      if (end < total && !schedule_.clusters[end - 1].is_large && !schedule_.clusters[end].is_large) continue;
      add_segments(first, end);
      first = end;
    }
    return;
  }
  for (std::size_t first = 0, size = first_segment_size; first < total; size *= growth) {
    const std::size_t taken =
        total - first <= std::max(2 * size, longest_single_segment) ? total - first : size;
    add_segments(first, first + taken);
    first += taken;
  }
}

void Replay::add_segments(std::size_t first, std::size_t end) {
  const auto is_alone = [&](std::size_t i) { return schedule_.needs_plain_launch(schedule_.clusters[i]); };
  for (std::size_t last = first; last < end; ++last) {
    if (last + 1 < end && !is_alone(last) && !is_alone(last + 1)) continue;
    segments_.emplace_back(schedule_, first, last + 1 - first);
    first = last + 1;
  }
}

bool Replay::guards_hold(const Run& run) const {
  const auto range = [&](const ir::Window& window) {
    const std::uint64_t address = run.pointers()[window.tag].address;
    return AddressRange{address + window.begin, address + window.end};
  };
  return std::ranges::none_of(
      guards_, [&](const ir::Apart& guard) { return range(guard.first).overlaps(range(guard.second)); });
}

bool Replay::launch(Run& run, const StreamState& stream, KeyedCalls& calls,
                    const std::function<void()>& mark) {
  bool is_sound = true;
  for (GraphSegment& segment : segments_) {
    const bool has_graph = !schedule_.needs_plain_launch(segment.clusters().front());
    is_sound = is_sound && (!has_graph || try_to_prepare(segment, run, stream, calls));
    const bool is_timed = mark && schedule_.times_large_clusters && segment.clusters().front().is_large;
    if (is_timed) mark();
    if (is_sound && has_graph) {
      segment.start(run, stream);
      after_queued_read(stream.native(),
                        [&] { swap_shadows(segment.clusters(), run, stream, /*may_stay=*/!is_verifying()); });
    } else {
      for (const opt::Cluster& cluster : segment.clusters()) {
        for (const opt::NodeId note : cluster.nodes()) run.launch_plainly(run.notes()[note], stream);
      }
    }
    if (is_timed) mark();
  }
  return is_sound;
}

}  // namespace ptxbind::detail
