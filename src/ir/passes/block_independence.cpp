#include "ir/passes/block_independence.hpp"

#include <algorithm>
#include <map>

#include "ir/analysis/accesses.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/passes/stage_editor.hpp"

namespace ptxbind::ir {
namespace {

/// Whether the blocks use an array in parts that follow each other, with no byte in two.
bool has_part_for_each_block(const Stage& stage, std::uint32_t identity) {
  const IndexExpression number = block_number(stage.shape);
  if (number.is_constant()) return false;
  const auto [axis, factor] = number.terms[0];
  Sites sites = sites_of(stage);
  std::int64_t stride = 0;
  Range used{Range::limit, -Range::limit};
  for (const Site& site : sites.all) {
    if (stage.pointers[site.pointer].identity != identity) continue;
    if (!site.offset) return false;
    const IndexExpression offset = sites.indices.terms().without_remainders(*site.offset);
    if (stride == 0) stride = factor_of(offset, axis);
    if (stride <= 0 || stride > INT32_MAX) return false;
    const Range own = sites.range(site, add(offset, number, -stride));
    used = {std::min(used.low, own.low), std::max(used.high, own.high + site.size)};
  }
  return used.is_bounded() && used.high - used.low <= stride;
}

void require_no_races(const Stage& stage, bool grid_varies) {
  const Program& program = *stage.kernel;
  const std::vector<Slot> slots = stage.pointer_slots();
  std::vector<Access> accesses = trace_accesses(program, slots, stage.is_rewritten);
  Indices indices(program, stage.shape, stage.constants);
  find_footprints(accesses, slots, indices, stage.shape);
  struct Use {
    std::uint32_t identity;
    AccessSet set{};
    bool has_one_address = true;
  };
  std::map<std::uint32_t, Use> uses;  // by buffer
  for (const Access& access : accesses) {
    if (access.operation->category() == Category::atomic || access.buffer >= slots.size()) {
      if (!access.set.writes) continue;
      refuse_at(program, *access.operation, Obstacle::cooperation, "its blocks may work together through {}");
    }
    const Binding& pointer = stage.pointers[access.buffer];
    if (pointer.is_null) continue;
    Use& use = uses.try_emplace(pointer.buffer, Use{pointer.identity}).first->second;
    use.set = join(use.set, access.set);
    use.has_one_address &= use.identity == pointer.identity;
  }
  const auto may_race = [&](const auto& entry) {
    const Use& use = entry.second;
    return use.set.reads && use.set.writes &&
           (!use.has_one_address || (dependence(use.set, use.set) == Dependence::across_threads &&
                                     (grid_varies || !has_part_for_each_block(stage, use.identity))));
  };
  if (!stage.is_aliasing_known || std::ranges::any_of(uses, may_race))
    refuse(Obstacle::shared_element, {}, "a thread may read what another writes");
}

}  // namespace

void require_unrelated_blocks(const Cluster& cluster) {
  for (const Chain& chain : cluster.chains) {
    if (chain.size() == 1)
      require_no_races(chain[0], cluster.grids_vary);  // fusion has shown it for longer ones
  }
}

}  // namespace ptxbind::ir
