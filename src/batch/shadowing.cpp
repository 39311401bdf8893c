#include "batch/shadowing.hpp"

#include <algorithm>

#include "dispatch/stream_registry.hpp"

namespace ptxbind::detail {
namespace {

// So often, it asks how much memory is free, and gives back the shadows that no kernel has written meanwhile.
constexpr std::uint64_t submits_between_reviews = 128;

/// One array's end may be the next one's start. A plan then takes the two pointers for one, so neither may
/// move.
bool meets_an_end(const NotedPointer& start, const Run& run) {
  return std::ranges::any_of(run.pointers(), [&](const NotedPointer& other) {
    return other.address == other.reach.end && (other.owner == start.owner || other.address == start.address);
  });
}

}  // namespace

bool may_have_shadow(const NotedPointer& pointer, const StreamState& stream) {
  const Allocation* buffer = pointer.owner;
  if (buffer == nullptr || !buffer->may_move() || pointer.address != pointer.reach.begin) return false;
  // Another stream could be working on a part of it that the kernel only copies.
  const StreamSet others = all_streams & ~default_if_ordered_with(stream) & ~stream.bit();
  // A kernel may have stored its address unseen, since those of the default stream are not examined.
  const bool may_be_known = (buffer->known_users() & default_stream(stream.context()).bit()) != 0;
  const StreamSet users = buffer->known_users() | (may_be_known ? stream.activity().unbounded.load() : 0);
  return (users & others) == 0 && StreamRegistry::of(stream.context()).has_sole_stream(stream.bit());
}

void aim_at_shadows(const opt::Cluster& cluster, Run& run) {
  for (const ir::Binding& pointer : cluster.shadowed) {
    const Allocation& buffer = *run.pointers()[pointer.tag].owner;
    run.set_other_place(buffer, buffer.shadow()->other_place());
  }
}

void swap_shadows(const opt::Cluster& cluster, Run& run, const StreamState& stream, bool may_stay) {
  for (const ir::Binding& pointer : cluster.shadowed) {
    const Allocation& buffer = *run.pointers()[pointer.tag].owner;
    run.move_pointers(buffer, buffer.shadow()->swap(stream, may_stay));
  }
}

Shadowing::~Shadowing() {
  for (const Loan& loan : loans_) {
    if (const auto shadow = loan.shadow.lock()) stream_.context().clean_up([&] { shadow->release(); });
  }
}

bool Shadowing::has_entered(const Shadow& shadow) const { return std::ranges::count(entered_, &shadow) > 0; }

std::uint64_t Shadowing::enter(Shadow& shadow) {
  const std::uint64_t place = shadow.enter(stream_, submit_);
  entered_.push_back(&shadow);
  return place;
}

void Shadowing::begin_run(Run& run, std::uint64_t submit) {
  submit_ = submit;
  if (!Shadow::are_in_use()) return;
  if (submit >= next_review_) give_back_unneeded();
  for (const Allocation* buffer : run.buffers()) {
    Shadow* shadow = buffer->shadow();
    if (shadow == nullptr || has_entered(*shadow)) continue;
    if (run.ends_with(buffer)) shadow->recall();
    run.move_pointers(*buffer, enter(*shadow));
  }
}

void Shadowing::end_run() {
  for (Shadow* shadow : entered_) shadow->leave();
  entered_.clear();
}

bool Shadowing::lend(std::span<const ir::Binding> pointers, const Run& run) {
  return std::ranges::all_of(pointers, [&](const ir::Binding& wanted) {
    const NotedPointer& pointer = run.pointers()[wanted.tag];
    if (!may_have_shadow(pointer, stream_) || meets_an_end(pointer, run) ||
        pointer.reach.end - pointer.reach.begin != wanted.shadow_bytes)
      return false;
    const std::shared_ptr<Shadow>& shadow = pointer.owner->make_shadow(stream_);
    if (!has_entered(*shadow)) enter(*shadow);
    const auto loan =
        std::ranges::find_if(loans_, [&](const Loan& each) { return each.shadow.lock() == shadow; });
    (loan != loans_.end() ? *loan : loans_.emplace_back(Loan{shadow, 0})).last_submit = submit_;
    return shadow->reserve();
  });
}

void Shadowing::give_back_unneeded() {
  next_review_ = submit_ + submits_between_reviews;
  const bool is_short = !loans_.empty() && !Shadow::is_to_spare(0);
  std::erase_if(loans_, [&](const Loan& loan) {
    if (!is_short && submit_ - loan.last_submit < submits_between_reviews) return false;
    if (const auto shadow = loan.shadow.lock()) shadow->release();
    return true;
  });
}

}  // namespace ptxbind::detail
