#include "ir/passes/memory_order.hpp"

#include <algorithm>

#include "ir/analysis/preconditions.hpp"
#include "ir/passes/edits.hpp"

namespace ptxbind::ir {
namespace {

constexpr std::size_t most_blocks_to_order = 2000;

/// One of the candidate's pointers, and what each chain gives it. That is null where it is never followed.
struct CandidatePointer {
  Slot slot;
  std::vector<const Binding*> bindings{};
};

std::vector<CandidatePointer> pointers_of(const Candidate& candidate, const Cluster& cluster) {
  std::vector<CandidatePointer> pointers;
  for (std::uint32_t parameter = 0; parameter < candidate.arguments.size(); ++parameter) {
    for (const ArgumentSource& source : candidate.arguments[parameter].sources) {
      for (std::size_t chain = 0; chain < cluster.chains.size(); ++chain) {
        for (const Binding& binding : cluster.chains[chain][source.stage].pointers) {
          if (binding.slot.parameter != source.parameter) continue;
          const Slot slot{parameter, binding.slot.offset};
          auto pointer = std::ranges::find(pointers, slot, &CandidatePointer::slot);
          if (pointer == pointers.end())
            pointer = pointers.insert(pointer, {slot, std::vector<const Binding*>(cluster.chains.size())});
          if (!binding.is_null) pointer->bindings[chain] = &binding;
        }
      }
    }
  }
  return pointers;
}

std::vector<Access> accesses_through(const Program& program, const std::vector<CandidatePointer>& pointers) {
  std::vector<Slot> slots(pointers.size());
  std::ranges::transform(pointers, slots.begin(), &CandidatePointer::slot);
  return trace_accesses(program, slots, true);
}

std::vector<std::vector<bool>> aliases_among(const std::vector<CandidatePointer>& pointers) {
  const auto differ = [](const Binding* one, const Binding* other) {
    return one == nullptr || other == nullptr || one->buffer != other->buffer;
  };
  std::vector<std::vector<bool>> aliases;
  for (const CandidatePointer& first : pointers) {
    aliases.emplace_back();
    for (const CandidatePointer& second : pointers)
      aliases.back().push_back(!std::ranges::equal(first.bindings, second.bindings, differ));
  }
  return aliases;
}

/// A module's variable is a buffer of its own.
bool are_aliases(const std::vector<std::vector<bool>>& aliases, std::uint32_t first, std::uint32_t second) {
  return std::max(first, second) < aliases.size() ? aliases[first][second] : first == second;
}

bool only_computes_and_returns(const Procedure& callee) {
  bool is_quiet = callee.declaration.is_defined;
  for_each_in_procedure(callee, [&](const Operation& operation) {
    is_quiet &= !orders_threads(operation) && operation.opcode() != Opcode::exit &&
                operation.opcode() != Opcode::trap;
  });
  return is_quiet;
}

}  // namespace

void require_movable_accesses(const Candidate& candidate, const Cluster& cluster) {
  const Program& program = candidate.program;
  if (!candidate.is_exposed) require_exposable(program);
  if (program.kernel().blocks.size() > most_blocks_to_order)
    refuse(Obstacle::size, {}, "it has too many branches");
  // Fusion and the passes over launches have traced theirs.
  if (const Chain& chain = cluster.chains[0]; chain.size() == 1 && !chain[0].is_rewritten)
    trace_accesses(*chain[0].kernel, chain[0].pointer_slots());
  const std::vector<CandidatePointer> pointers = pointers_of(candidate, cluster);
  const std::vector<Access> accesses = accesses_through(program, pointers);
  const auto aliases = aliases_among(pointers);
  for (const Access& read : accesses) {
    const auto overwrites = [&](const Access& other) {
      return other.set.writes && are_aliases(aliases, read.buffer, other.buffer);
    };
    if (read.set.may_read_stale && std::ranges::any_of(accesses, overwrites)) throw stale_read_refusal();
  }
}

bool orders_threads(const Operation& operation) {
  using M = Modifier;
  const Category category = operation.category();
  return category == Category::cooperative || category == Category::fence || category == Category::atomic ||
         operation.form->has_any({M::volatile_, M::relaxed, M::acquire, M::release});
}

bool holds_up_loads(const Operation& operation) {
  const Opcode opcode = operation.opcode();
  if (opcode == Opcode::st) return operation.form->space().value_or(Space::global) == Space::global;
  return (opcode == Opcode::div || opcode == Opcode::rcp || opcode == Opcode::sqrt) &&
         operation.form->has_floats() && !operation.form->has_any({Modifier::approx, Modifier::full});
}

bool is_plain_access(const Operation& operation) {
  const Form& form = *operation.form;
  const std::size_t words = 2 + (form.lanes() > 1 ? 1 : 0) + (form.has(Modifier::nc) ? 1 : 0);
  return (form.opcode() == Opcode::ld || form.opcode() == Opcode::st) && form.words().size() == words &&
         (form.space() == Space::global || form.space() == Space::constant) && size_of(form.type()) > 0 &&
         operation.results.size() + operation.inputs.size() == 2 + form.lanes();
}

std::int64_t bytes_accessed(const Operation& access) {
  return static_cast<std::int64_t>(access.form->lanes() * size_of(access.form->type()));
}

std::size_t registers_filled(const Operation& load) {
  return load.form->lanes() * std::max<std::size_t>(size_of(load.form->type()) / 4, 1);
}

MemoryOrder::MemoryOrder(const Candidate& candidate, const Cluster& cluster)
    : paths_(candidate.program.kernel()),
      indices_(candidate.program, known_shape(candidate, cluster)),
      distances_(candidate.program) {
  const Program& program = candidate.program;
  const std::vector<CandidatePointer> pointers = pointers_of(candidate, cluster);
  aliases_ = aliases_among(pointers);
  for (const Chain& chain : cluster.chains)
    is_aliasing_known_ &= std::ranges::all_of(chain, &Stage::is_aliasing_known);
  for (const Procedure& callee : program.procedures)
    callees_only_compute_ &= &callee == &program.kernel() || only_computes_and_returns(callee);
  for (const Access& access : accesses_through(program, pointers)) {
    buffers_[access.operation].push_back(access.buffer);
    if (access.set.writes) writers_.push_back(access.operation);
    callees_only_compute_ &= access.block != no_block;
  }
  std::ranges::copy_if(paths_.positions(), std::back_inserter(obstacles_), [&](const Position& each) {
    return buffers_.contains(each.operation) || orders_threads(*each.operation) ||
           may_stop_thread(*each.operation);
  });
}

bool MemoryOrder::may_stop_thread(const Operation& operation) const {
  return operation.category() == Category::call && !callees_only_compute_;
}

bool MemoryOrder::may_share_buffer(const Operation& first, const Operation& second) const {
  const auto own = buffers_.find(&first);
  const auto others = buffers_.find(&second);
  if (own == buffers_.end() || others == buffers_.end()) return false;
  const auto alias = [&](std::uint32_t one, std::uint32_t other) {
    return are_aliases(aliases_, one, other);
  };
  return !is_aliasing_known_ ||
         std::ranges::find_first_of(own->second, others->second, alias) != own->second.end();
}

IndexExpression MemoryOrder::address(const Operation& access) {
  return add(indices_.bits(access.base()), indices_.bits(access.offset()));
}

bool MemoryOrder::may_overlap(const Position& first, const Position& second) {
  if (!may_share_buffer(*first.operation, *second.operation)) return false;
  // In a loop, one term stands for many numbers.
  const auto has_one_address = [&](const Position& each) {
    return is_plain_access(*each.operation) && !paths_.is_in_cycle(each.block);
  };
  if (!has_one_address(first) || !has_one_address(second)) return true;
  const Range lead = indices_.range(add(address(*second.operation), address(*first.operation), -1));
  return lead.low < bytes_accessed(*first.operation) && lead.high > -bytes_accessed(*second.operation);
}

bool MemoryOrder::is_read_only(const Operation& load) const {
  return std::ranges::none_of(writers_,
                              [&](const Operation* writer) { return may_share_buffer(load, *writer); });
}

bool MemoryOrder::may_go_first(const Position& load) {
  if (!is_plain_access(*load.operation) || paths_.is_in_cycle(load.block)) return false;
  // Null.
  if (load.operation->form->space() == Space::global && !buffers_.contains(load.operation)) return false;
  const bool may_change = !is_read_only(*load.operation);
  return std::ranges::none_of(obstacles_, [&](const Position& earlier) {
    const Operation& operation = *earlier.operation;
    if (!paths_.may_precede(earlier, load)) return false;
    return may_stop_thread(operation) || (may_change && orders_threads(operation)) ||
           (may_change && operation.category() == Category::store && may_overlap(earlier, load));
  });
}

bool MemoryOrder::may_go_before(const Operation& load, std::span<const Operation> earlier) {
  if (load.opcode() != Opcode::ld || !is_plain_access(load)) return false;
  return std::ranges::none_of(earlier, [&](const Operation& passed) {
    if (passed.category() == Category::call || orders_threads(passed)) return true;
    if (passed.category() != Category::store || !may_share_buffer(passed, load)) return false;
    const auto lead = is_plain_access(passed) ? distances_.between(passed, load) : std::nullopt;
    return !lead || (*lead < bytes_accessed(passed) && *lead > -bytes_accessed(load));
  });
}

bool MemoryOrder::may_go_after(const Position& store, const Position& later) {
  if (!is_plain_access(*store.operation) || paths_.is_in_cycle(store.block) ||
      paths_.is_in_cycle(later.block))
    return false;
  return std::ranges::none_of(obstacles_, [&](const Position& passed) {
    return paths_.may_precede(store, passed) &&
           (passed.operation == later.operation || paths_.may_precede(passed, later)) &&
           (may_stop_thread(*passed.operation) || orders_threads(*passed.operation) ||
            may_overlap(store, passed));
  });
}

}  // namespace ptxbind::ir
