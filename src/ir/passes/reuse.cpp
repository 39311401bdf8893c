// Takes a value that a thread has just stored from its register, where the kernel loads it again. The
// source's compiler could not if a store through another pointer lay between, as with two sums in one loop.
#include <algorithm>
#include <utility>

#include "ir/passes/edits.hpp"
#include "ir/passes/memory_order.hpp"
#include "ir/ssa/builder.hpp"

namespace ptxbind::ir {
namespace {

constexpr std::size_t farthest_store = 200;

/// Whether it always moves one whole register.
bool moves_one_register(const Program& program, const Operation& access) {
  if (!is_plain_access(access) || access.guard || access.form->lanes() != 1) return false;
  const Value data = access.opcode() == Opcode::ld ? access.results[0] : access.input(2);
  const std::size_t size = size_of(access.form->type());
  return program.is_temporary(data) && size >= 2 && size_of(program.values[data].type) == size;
}

/// The store among those operations whose value the load is sure to get; null if there is none.
const Operation* find_last_store(const Program& program, MemoryOrder& order, const Operation& load,
                                 std::span<const Operation> earlier) {
  if (load.opcode() != Opcode::ld || !moves_one_register(program, load)) return nullptr;
  const auto last = std::find_if(earlier.rbegin(), earlier.rend(), [&](const Operation& each) {
    return !order.may_go_before(load, {&each, 1});
  });
  const bool is_same = last != earlier.rend() && last->opcode() == Opcode::st &&
                       moves_one_register(program, *last) && last->base() == load.base() &&
                       program.integer(last->offset()) == program.integer(load.offset()) &&
                       bytes_accessed(*last) == bytes_accessed(load);
  return is_same ? &*last : nullptr;
}

std::string reuse_stored_values(Candidate& candidate, const Cluster& cluster) {
  Program& program = candidate.program;
  expose(candidate);
  MemoryOrder order(candidate, cluster);
  std::vector<std::pair<Operation*, Value>> reloads;
  for (const BlockId id : program.kernel().layout) {
    const std::span operations(program.kernel().blocks[id].operations);
    for (std::size_t i = 0; i < operations.size(); ++i) {
      const auto earlier = operations.first(i).last(std::min(i, farthest_store));
      if (const Operation* store = find_last_store(program, order, operations[i], earlier))
        reloads.emplace_back(&operations[i], store->input(2));
    }
  }
  std::vector<Operation> moves;
  for (const auto& [load, value] : reloads) *load = Builder(program, moves).move(load->results[0], value);
  return reloads.empty() ? std::string() : fmt::format("stored values kept in registers: {}", reloads.size());
}

}  // namespace

extern const Pass reuse_pass{.name = "reuse",
                             .failure = "no stored values reused",
                             .check = require_movable_accesses,
                             .apply = reuse_stored_values};

}  // namespace ptxbind::ir
