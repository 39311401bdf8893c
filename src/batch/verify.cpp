#include "batch/verify.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/fail.hpp"
#include "base/settings.hpp"
#include "batch/graph_segment.hpp"
#include "batch/memory_copies.hpp"
#include "batch/shadowing.hpp"

namespace ptxbind::detail {
namespace {

using Snapshot = MemoryCopies::Contents;

/// Whether running it a second time, on copies, leaves no trace.
bool can_run_twice(const opt::Node& node) {
  if (node.is_call || node.barrier || std::ranges::any_of(node.pointers, &opt::Pointer::is_foreign))
    return false;
  const ir::Effects& effects = node.facts->effects;
  return !effects.has_output &&
         std::ranges::none_of(effects.variables, [](const auto& variable) { return variable.set.writes; });
}

/// The element at some address, as the last launch that may write it sees it.
struct WrittenElement {
  std::string owner = "memory that no launch is known to write";
  std::uint64_t base = 0;  ///< the pointer's value
  ValueType type{.kind = ValueType::Kind::untyped, .size = 1};
};

template <class T>
T value_at(const std::byte* bytes, std::size_t size = sizeof(T)) {
  T value{};
  std::memcpy(&value, bytes, size);
  return value;
}

double real_at(const std::byte* bytes, const ValueType& type) {
  return type.size == 4 ? value_at<float>(bytes) : value_at<double>(bytes);
}

std::string value_text(const std::byte* bytes, const ValueType& type) {
  const auto bits = value_at<std::uint64_t>(bytes, std::min<std::size_t>(type.size, 8));
  if (type.kind == ValueType::Kind::floating) return fmt::format("{} ({:#x})", real_at(bytes, type), bits);
  const unsigned unused = 64 - 8 * std::min<unsigned>(type.size, 8);
  if (type.kind == ValueType::Kind::signed_integer)
    return fmt::format("{}", static_cast<std::int64_t>(bits << unused) >> unused);
  return type.kind == ValueType::Kind::unsigned_integer ? fmt::format("{}", bits)
                                                        : fmt::format("{:#x}", bits);
}

/// Consecutive clusters that can all run twice.
class Comparison {
 public:
  Comparison(const opt::LaunchGraph& graph, const Run& run, std::vector<opt::NodeId> notes,
             std::vector<std::uint32_t> unwritten, const StreamState& stream)
      : graph_(graph),
        run_(run),
        notes_(std::move(notes)),
        unwritten_(std::move(unwritten)),
        copies_(run, notes_, stream),
        before_(copies_.read_originals()) {}

  /// Once the schedule has run. Empty if it did as plain launches do, or if those do not repeat themselves.
  std::string find_difference() {
    const Snapshot expected = run_plainly();
    std::string difference = first_difference(copies_.read_originals(), expected);
    repeats = difference.empty() || run_plainly() == expected;
    return repeats ? difference : "";
  }

  bool repeats = true;

 private:
  Snapshot run_plainly() const {
    copies_.write_copies(before_);
    for (const opt::NodeId note : notes_) copies_.launch(run_, run_.notes()[note]);
    return copies_.read_copies();
  }

  WrittenElement element_at(std::uint64_t address) const {
    WrittenElement element{.base = address};
    for (const opt::NodeId id : notes_) {
      for (const opt::Pointer& pointer : graph_.nodes[id].pointers) {
        const NotedPointer& noted = run_.pointers()[pointer.binding.tag];
        if (!pointer.access.writes || !noted.reach.overlaps({address, address + 1})) continue;
        const image::Parameter& parameter =
            run_.notes()[id].kernel->signature().kernel().parameters[noted.slot.parameter];
        element = {
            fmt::format("argument {} of launch {} ({})", parameter.name, id + 1, graph_.nodes[id].name),
            noted.address};
        if (parameter.element.size != 0) element.type = parameter.element;
      }
    }
    return element;
  }

  /// A kernel that stores a pointer stores another on the copies.
  bool is_same_pointer(std::span<const std::byte> actual, std::span<const std::byte> expected, std::size_t at,
                       std::uint64_t address) const {
    const std::size_t start = at - address % 8;
    return start <= at && start + 8 <= actual.size() &&
           copies_.original_of(value_at<std::uint64_t>(&expected[start])) ==
               value_at<std::uint64_t>(&actual[start]);
  }

  /// Whether it may still lack stores that were dropped, because only a later launch overwrites it,
  /// or none does.
  bool is_unread(const AddressRange& range) const {
    return std::ranges::any_of(unwritten_,
                               [&](std::uint32_t tag) { return run_.pointers()[tag].reach.overlaps(range); });
  }

  std::string first_difference(const Snapshot& actual, const Snapshot& expected) const {
    for (std::size_t piece = 0; piece < actual.size(); ++piece) {
      if (is_unread(copies_.pieces()[piece].range)) continue;
      const std::vector<std::byte>& ours = actual[piece];
      const std::vector<std::byte>& theirs = expected[piece];
      if (std::memcmp(ours.data(), theirs.data(), ours.size()) == 0) continue;
      for (std::size_t at = 0; at < ours.size(); ++at) {
        const std::uint64_t address = copies_.pieces()[piece].range.begin + at;
        if (ours[at] == theirs[at] || is_same_pointer(ours, theirs, at, address)) continue;
        WrittenElement element = element_at(address);
        const auto distance = static_cast<std::int64_t>(address - element.base);
        const std::int64_t size = element.type.size;
        const std::size_t within = (distance % size + size) % size;
        const std::size_t start = at - within;
        if (within > at || start + size > ours.size())
          return fmt::format("byte {} of {} differs", distance, element.owner);
        // A NaN's payload is no part of the promise.
        if (element.type.kind == ValueType::Kind::floating &&
            std::isnan(real_at(&ours[start], element.type)) &&
            std::isnan(real_at(&theirs[start], element.type))) {
          continue;
        }
        const bool is_number =
            element.type.kind != ValueType::Kind::record && element.type.kind != ValueType::Kind::untyped;
        if (!is_number)
          return fmt::format("byte {} of {} is {}, and after plain launches {}", distance, element.owner,
                             static_cast<int>(ours[at]), static_cast<int>(theirs[at]));
        return fmt::format("element {} of {} is {}, and after plain launches {}",
                           (distance - static_cast<std::int64_t>(within)) / size, element.owner,
                           value_text(&ours[start], element.type), value_text(&theirs[start], element.type));
      }
    }
    return {};
  }

  const opt::LaunchGraph& graph_;
  const Run& run_;
  std::vector<opt::NodeId> notes_;
  std::vector<std::uint32_t> unwritten_;  ///< see `opt::Cluster`
  MemoryCopies copies_;
  Snapshot before_;
};

}  // namespace

bool is_verifying() {
  static const bool is_on = is_turned_on("PTXBIND_VERIFY");
  return is_on;
}

std::string launch_and_verify(const LoadedSchedule& schedule, Run& run, const StreamState& stream,
                              KeyedCalls& calls) {
  const auto is_comparable = [&](const opt::Cluster& cluster) {
    return std::ranges::all_of(cluster.nodes(),
                               [&](opt::NodeId node) { return can_run_twice(schedule.graph->nodes[node]); });
  };
  std::size_t compared = 0;
  const std::vector<opt::Cluster>& clusters = schedule.clusters;
  for (auto first = clusters.begin(); first != clusters.end();) {
    const bool compares = is_comparable(*first);
    auto last = first + 1;
    if (schedule.needs_plain_launch(*first)) {
      run.launch_plainly(run.notes()[first++->first()], stream);
      continue;
    }
    while (last != clusters.end() && last[-1].shadowed.empty() && is_comparable(*last) == compares &&
           !schedule.needs_plain_launch(*last))
      ++last;
    GraphSegment segment(schedule, first - clusters.begin(), last - first);
    std::vector<opt::NodeId> notes;
    std::vector<std::uint32_t> unwritten;
    for (; first != last; ++first) {
      std::ranges::copy(first->nodes(), std::back_inserter(notes));
      std::ranges::copy(first->unwritten, std::back_inserter(unwritten));
    }
    std::ranges::sort(notes);
    // By the run's end, whatever overwrites a dropped store has run.
    if (last == clusters.end())
      std::erase_if(unwritten, [&](std::uint32_t tag) { return !run.pointers()[tag].is_dead_after; });
    std::optional<Comparison> comparison;
    if (compares) comparison.emplace(*schedule.graph, run, notes, unwritten, stream);
    segment.prepare(run, stream, calls);
    segment.start(run, stream);
    swap_shadows(segment.clusters(), run, stream, /*may_stay=*/false);
    if (!comparison) continue;
    if (const std::string difference = comparison->find_difference(); !difference.empty()) {
      fail(
          "PTXBIND_VERIFY: with the schedule '{}', {}. Unless a kernel races with itself, adds floats "
          "atomically or leaves a device_span, that is a fault of ptxbind.",
          schedule.name, difference);
    }
    compared += comparison->repeats ? notes.size() : 0;
  }
  return fmt::format("verified {} of {} launches: {}", compared, run.notes().size(), schedule.name);
}

}  // namespace ptxbind::detail
