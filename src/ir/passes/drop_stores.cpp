// Drops the stores through a pointer whose bytes are overwritten or freed before anything can read them.
#include <algorithm>
#include <set>

#include "ir/analysis/accesses.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/analysis/seams.hpp"
#include "ir/passes/edits.hpp"
#include "ir/ssa/builder.hpp"

namespace ptxbind::ir {
namespace {

// The candidate's own pointers. One is dead only if it is in every chain.
std::vector<Binding> pointers_with_deaths(const Candidate& candidate, const Cluster& cluster) {
  std::vector<Binding> pointers;
  for (std::uint32_t parameter = 0; parameter < candidate.arguments.size(); ++parameter) {
    for (const ArgumentSource& source : candidate.arguments[parameter].sources) {
      for (const Binding& pointer : cluster.chains[0][source.stage].pointers) {
        if (pointer.slot.parameter != source.parameter) continue;
        Binding& own = pointers.emplace_back(pointer);
        own.slot.parameter = parameter;
        own.is_dead = std::ranges::all_of(cluster.chains, [&](const Chain& chain) {
          const auto same = std::ranges::find(chain[source.stage].pointers, pointer.slot, &Binding::slot);
          return same != chain[source.stage].pointers.end() && same->is_dead;
        });
      }
    }
  }
  return pointers;
}

class DeadStores {
 public:
  DeadStores(const Candidate& candidate, const Cluster& cluster)
      : program_(candidate.program),
        flow_(program_.kernel()),
        pointers_(pointers_with_deaths(candidate, cluster)),
        may_alias_(cluster.chains.size() > 1) {
    accesses_ = trace_accesses(program_, Stage{.pointers = pointers_}.pointer_slots());
    has_lone_threads_ = ir::has_lone_threads(program_);
  }

  std::set<const Operation*> find() const {
    std::set<const Operation*> dead, live;
    for (const Access& access : accesses_) (is_dead(access) ? dead : live).insert(access.operation);
    std::erase_if(dead, [&](const Operation* operation) { return live.contains(operation); });
    return dead;
  }

 private:
  bool is_dead(const Access& store) const {
    if (store.buffer >= pointers_.size() || !pointers_[store.buffer].is_dead || store.block == no_block ||
        store.may_be_private || store.operation->opcode() != Opcode::st ||
        store.operation->form->has_any(
            {Modifier::volatile_, Modifier::relaxed, Modifier::release, Modifier::mmio})) {
      return false;
    }
    // Threads that do not work together cannot rely on seeing each other's stores.
    return std::ranges::none_of(accesses_, [&](const Access& load) {
      const bool may_be_same =
          load.buffer < pointers_.size() &&
          (may_alias_ || pointers_[load.buffer].buffer == pointers_[store.buffer].buffer);
      return load.set.reads && may_be_same && (!has_lone_threads_ || may_follow(load, store));
    });
  }

  bool may_follow(const Access& later, const Access& earlier) const {
    return later.block == no_block || (later.block == earlier.block && later.operation > earlier.operation) ||
           leads_to(flow_, earlier.block, later.block);
  }

  const Program& program_;
  ControlFlow flow_;
  std::vector<Binding> pointers_;
  bool may_alias_;  // merged launches need not use their buffers alike
  std::vector<Access> accesses_;
  bool has_lone_threads_ = false;
};

bool has_dead_stores(const Candidate& candidate, const Cluster& cluster) {
  if (std::ranges::none_of(pointers_with_deaths(candidate, cluster), &Binding::is_dead)) return false;
  const auto stores = attempt([&] { return DeadStores(candidate, cluster).find(); });
  return stores && !stores->empty();
}

void check_dropping(const Candidate& candidate, const Cluster& /*cluster*/) {
  if (!candidate.is_exposed) require_exposable(candidate.program);
}

// Each value keeps a use that stands for its store, since the assembler's choices may depend on its uses.
std::string drop_dead_stores(Candidate& candidate, const Cluster& cluster) {
  Program& program = candidate.program;
  const std::set<const Operation*> dead = DeadStores(candidate, cluster).find();
  std::vector<std::vector<Operation>> kept(program.kernel().blocks.size());
  for (const BlockId id : program.kernel().layout) {
    Builder builder(program, kept[id]);
    for (const Operation& operation : program.kernel().blocks[id].operations) {
      if (!dead.contains(&operation)) {
        builder.add(operation);
      } else if (!operation.is_added) {
        for (const Value value : std::span(operation.inputs).subspan(2)) {
          const std::size_t size = size_of(program.values[value].type);
          if (program.is_temporary(value) && size >= 2)
            builder.move(builder.temporary(size), value).replaces_store = true;
        }
      }
    }
  }
  for (const BlockId id : program.kernel().layout)
    program.kernel().blocks[id].operations = std::move(kept[id]);
  expose(candidate);
  return "dropped stores that nothing reads";
}

}  // namespace

extern const Pass drop_stores_pass{.name = "drop-stores",
                                   .failure = "stores not dropped",
                                   .is_wanted = has_dead_stores,
                                   .check = check_dropping,
                                   .apply = drop_dead_stores};

}  // namespace ptxbind::ir
