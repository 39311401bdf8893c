#include "ir/analysis/seams.hpp"

#include <algorithm>
#include <set>

#include "ir/analysis/data_flow.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/analysis/rounding.hpp"

namespace ptxbind::ir {
namespace {

// The arithmetic that may have made a value, as far as the original kernel showed it.
struct Makers {
  std::set<const Operation*> all;

  bool join(const Makers& other) {
    const std::size_t before = all.size();
    all.insert(other.all.begin(), other.all.end());
    return all.size() != before;
  }
};

std::vector<Makers> find_seam_makers(const Program& program) {
  const DataFlow flow(program);
  std::vector<Makers> makers(flow.size());
  flow.solve(makers, [&](const Operation& operation) {
    Makers found;
    if (is_arithmetic(operation)) found.all.insert(&operation);
    if (operation.opcode() != Opcode::mov || operation.is_added) return found;
    for (const Value input : operation.inputs) found.join(makers[input]);
    return found;
  });
  return makers;
}

}  // namespace

bool leads_to(const ControlFlow& flow, BlockId from, BlockId to) {
  std::vector<bool> is_seen(flow.successors.size());
  for (std::vector<BlockId> work{from}; !work.empty() && !is_seen[to];) {
    const BlockId block = work.back();
    work.pop_back();
    for (const BlockId next : flow.successors[block]) {
      if (!is_seen[next]) work.push_back(next);
      is_seen[next] = true;
    }
  }
  return is_seen[to];
}

Seams::Seams(const Program& program)
    : program_(program),
      flow_(program.kernel()),
      ranks_(program.kernel().blocks.size()),
      is_in_loop_(may_repeat(flow_)),
      definitions_(program.values.size(), {no_block, 0}) {
  const std::vector<Makers> makers = find_seam_makers(program);
  BlockId rank = 0;
  for (const BlockId id : flow_.dominators.order()) {
    ranks_[id] = rank++;
    const std::vector<Operation>& operations = program.kernel().blocks[id].operations;
    for (std::size_t i = 0; i < operations.size(); ++i) {
      for (const Value result : operations[i].results) definitions_[result] = {id, i};
      for (const Value input : operations[i].inputs) {
        for (const Operation* maker : makers[input].all) {
          if (may_combine(*maker, operations[i])) pairs_.push_back({maker, &operations[i], {id, i}});
        }
      }
    }
  }
}

bool Seams::dominates(SitePosition above, SitePosition below) const {
  return above.first == below.first ? above.second <= below.second
                                    : flow_.dominators.dominates(above.first, below.first);
}

SitePosition Seams::after_address(const Site& site) const {
  const auto [block, position] = definitions_[site.operation->base()];
  return {site.position.first, block == site.position.first ? position + 1 : 0};
}

void Seams::require_seam(SitePosition position) const {
  for (const Pair& pair : pairs_) {
    const SitePosition maker = definitions_[pair.maker->results[0]];
    if (maker.first == no_block) continue;
    const bool is_between = precedes(maker, position) && !precedes(pair.user_position, position);
    const bool goes_round = !precedes(maker, pair.user_position) && is_in_loop(position.first);
    if (is_between || goes_round) {
      refuse_at(program_, *pair.user, Obstacle::rounding,
                "a branch would come between its {} and an operation that the assembler may combine it with");
    }
  }
}

void Seams::require_loopable() const {
  const DataFlow flow(program_);
  std::vector<Flags> varies(flow.size());
  for (Value value = 0; value < program_.values.size(); ++value)
    varies[value].bits = program_.kind(value) == ValueInfo::Kind::index ? 1 : 0;
  flow.solve(varies, [&](const Operation& operation) { return any_input(operation, varies); });
  for (const Pair& pair : pairs_) {
    if (any_input(*pair.maker, varies).bits == 0 && any_input(*pair.user, varies).bits != 0) {
      refuse_at(
          program_, *pair.maker, Obstacle::unrolling,
          "the assembler might move its {} out of a loop, away from an operation that it combines with");
    }
  }
}

}  // namespace ptxbind::ir
