#include "ir/ssa/control_flow.hpp"

#include <algorithm>
#include <utility>

namespace ptxbind::ir {
namespace {

Edges successors_of(const Procedure& procedure) {
  Edges edges(procedure.blocks.size());
  for (const BlockId id : procedure.layout) {
    const Block& block = procedure.blocks[id];
    std::vector<BlockId>& successors = edges[id] = block.targets;
    if (block.next != no_block) successors.push_back(block.next);
    std::ranges::sort(successors, std::greater());  // so that the order of blocks tends to be the text's
    successors.erase(std::unique(successors.begin(), successors.end()), successors.end());
  }
  return edges;
}

Edges reversed(const Edges& edges, const std::vector<BlockId>& sources) {
  Edges back(edges.size());
  for (const BlockId from : sources) {
    for (const BlockId to : edges[from]) back[to].push_back(from);
  }
  return back;
}

}  // namespace

Dominators::Dominators(const Edges& successors, BlockId root)
    : parent_(successors.size(), no_block),
      rank_(successors.size(), no_block),
      first_(successors.size()),
      size_(successors.size()) {
  find_order(successors, root);
  find_parents(successors);
  for (std::size_t i = order_.size(); i-- > 0;) {
    ++size_[order_[i]];
    if (i > 0) size_[parent_[order_[i]]] += size_[order_[i]];
  }
  std::vector<std::uint32_t> taken(successors.size(), 1);
  for (const BlockId block : order_) {
    if (block == root) continue;
    first_[block] = first_[parent_[block]] + taken[parent_[block]];
    taken[parent_[block]] += size_[block];
  }
}

void Dominators::find_order(const Edges& successors, BlockId root) {
  std::vector<std::pair<BlockId, std::size_t>> path{{root, 0}};
  rank_[root] = 0;
  while (!path.empty()) {
    const BlockId block = path.back().first;
    const std::size_t edge = path.back().second++;
    if (edge == successors[block].size()) {
      order_.push_back(block);
      path.pop_back();
    } else if (const BlockId next = successors[block][edge]; rank_[next] == no_block) {
      rank_[next] = 0;
      path.emplace_back(next, 0);
    }
  }
  std::ranges::reverse(order_);
  for (std::uint32_t i = 0; i < order_.size(); ++i) rank_[order_[i]] = i;
}

// The iteration of Cooper, Harvey and Kennedy.
void Dominators::find_parents(const Edges& successors) {
  // Taking the latest predecessor first keeps a long row of early exits linear.
  const Edges predecessors = reversed(successors, {order_.rbegin(), order_.rend()});
  const BlockId root = order_.front();
  for (bool is_changed = true; std::exchange(is_changed, false);) {
    for (const BlockId block : order_) {
      if (block == root) continue;
      BlockId common = no_block;
      for (BlockId other : predecessors[block]) {
        if (other != root && parent_[other] == no_block) continue;
        if (common == no_block) common = other;
        while (common != other) {
          BlockId& later = rank_[common] > rank_[other] ? common : other;
          later = parent_[later];
        }
      }
      is_changed |= std::exchange(parent_[block], common) != common;
    }
  }
}

bool Dominators::dominates(BlockId above, BlockId below) const {
  return is_reachable(below) && first_[below] - first_[above] < size_[above];
}

std::vector<BlockId> Dominators::tree_order() const {
  std::vector<BlockId> blocks(order_.size());
  for (const BlockId block : order_) blocks[first_[block]] = block;
  return blocks;
}

ControlFlow::ControlFlow(const Procedure& procedure)
    : successors(successors_of(procedure)),
      dominators(successors, procedure.layout.front()),
      predecessors(reversed(successors, dominators.order())) {
  leaves.resize(successors.size());
  for (const BlockId block : dominators.order()) {
    leaves[block] = procedure.blocks[block].exit && procedure.blocks[block].targets.empty();
  }
}

Dominators post_dominators(const ControlFlow& flow) {
  Edges edges = flow.predecessors;
  std::vector<BlockId>& exits = edges.emplace_back();
  for (const BlockId block : flow.dominators.order()) {
    if (flow.leaves[block]) exits.push_back(block);
  }
  return {edges, static_cast<BlockId>(edges.size() - 1)};
}

std::vector<bool> may_repeat(const ControlFlow& flow) {
  std::vector<bool> repeats(flow.successors.size());
  BlockId latch = no_block;  // the last block that goes back to this one or an earlier one
  for (const BlockId id : flow.dominators.order()) {
    for (const BlockId from : flow.predecessors[id]) {
      if (flow.dominators.is_back_edge(from, latch == no_block ? id : latch)) latch = from;
    }
    repeats[id] = latch != no_block;
    if (id == latch) latch = no_block;
  }
  return repeats;
}

std::vector<Loop> find_loops(const ControlFlow& flow) {
  std::vector<Loop> loops;
  std::vector<BlockId> seen_from(flow.successors.size(), no_block);
  for (const BlockId header : flow.dominators.order()) {
    Loop loop{.header = header, .blocks = {header}};
    seen_from[header] = header;
    const auto add = [&](BlockId block) {
      if (std::exchange(seen_from[block], header) != header) loop.blocks.push_back(block);
    };
    for (const BlockId from : flow.predecessors[header]) {
      if (flow.dominators.dominates(header, from)) loop.latches.push_back(from);
    }
    std::ranges::for_each(loop.latches, add);
    for (std::size_t i = 1; i < loop.blocks.size(); ++i)
      std::ranges::for_each(flow.predecessors[loop.blocks[i]], add);
    if (!loop.latches.empty()) loops.push_back(std::move(loop));
  }
  return loops;
}

}  // namespace ptxbind::ir
