#include "ir/analysis/accesses.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "ir/analysis/origins.hpp"
#include "ir/analysis/preconditions.hpp"

namespace ptxbind::ir {
namespace {

bool calls(const Program& program, const Operation& operation, std::string_view name) {
  const Procedure* callee =
      operation.category() == Category::call ? program.procedure(operation.input(0)) : nullptr;
  return callee != nullptr && !callee->declaration.is_defined && callee->declaration.name == name;
}

bool is_output(const Program& program, const Operation& operation) {
  return calls(program, operation, "vprintf") || calls(program, operation, "__assertfail");
}

// With `%s`, printf reads through an address that it is given in memory.
bool may_print_strings(const Program& program) {
  return std::ranges::any_of(program.variables, [](const Variable& variable) {
    bool is_in_conversion = false;
    for (const Operand& byte : variable.initializer) {
      if (is_in_conversion && byte.value == 's') return true;
      const bool is_flag =
          std::string_view("0123456789.*+- #hl").find(static_cast<char>(byte.value)) != std::string::npos;
      is_in_conversion = byte.value == '%' ? !is_in_conversion : is_in_conversion && is_flag;
    }
    return false;
  });
}

void require_known_callee(const Program& program, const Operation& call, const std::vector<Origin>& origins) {
  const Procedure* callee = program.procedure(call.input(0));
  if (callee == nullptr) refuse(Obstacle::call, program.place(call), "it calls through a pointer");
  if (callee->declaration.is_defined || calls(program, call, "__assertfail")) return;
  if (!calls(program, call, "vprintf"))
    refuse(Obstacle::call, program.place(call), "it calls {}", callee->declaration.name);
  const Origin& format = origins[call.input(1)];
  if (format != Origin{.may_be_table = true} || !origins[call.input(2)].buffers.empty() ||
      may_print_strings(program)) {
    refuse(Obstacle::output, program.place(call), "its printf may read a string from anywhere");
  }
}

// Work before and after such a kernel may be what the other side waits for, or protects.
void require_no_signal(const Program& program, const Operation& operation) {
  using M = Modifier;
  const Form& form = *operation.form;
  const bool may_signal =
      form.has_any({M::volatile_, M::cv, M::mmio, M::acquire, M::release, M::acq_rel, M::sys}) ||
      (form.category() != Category::atomic && form.has(M::relaxed)) || form.category() == Category::fence;
  if (may_signal && !form.has(M::cta)) {
    refuse_at(program, operation, Obstacle::synchronization,
              "it may synchronise with other kernels or the host through {}");
  }
}

void add_accesses(const Program& program, const Operation& operation, BlockId block,
                  const std::vector<Origin>& origins, std::vector<Access>& accesses) {
  const Category category = operation.category();
  if (category == Category::call) require_known_callee(program, operation, origins);
  if (category == Category::fence) require_no_signal(program, operation);
  const AccessSet set{.reads = category == Category::load || category == Category::atomic,
                      .writes = category == Category::store || category == Category::atomic};
  const auto space = operation.form->space();
  if (set.is_empty() || space == Space::shared || space == Space::local || space == Space::param) return;
  const Origin& origin = origins[operation.base()];
  if (!origin.is_traced()) {
    refuse_at(program, operation, Obstacle::untraced_address,
              "the address of {} may not come from a pointer argument");
  }
  if (origin.may_be_table && set.writes) {
    refuse_at(program, operation, Obstacle::untraced_address,
              "{} may write to one of the compiler's constants");
  }
  if (!origin.buffers.empty()) require_no_signal(program, operation);
  for (const std::uint32_t buffer : origin.buffers)
    accesses.push_back({&operation, block, buffer, set, origin.may_be_private});
}

// The accesses of each block are in order.
void mark_stale_reads(const Program& program, std::vector<Access>& accesses) {
  const ControlFlow flow(program.kernel());
  std::vector<bool> follows_store(flow.successors.size());
  std::vector<BlockId> work;
  bool has_store = false;
  for (const Access& access : accesses) {
    if (!access.set.writes) continue;
    has_store = true;
    const auto& after = access.block == no_block ? program.kernel().layout : flow.successors[access.block];
    if (access.block != no_block || !follows_store[after[0]])
      work.insert(work.end(), after.begin(), after.end());
    while (!work.empty()) {
      const BlockId block = work.back();
      work.pop_back();
      if (follows_store[block]) continue;
      follows_store[block] = true;
      work.insert(work.end(), flow.successors[block].begin(), flow.successors[block].end());
    }
  }
  for (Access& access : accesses) {
    const bool is_late = access.block == no_block ? has_store : follows_store[access.block];
    access.set.may_read_stale = is_late && is_incoherent(*access.operation);
    if (access.set.writes && access.block != no_block) follows_store[access.block] = true;
  }
}

bool is_linear(const IndexExpression& offset) {
  return offset.is_constant() || offset.terms.back().first < axis_count;
}

std::optional<IndexExpression> bounded_offset(Slot pointer, const Operation& access, Indices& indices) {
  const std::optional<IndexExpression> offset = offset_from(pointer, access, indices);
  if (!offset || !indices.range(*offset).is_bounded()) return std::nullopt;
  // An index that was split into a row and a column may have been joined again.
  IndexExpression joined = indices.terms().without_remainders(*offset);
  return is_linear(joined) && indices.range(joined).is_bounded() ? joined : offset;
}

std::optional<Footprint> footprint_of(IndexExpression offset, std::int64_t size, const AxisNumbers& lengths,
                                      const Indices& indices) {
  Footprint footprint{.lengths = lengths};
  for (; !offset.terms.empty() && offset.terms[0].first < axis_count;
       offset.terms.erase(offset.terms.begin()))
    footprint.strides[offset.terms[0].first] = offset.terms[0].second;
  const Range rest = indices.range(offset);
  footprint.begin = rest.low;
  footprint.end = rest.high + size;
  return rest.is_bounded() ? std::optional(footprint) : std::nullopt;
}

}  // namespace

bool is_incoherent(const Operation& operation) {
  return operation.opcode() == Opcode::ldu || operation.form->has(Modifier::nc);
}

bool prints(const Program& program, const Operation& operation) {
  return calls(program, operation, "vprintf");
}

bool aborts(const Program& program, const Operation& operation) {
  return operation.opcode() == Opcode::trap || calls(program, operation, "__assertfail");
}

const Operation* find_output(const Program& program) {
  const Operation* first = nullptr;
  for_each_operation(program, [&](const Operation& operation) {
    if (first == nullptr && is_output(program, operation)) first = &operation;
  });
  return first;
}

std::vector<Access> trace_accesses(const Program& program, std::span<const Slot> pointers,
                                   bool has_baked_nulls) {
  require_known_instructions(program);
  std::vector<Origin> origins = trace_origins(program, pointers);
  for (Origin& origin : origins) {
    if (has_baked_nulls && std::exchange(origin.may_be_number, false)) origin.may_be_private = true;
  }
  std::vector<Access> accesses;
  for (const Procedure& procedure : program.procedures) {
    for (const BlockId block : procedure.layout) {
      for (const Operation& operation : procedure.blocks[block].operations) {
        add_accesses(program, operation, &procedure == &program.kernel() ? block : no_block, origins,
                     accesses);
      }
    }
  }
  mark_stale_reads(program, accesses);
  return accesses;
}

std::optional<IndexExpression> offset_from(Slot pointer, const Operation& access, Indices& indices) {
  IndexExpression offset = add(indices.bits(access.base()), indices.bits(access.offset()));
  const auto is_pointer = [&](const auto& each) {
    const Term& term = indices.term(each.first);
    return term.kind == Term::Kind::argument && term.slot == pointer && !term.range.is_bounded() &&
           each.second == 1;
  };
  return std::erase_if(offset.terms, is_pointer) == 1 ? std::optional(offset) : std::nullopt;
}

void find_footprints(std::span<Access> accesses, std::span<const Slot> pointers, Indices& indices,
                     const Shape& shape) {
  const AxisNumbers lengths = axis_lengths(shape);
  std::map<std::tuple<IndexExpression, std::int64_t, Conditions>, std::optional<AccessPattern>> patterns;
  for (Access& access : accesses) {
    if (access.block == no_block) continue;
    const Operation& operation = *access.operation;
    const std::optional<Conditions> given = indices.conditions(access.block, operation.guard);
    if (!given) access.set = {};
    const Form& form = *operation.form;
    const auto size = static_cast<std::int64_t>(form.lanes() * size_of(form.type()));
    const bool is_plain = form.opcode() != Opcode::cp && form.opcode() != Opcode::wmma && size > 0;
    if (!given || !is_plain || access.buffer >= pointers.size()) continue;
    const std::optional<IndexExpression> offset = bounded_offset(pointers[access.buffer], operation, indices);
    if (!offset) continue;
    access.set.footprint = footprint_of(*offset, size, lengths, indices);
    access.is_fixed = access.set.footprint && is_linear(*offset);
    const auto [known, is_new] = patterns.try_emplace({*offset, size, *given});
    if (is_new)
      known->second = make_pattern(lengths, *offset, size, indices.terms().facts_about(*offset, *given));
    if (!known->second) continue;
    access.set.patterns = {*known->second};
    access.set.patterns->front().writes = access.set.writes;
  }
}

}  // namespace ptxbind::ir
