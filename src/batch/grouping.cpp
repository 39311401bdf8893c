#include "batch/grouping.hpp"

#include <algorithm>

#include "ir/passes/stacking.hpp"

namespace ptxbind::detail {
namespace {

constexpr std::size_t largest_group = 32;
constexpr std::size_t lookahead = 16;

class Grouper {
 public:
  Grouper(const Outline& outline, Fusables& fusables)
      : outline_(outline), fusables_(fusables), placed_(outline.tasks.size()) {}

  std::vector<Group> run(const Recipe& recipe) {
    std::vector<Group> groups;
    for (std::uint32_t first = 0; first < placed_.size();) {
      if (placed_[first]) {
        ++first;
        continue;
      }
      const std::uint32_t seed = recipe.merge ? choose_seed(first) : first;
      Group best{.tasks = {seed}};
      if (recipe.fuse && outline_.tasks[seed].alone) best = fuse_from(seed);
      if (recipe.merge && outline_.tasks[seed].alone) {
        Group merged = merge_from(seed);
        best.remarks.insert(best.remarks.end(), merged.remarks.begin(), merged.remarks.end());
        if (merged.tasks.size() > best.tasks.size()) best = {merged.kind, merged.tasks, {}, best.remarks};
      }
      if (best.tasks.size() == 1) best.kind = Group::Kind::single;
      for (const std::uint32_t task : best.tasks) placed_[task] = true;
      groups.push_back(std::move(best));
    }
    return groups;
  }

 private:
  bool is_ready(std::uint32_t task, const std::vector<std::uint32_t>& within = {}) const {
    return !placed_[task] && std::ranges::all_of(outline_.tasks[task].after, [&](std::uint32_t earlier) {
      return placed_[earlier] || std::ranges::binary_search(within, earlier);
    });
  }

  /// Whether a later launch of the same kernel could join this one, once other work is out of its way.
  bool has_partner_to_wait_for(std::uint32_t task) const {
    const Task& waiting = outline_.tasks[task];
    std::vector<std::uint32_t> followers{task};
    const auto follows = [&](std::uint32_t earlier) {
      return std::ranges::binary_search(followers, earlier);
    };
    // A launch of the same shape may be fused along with both.
    const auto is_obstacle = [&](std::uint32_t earlier) {
      return !placed_[earlier] && (outline_.tasks[earlier].shape != waiting.shape || !fusables_[earlier]);
    };
    for (std::uint32_t next = task + 1;
         waiting.alone && next < std::min<std::size_t>(task + lookahead, placed_.size()); ++next) {
      const Task& later = outline_.tasks[next];
      if (std::ranges::any_of(later.after, follows)) {
        followers.push_back(next);
      } else if (!placed_[next] && later.kernel == waiting.kernel && later.shape == waiting.shape &&
                 std::ranges::any_of(later.after, is_obstacle)) {
        return true;
      }
    }
    return false;
  }

  /// The first task that gains nothing by waiting, which keeps close to the program's order.
  std::uint32_t choose_seed(std::uint32_t first) const {
    for (std::uint32_t task = first; task < std::min<std::size_t>(first + lookahead, placed_.size());
         ++task) {
      if (is_ready(task) && !has_partner_to_wait_for(task)) return task;
    }
    return first;
  }

  Group fuse_from(std::uint32_t seed) {
    Group group{.kind = Group::Kind::fused, .tasks = {seed}};
    const Task& first = outline_.tasks[seed];
    ir::Fusion fusion;
    const auto add = [&](std::uint32_t task) -> std::optional<std::string> {
      if (outline_.grids_vary) return "the grids change from one submit to the next";
      if (!fusables_[task]) return fusables_[task].reason();
      const auto refusal = fusion.add(stage_of(outline_, task), *fusables_[task]);
      return refusal ? std::optional(refusal->text()) : std::nullopt;
    };
    if (const auto refusal = add(seed)) {
      group.remarks.push_back("not fused: " + *refusal);
      return group;
    }
    for (std::uint32_t next = seed + 1; next < placed_.size() && group.tasks.size() < largest_group; ++next) {
      const Task& task = outline_.tasks[next];
      if (task.is_call || !is_ready(next, group.tasks)) continue;
      const auto refusal = task.shape == first.shape ? add(next) : "its grid, block or shared memory differs";
      if (!refusal) {
        group.tasks.push_back(next);
      } else if (group.remarks.empty()) {
        group.remarks.push_back("not fused with " + task.name + ": " + *refusal);
      }
    }
    for (const auto& [one, other] : fusion.guards()) {
      group.guards.push_back({{one.tag, one.begin, one.end}, {other.tag, other.begin, other.end}});
    }
    return group;
  }

  Group merge_from(std::uint32_t seed) const {
    Group group{.kind = Group::Kind::merged, .tasks = {seed}};
    const Task& first = outline_.tasks[seed];
    // Each launch may also need a row in the table of grids, and the passes add an argument.
    const std::size_t bytes_each = ir::argument_layout(*first.alone).stride() + sizeof(ir::Extents) + 4;
    const std::size_t most = std::min(largest_group, (ir::argument_limit - 8) / bytes_each);
    std::vector<ir::Extents> grids{first.shape.grid};
    for (std::uint32_t next = seed + 1; next < placed_.size() && group.tasks.size() < most; ++next) {
      const Task& task = outline_.tasks[next];
      if (!task.alone || task.kernel != first.kernel || task.shape.block != first.shape.block ||
          task.shape.shared_bytes != first.shape.shared_bytes || !is_ready(next)) {
        continue;
      }
      grids.push_back(task.shape.grid);
      const std::string refusal = outline_.grids_vary ? "the grids change from one submit to the next"
                                                      : ir::stack_grids(grids).reason();
      if (refusal.empty()) {
        group.tasks.push_back(next);
        continue;
      }
      grids.pop_back();
      if (group.remarks.empty()) group.remarks.push_back("not merged with a later launch: " + refusal);
    }
    return group;
  }

  const Outline& outline_;
  Fusables& fusables_;
  std::vector<bool> placed_;
};

}  // namespace

const ir::Result<ir::Fusable>& Fusables::operator[](std::uint32_t task) {
  if (const auto found = known_.find(task); found != known_.end()) return found->second;
  const Task& launch = outline_.tasks[task];
  const std::string& obstacle = launch.alone ? launch.barrier : launch.frozen;
  const bool is_candidate = launch.alone && launch.barrier.empty();
  return known_.emplace(task, is_candidate ? ir::as_fusable(stage_of(outline_, task)) : ir::Refusal{obstacle})
      .first->second;
}

std::vector<Group> group_tasks(const Outline& outline, const Recipe& recipe, Fusables& fusables) {
  return Grouper(outline, fusables).run(recipe);
}

}  // namespace ptxbind::detail
