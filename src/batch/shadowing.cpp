#include "batch/shadowing.hpp"

#include <algorithm>

#include "base/scope_exit.hpp"
#include "dispatch/stream_registry.hpp"

namespace ptxbind::detail {
namespace {

// So often, it asks how much memory is free, and gives back the shadows that no kernel has written meanwhile.
constexpr std::uint64_t submits_between_reviews = 128;

/// One array's end may be the next one's start.
/// A plan then takes the two pointers for one, so neither may move.
bool meets_an_end(const NotedPointer& start, const Run& run) {
  return std::ranges::any_of(run.pointers(), [&](const NotedPointer& other) {
    return other.owner == start.owner ? other.is_end() : other.address == start.address;
  });
}

auto is_of(const Allocation& buffer, const Run& run) {
  return [&](std::uint32_t tag) { return run.pointers()[tag].owner == &buffer; };
}

/// `moved` has the tag of a pointer to each buffer that has changed places an odd number of times.
void toggle(std::vector<std::uint32_t>& moved, std::uint32_t tag, const Run& run) {
  if (std::erase_if(moved, is_of(*run.pointers()[tag].owner, run)) == 0) moved.push_back(tag);
}

}  // namespace

bool may_have_shadow(const NotedPointer& pointer, const StreamState& stream) {
  const Allocation* buffer = pointer.owner;
  if (buffer == nullptr || !buffer->may_move() || pointer.address != pointer.reach.begin) return false;
  // Another stream could be working on a part of it that the kernel only copies.
  return is_sole_user(stream, buffer->known_users());
}

void follow_shadows(std::span<const opt::Cluster> clusters, Run& run,
                    const std::function<void(std::size_t)>& visit) {
  std::vector<std::uint32_t> moved;
  const auto move_to_other_place = [&](std::uint32_t tag) {
    const NotedPointer pointer = run.pointers()[tag];
    run.move_pointers(*pointer.owner, pointer.other_place);
    run.set_other_place(*pointer.owner, pointer.reach.begin);
  };
  const ScopeExit move_back([&] { std::ranges::for_each(moved, move_to_other_place); });
  for (std::size_t i = 0; i < clusters.size(); ++i) {
    for (const ir::Binding& pointer : clusters[i].shadowed) {
      const Allocation& buffer = *run.pointers()[pointer.tag].owner;
      if (std::ranges::none_of(moved, is_of(buffer, run)))
        run.set_other_place(buffer, buffer.shadow()->other_place());
    }
    visit(i);
    if (i + 1 == clusters.size()) break;
    for (const ir::Binding& pointer : clusters[i].shadowed) {
      move_to_other_place(pointer.tag);
      toggle(moved, pointer.tag, run);
    }
  }
}

bool reads_from_shadows(std::span<const opt::Cluster> clusters, const Run& run) {
  const auto is_read = [&](const ir::Binding& pointer) {
    return run.ends_with(run.pointers()[pointer.tag].owner);
  };
  return std::ranges::any_of(
      clusters, [&](const opt::Cluster& cluster) { return std::ranges::any_of(cluster.shadowed, is_read); });
}

void swap_shadows(std::span<const opt::Cluster> clusters, Run& run, const StreamState& stream,
                  bool may_stay) {
  std::vector<std::uint32_t> moved;
  for (const opt::Cluster& cluster : clusters) {
    for (const ir::Binding& pointer : cluster.shadowed) toggle(moved, pointer.tag, run);
  }
  for (const std::uint32_t tag : moved) {
    const Allocation& buffer = *run.pointers()[tag].owner;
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
