#include "batch/early_start.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/hash.hpp"

namespace ptxbind::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t notes_in_key = 4;
constexpr std::size_t most_profiles = 256;

// A cut costs the GPU 1.5 us and a chance to fuse, so it must save clearly more.
constexpr std::size_t fewest_notes_to_cut = 24;
constexpr auto least_time_to_save = 8us;
constexpr int longest_wait_in_noting_times = 40;

// A decision after two waits comes before the plans start to be optimised. But making graphs can prolong many
// waits, so a step that seems too long for a cut is watched for a while.
constexpr unsigned fewest_waits_to_time = 2;
constexpr unsigned most_waits_to_time = 64;

// The GPU needs at least this for a launch, so a part covers the noting of a longer one after it.
constexpr auto least_time_for_launch = 1000ns;
constexpr std::size_t smallest_part = 6;

// Where the host is about as slow as the GPU, the last part runs after all the noting, so none may be long.
// A cut costs the host as much as a few launches take the GPU,
// and the sum of the two is least at a square root.
constexpr int longest_wait_of_slow_host = 4;        // in noting times
constexpr unsigned waits_to_time_on_slow_host = 8;  // before the GPU is taken to be slower still
constexpr double launches_in_cost_of_cut = 6;

// The launches so near a call are taken to belong to its branch.
constexpr std::size_t notes_beside_call = 4;

std::vector<std::size_t> even_cuts(std::size_t notes) {
  const auto count =
      static_cast<std::size_t>(std::sqrt(static_cast<double>(notes) / launches_in_cost_of_cut)) - 1;
  std::vector<std::size_t> cuts;
  for (std::size_t i = 0; i < count; ++i) cuts.push_back(notes * (2 * i + 1) / (2 * count + 1));
  return cuts;
}

}  // namespace

bool EarlyStart::Profile::is_decided() const { return !cuts.empty() || waits_timed >= most_waits_to_time; }

void EarlyStart::Profile::decide() {
  const auto time_for = [&](std::size_t notes) {
    return least_time_for_note * static_cast<std::int64_t>(notes);
  };
  if (least_wait > time_for(least_notes) * longest_wait_in_noting_times) return;
  if (2 * least_time_for_note >= least_time_for_launch) {
    if (least_wait <= time_for(least_notes) * longest_wait_of_slow_host) cuts = even_cuts(least_notes);
    if (!cuts.empty() || waits_timed < waits_to_time_on_slow_host) return;
  }
  const auto growth = std::clamp<std::size_t>(
      least_time_for_launch / std::max<Clock::duration>(least_time_for_note, 1ns), 3, 16);
  for (std::size_t notes = least_notes;
       notes >= fewest_notes_to_cut && time_for(notes) >= least_time_to_save;) {
    notes = std::max(notes / growth, smallest_part);
    cuts.insert(cuts.begin(), notes);
  }
}

/// A cut between calls that could run side by side would have them wait for each other.
void EarlyStart::Profile::move_cuts_off_calls() {
  std::size_t before = 0;
  for (std::size_t& cut : cuts) {
    const auto is_around = [&](const Stretch& calls) { return calls.first < cut && cut < calls.last; };
    if (const auto calls = std::ranges::find_if(parallel_calls, is_around); calls != parallel_calls.end()) {
      const std::size_t nearer = cut - calls->first <= calls->last - cut ? calls->first : calls->last;
      const std::size_t distance = std::max(nearer, cut) - std::min(nearer, cut);
      if (2 * distance <= cut - before + 1 && nearer >= smallest_part && nearer < least_notes) cut = nearer;
    }
    before = cut = std::max(cut, before + 1);
  }
}

void EarlyStart::mark_parallel_call() {
  if (profile_ == nullptr || profile_->is_decided()) return;
  const std::size_t first = notes_ - std::min(notes_, notes_beside_call);
  if (parallel_calls_.empty() || parallel_calls_.back().last < first) parallel_calls_.push_back({first, 0});
  parallel_calls_.back().last = notes_ + notes_beside_call;
}

void EarlyStart::begin_step(std::uint64_t host_waits) {
  const bool has_waited = std::exchange(host_waits_, host_waits) != host_waits;
  notes_since_wait_ = has_waited ? 0 : std::min(notes_since_wait_ + notes_, smallest_part);
  if (Profile* profile = std::exchange(timed_, nullptr)) {
    profile->least_wait = std::min(profile->least_wait, Clock::now() - since_);
    if (++profile->waits_timed >= fewest_waits_to_time) {
      profile->decide();
      profile->move_cuts_off_calls();
    }
  }
  notes_ = next_look_ = key_ = 0;
  profile_ = nullptr;
  parallel_calls_.clear();
}

void EarlyStart::recognize() {
  if (profiles_.size() >= most_profiles) profiles_.clear();
  profile_ = &profiles_[key_];
  // A few launches since the wait do not keep the GPU busy.
  profile_->steps_after_wait =
      notes_since_wait_ < smallest_part ? std::min(profile_->steps_after_wait + 1, 2U) : 0;
  if (!profile_->is_decided() && !profile_->was_short) since_ = Clock::now();
  // A wait now and then is not worth a second set of plans.
  aim_at(profile_->steps_after_wait >= 2 ? 0 : SIZE_MAX);
}

/// It starts to look a note early, to know the one before the cut.
void EarlyStart::aim_at(std::size_t cut) {
  cut_ = cut;
  next_look_ = cut < profile_->cuts.size() ? std::max(profile_->cuts[cut], notes_ + 1) : SIZE_MAX;
}

bool EarlyStart::look(std::uint64_t work, const Shape& shape) {
  if (profile_ == nullptr) {
    key_ = (key_ + work) * golden_ratio;
    if (notes_ == notes_in_key) recognize();
    return false;
  }
  // Launches of one kernel may be merged, and those of one shape fused, so a cut is put off for a while.
  const std::size_t late = notes_ - next_look_;
  const std::size_t patience = (profile_->cuts[cut_] - (cut_ > 0 ? profile_->cuts[cut_ - 1] : 0)) / 2 + 1;
  const bool is_other_work = std::exchange(previous_work_, work) != work;
  const bool is_other_shape = std::exchange(previous_shape_, shape) != shape;
  const bool cuts =
      late > 0 && ((is_other_work && (is_other_shape || late > patience)) || late > 2 * patience);
  if (cuts) aim_at(cut_ + 1);
  return cuts;
}

void EarlyStart::end_step() {
  Profile* profile = std::exchange(profile_, nullptr);
  if (profile == nullptr || profile->is_decided()) return;
  const bool is_short = notes_ < fewest_notes_to_cut;
  if (std::exchange(profile->was_short, is_short) || is_short) return;
  const Clock::time_point now = Clock::now();
  const auto time_for_note =
      (now - std::exchange(since_, now)) / static_cast<std::int64_t>(notes_ - notes_in_key);
  profile->least_time_for_note = std::min(profile->least_time_for_note, time_for_note);
  profile->least_notes = std::min(profile->least_notes, notes_);
  profile->parallel_calls = parallel_calls_;
  timed_ = profile;
}

}  // namespace ptxbind::detail
