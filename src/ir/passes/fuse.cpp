// Joins a chain of launches into one kernel, named `fused`, that is valid for their shape and constants
// alone. `Fusion` says which chains are legal.
//
// The stages share no parameter and no value but what `keep_in_registers` forwards. So the assembler cannot
// see that they use the same memory or numbers, and has nothing to simplify between them.
#include <algorithm>
#include <tuple>

#include "ir/analysis/preconditions.hpp"
#include "ir/passes/edits.hpp"
#include "ir/passes/forward.hpp"
#include "ir/passes/fusion.hpp"
#include "ir/ssa/builder.hpp"
#include "ir/ssa/import.hpp"
#include "ir/ssa/promote.hpp"

namespace ptxbind::ir {
namespace {

// Each pointer's place among the chain's distinct ones, so that chains can be compared.
std::vector<std::tuple<Slot, bool, std::size_t>> aliasing_of(const Chain& chain) {
  std::map<std::uint32_t, std::size_t> numbers;
  std::vector<std::tuple<Slot, bool, std::size_t>> pattern;
  for (const Stage& stage : chain) {
    for (const Binding& each : stage.pointers) {
      pattern.emplace_back(
          each.slot, each.is_null,
          each.is_null ? 0 : numbers.try_emplace(each.identity, numbers.size()).first->second);
    }
  }
  return pattern;
}

std::vector<Fusable> analyze_cluster(const Cluster& cluster) {
  std::vector<Fusable> all;
  std::vector<Fusion> fusions(cluster.chains.size());
  for (std::size_t place = 0; place < cluster.chains[0].size(); ++place) {
    Stage common = cluster.chains[0][place];
    common.constants = cluster.constants(place);
    const auto give_up = [&](Refusal refusal) {
      refusal.reason = fmt::format("{}: {}", common.kernel->kernel().declaration.name, refusal.reason);
      throw std::move(refusal);
    };
    Result<Fusable> fusable = as_fusable(common);
    if (!fusable) give_up(fusable.refusal());
    for (std::size_t chain = 0; chain < fusions.size(); ++chain) {
      if (const auto refusal = fusions[chain].add(cluster.chains[chain][place], *fusable)) give_up(*refusal);
    }
    all.push_back(*std::move(fusable));
  }
  return all;
}

// With one bounds check for all, the stages' loads can be issued together.
bool share_bounds_check(const std::vector<Fusable>& stages) {
  return std::ranges::all_of(stages, [&](const Fusable& each) {
    return each.bounds_check && !each.bounds_check->margins.empty() &&
           each.bounds_check->margins == stages[0].bounds_check->margins;
  });
}

class Joiner {
 public:
  Joiner(Candidate& candidate, const Module& header) : candidate_(candidate), program_(candidate.program) {
    const Function kernel{
        .name = "fused", .is_kernel = true, .is_defined = true, .linkage = Linkage::visible};
    program_ = {.header = {.version = header.version, .target = header.target}, .procedures = {{kernel}}};
    candidate.arguments.clear();
    start_ = end_ = add_block();
  }

  void append(const Stage& stage, std::uint32_t number, const Fusable& fusable, bool shares_check) {
    const Procedure& original = stage.kernel->kernel();
    raise_target(program_.header, stage.kernel->header);
    const Imported place = import_kernel(program_, *stage.kernel, fmt::format("${}_", number));
    for (std::uint32_t i = 0; i < original.parameters.size(); ++i) {
      candidate_.arguments.push_back({.sources = {{.stage = number, .parameter = i}}});
    }
    note_accesses(stage, fusable, place);
    block(end_).next = place.first_block + original.layout.front();
    end_ = add_block();
    for (const BlockId id : original.layout) branch_instead_of_leaving(block(place.first_block + id), end_);
    const std::optional<BoundsCheck>& check = fusable.bounds_check;
    if (!check || (!shares_check && !check->margins.empty())) return;
    const BlockId body = place.first_block + check->body;
    Block& checking = block(place.first_block + check->block);
    if (shares_check && number == 0) {
      const bool leaves_if_taken = checking.next == body;
      const Guard guard = checking.exit->guard;
      checking.exit = bare_operation(Opcode::ret, {}, {guard.predicate, guard.negated == leaves_if_taken});
    } else {
      checking.exit.reset();
    }
    checking.targets.clear();
    checking.next = body;
    if (checking.exit) start_ = split_edge(program_.kernel(), place.first_block + check->block, body);
  }

  void finish() {
    block(end_).exit = bare_operation(Opcode::ret);
    std::vector<ArrayUse> arrays;
    arrays.reserve(arrays_.size());
    for (const std::uint32_t identity : order_) arrays.push_back(std::move(arrays_[identity]));
    keep_in_registers(program_, start_, end_, arrays);
    promote(program_, program_.kernel());
    make_loads_coherent(program_);
  }

 private:
  Block& block(BlockId id) { return program_.kernel().blocks[id]; }

  BlockId add_block() {
    program_.kernel().blocks.emplace_back();
    return program_.kernel().layout.emplace_back(program_.kernel().blocks.size() - 1);
  }

  void note_accesses(const Stage& stage, const Fusable& fusable, const Imported& place) {
    const Procedure& original = stage.kernel->kernel();
    for (const Access& access : fusable.accesses) {
      const Binding& pointer = stage.pointers[access.buffer];
      if (pointer.is_null || access.set.is_empty()) continue;
      const Value parameter = place.value(original.parameters.at(pointer.slot.parameter));
      const auto [found, is_new] =
          arrays_.try_emplace(pointer.identity, ArrayUse{parameter, pointer.slot.offset});
      if (is_new) order_.push_back(pointer.identity);
      ArrayUse& array = found->second;
      array.is_written |= access.set.writes;
      array.has_other_accesses |= !access.is_fixed;
      if (!access.is_fixed) continue;
      const auto position =
          static_cast<std::size_t>(access.operation - original.blocks[access.block].operations.data());
      array.sites.push_back({place.first_block + access.block, position, *access.set.footprint});
    }
  }

  Candidate& candidate_;
  Program& program_;
  std::map<std::uint32_t, ArrayUse> arrays_;  // by identity
  std::vector<std::uint32_t> order_;          // of first use, so that the text does not depend on identities
  BlockId start_ = no_block;                  // after the shared bounds check
  BlockId end_ = no_block;                    // after the latest stage
};

bool wants_fuse(const Candidate& /*candidate*/, const Cluster& cluster) {
  return cluster.chains[0].size() > 1;
}

void check_fuse(const Candidate& /*candidate*/, const Cluster& cluster) {
  if (cluster.grids_vary) refuse(Obstacle::launch_shape, {}, "the grids change from one submit to the next");
  const Chain& first = cluster.chains[0];
  for (const Chain& chain : cluster.chains) {
    if (chain[0].shape != first[0].shape)
      refuse(Obstacle::launch_shape, {}, "the chains have different shapes");
    if (aliasing_of(chain) != aliasing_of(first))
      refuse(Obstacle::overlap, {}, "the chains use their buffers differently");
  }
}

std::string apply_fuse(Candidate& candidate, const Cluster& cluster) {
  const Chain& chain = cluster.chains[0];
  const std::vector<Fusable> stages = analyze_cluster(cluster);
  const bool shares_check = share_bounds_check(stages);
  Joiner joiner(candidate, chain[0].kernel->header);
  for (std::uint32_t i = 0; i < chain.size(); ++i) joiner.append(chain[i], i, stages[i], shares_check);
  joiner.finish();
  expose(candidate);
  fix_block(candidate.program, chain[0].shape.block);
  return "fused";
}

}  // namespace

extern const Pass fuse_pass{.name = "fuse",
                            .failure = "not fused",
                            .is_optional = false,
                            .is_wanted = wants_fuse,
                            .check = check_fuse,
                            .apply = apply_fuse};

}  // namespace ptxbind::ir
