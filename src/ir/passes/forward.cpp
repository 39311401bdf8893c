#include "ir/passes/forward.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "ir/analysis/accesses.hpp"
#include "ir/passes/fusion.hpp"
#include "ir/ssa/builder.hpp"
#include "ir/ssa/control_flow.hpp"

namespace ptxbind::ir {
namespace {

constexpr std::size_t long_fused_kernel = 600;

// Bytes that a thread moves with one instruction, and the registers that stand in for them. As in a cache,
// two predicates say at run time whether the registers are valid and whether memory is behind.
struct ForwardedCell {
  const ArrayUse* array = nullptr;
  Footprint bytes{};
  std::vector<Value> lanes{};
  bool is_loaded_first = false;  // every thread reads it, so that load can go to the top
  Value address = no_value, is_valid = no_value, is_dirty = no_value;
  BlockId valid_from = no_block;  // the registers are valid in what this block dominates
  bool is_stored = false;
  bool is_surely_stored = false;

  std::size_t lane_size() const { return (bytes.end - bytes.begin) / lanes.size(); }
  std::size_t register_size() const { return std::max<std::size_t>(lane_size(), 2); }
};

bool is_store(const Operation& access) { return access.category() == Category::store; }

std::span<const Value> data_of(const Operation& access) {
  return is_store(access) ? std::span(access.inputs).subspan(2) : std::span(access.results);
}

// An address is the pointer plus this many bytes times an index.
std::int64_t unit_of(const Footprint& bytes) {
  std::int64_t unit = 0;
  for (const std::int64_t stride : bytes.strides) unit = std::gcd(unit, stride);
  return std::max<std::int64_t>(unit, 1);
}

// With a 32-bit index, an address takes one instruction.
bool has_narrow_index(const Footprint& bytes) {
  const auto [low, high] = bytes.span();
  return unit_of(bytes) <= INT32_MAX &&
         (high - low - (bytes.end - bytes.begin)) / unit_of(bytes) <= INT32_MAX;
}

class Forwarder {
 public:
  Forwarder(Program& program, BlockId start, BlockId end)
      : program_(program), kernel_(program.kernel()), flow_(kernel_), start_(start), end_(end) {
    find_aborts();
  }

  // A written array stays in memory unless any two of its accesses are to the same cell or share no byte.
  void make_cells(const ArrayUse& array) {
    using Key = std::tuple<AxisNumbers, std::int64_t, std::int64_t, std::size_t>;
    std::map<Key, std::vector<const ArrayUse::Site*>> groups;
    bool is_irregular = array.has_other_accesses;
    for (const ArrayUse::Site& site : array.sites) {
      if (!flow_.dominators.is_reachable(site.block)) continue;
      if (is_movable(access_at(site)) && has_narrow_index(site.bytes)) {
        groups[{site.bytes.strides, site.bytes.begin, site.bytes.end, access_at(site).form->lanes()}]
            .push_back(&site);
      } else {
        is_irregular = true;
      }
    }
    const auto overlap = [](const auto& first, const auto& next) {
      return std::get<0>(first.first) != std::get<0>(next.first) ||
             std::get<2>(first.first) > std::get<1>(next.first);
    };
    if (array.is_written && (is_irregular || std::ranges::adjacent_find(groups, overlap) != groups.end()))
      return;
    for (const auto& [key, sites] : groups) {
      if (!array.is_written && !is_worth_registers(sites)) continue;
      for (const ArrayUse::Site* site : sites) cell_at_[{site->block, site->position}] = cells_.size();
      cells_.push_back(
          {&array, sites[0]->bytes, std::vector<Value>(std::get<3>(key)), is_loaded_first(sites)});
    }
  }

  void run() {
    Builder opening(program_, kernel_.blocks[start_].operations);
    for (ForwardedCell& cell : cells_) declare(opening, cell);
    for (ForwardedCell& cell : cells_) {
      if (cell.is_loaded_first) fill(opening, cell, start_, {});
    }
    for (const BlockId id : flow_.dominators.order()) {
      std::vector<Operation>& operations = kernel_.blocks[id].operations;
      Builder builder(program_, operations);
      std::size_t position = 0;
      for (Operation& operation : std::exchange(operations, {})) {
        const auto found = cell_at_.find({id, position++});
        if (found == cell_at_.end()) {
          builder.add(std::move(operation));
        } else if (is_store(operation)) {
          store(builder, cells_[found->second], operation, id);
        } else {
          load(builder, cells_[found->second], operation, id);
        }
      }
    }
    Builder closing(program_, kernel_.blocks[end_].operations);
    for (const ForwardedCell& cell : cells_) {
      if (!cell.is_stored) continue;
      closing.store(Space::global, bits_type(cell.lane_size()), cell.lanes, cell.address, 0).guard = {
          cell.is_surely_stored ? no_value : cell.is_dirty};
    }
  }

 private:
  void find_aborts() {
    bool may_callee_abort = false;
    for (const Procedure& callee : program_.procedures) {
      if (&callee == &kernel_) continue;
      for_each_in_procedure(callee,
                            [&](const Operation& each) { may_callee_abort |= aborts(program_, each); });
    }
    for (const BlockId id : flow_.dominators.order()) {
      for_each_in_block(kernel_.blocks[id], [&](const Operation& each) {
        if (!aborts(program_, each) && !(may_callee_abort && each.category() == Category::call)) return;
        if (before_aborts_ == no_block) before_aborts_ = id;
        while (before_aborts_ == id || !flow_.dominators.dominates(before_aborts_, id))
          before_aborts_ = flow_.dominators.parent(before_aborts_);
      });
    }
  }

  const Operation& access_at(const ArrayUse::Site& site) const {
    return kernel_.blocks[site.block].operations[site.position];
  }

  std::size_t size_of_register(Value value) const { return size_of(program_.values[value].type); }

  // Whether a `mov` or an integer `cvt` can do what the access does to each of its operands.
  bool is_movable(const Operation& access) const {
    using Kind = ValueInfo::Kind;
    const Type type = access.form->type();
    const auto is_plain = [&](Value value) {
      const Kind kind = program_.kind(value);
      if (kind == Kind::integer || kind == Kind::float32 || kind == Kind::float64) {
        return size_of(type) >= 4 || kind == Kind::integer;
      }
      const std::size_t size = size_of_register(value);
      if (kind != Kind::temporary && kind != Kind::undefined) return false;
      if (size == size_of(type)) return size >= 2;
      return size > size_of(type) && is_integer(type) && is_integer(program_.values[value].type);
    };
    return size_of(type) <= 8 && data_of(access).size() == access.form->lanes() &&
           std::ranges::all_of(data_of(access), is_plain);
  }

  // Every thread that passes the start makes this access.
  bool is_sure(const Operation& access, BlockId block) const {
    return !access.guard && flow_.dominators.dominates(block, end_);
  }

  bool is_loaded_first(const std::vector<const ArrayUse::Site*>& sites) const {
    const ArrayUse::Site* first = nullptr;
    for (const ArrayUse::Site* site : sites) {
      const bool is_earlier = first == nullptr || !flow_.dominators.dominates(first->block, site->block);
      if (is_earlier && is_sure(access_at(*site), site->block)) first = site;
    }
    return first != nullptr && !is_store(access_at(*first)) &&
           (before_aborts_ == no_block || flow_.dominators.dominates(first->block, before_aborts_));
  }

  // For what is only read. A long kernel has no registers to spare for a load that would only come earlier,
  // or for a number that all threads share, which is in the cache.
  bool is_worth_registers(const std::vector<const ArrayUse::Site*>& sites) const {
    return !is_long_ || (sites.size() > 1 && sites[0]->bytes.strides != AxisNumbers{});
  }

  // The assembler shares the arithmetic that cells have in common.
  void declare(Builder& builder, ForwardedCell& cell) {
    for (Value& lane : cell.lanes) lane = builder.assignable(cell.register_size());
    cell.is_valid = builder.move(builder.assignable(0), builder.integer(0)).results[0];
    cell.is_dirty = builder.move(builder.assignable(0), builder.integer(0)).results[0];
    const std::int64_t unit = unit_of(cell.bytes);
    Value& index = indices_[cell.bytes.strides];
    if (index == no_value) {
      index = builder.integer(0);
      for (std::size_t axis = 0; axis < axis_count; ++axis) {
        if (cell.bytes.strides[axis] == 0) continue;
        index =
            builder.compute(Opcode::mad, {Modifier::lo}, Type::s32,
                            {builder.index(axis), builder.integer(cell.bytes.strides[axis] / unit), index});
      }
    }
    const Value pointer =
        builder.to_global(builder.load(Space::param, Type::u64, cell.array->parameter, cell.array->offset));
    const Value element =
        builder.compute(Opcode::mad, {Modifier::wide}, Type::s32, {index, builder.integer(unit), pointer});
    cell.address = builder.compute(Opcode::add, {}, Type::s64, {element, builder.integer(cell.bytes.begin)});
  }

  bool is_surely_valid(const ForwardedCell& cell, BlockId block) const {
    return cell.valid_from != no_block && flow_.dominators.dominates(cell.valid_from, block);
  }

  void mark_valid(Builder& builder, ForwardedCell& cell, BlockId block, Guard guard) {
    if (is_surely_valid(cell, block)) return;
    builder.move(cell.is_valid, builder.integer(1)).guard = guard;
    if (!guard) cell.valid_from = block;
  }

  void fill(Builder& builder, ForwardedCell& cell, BlockId block, Guard guard) {
    if (is_surely_valid(cell, block)) return;
    Value is_needless = block == start_ ? no_value : cell.is_valid;
    if (guard) {
      const Value fails =
          guard.negated ? guard.predicate : builder.compute(Opcode::not_, {}, Type::pred, {guard.predicate});
      is_needless = builder.compute(Opcode::or_, {}, Type::pred, {cell.is_valid, fails});
    }
    builder.load(Space::global, bits_type(cell.lane_size()), cell.lanes, cell.address, 0).guard = {
        is_needless, true};
    mark_valid(builder, cell, block, guard);
  }

  void load(Builder& builder, ForwardedCell& cell, const Operation& access, BlockId block) {
    fill(builder, cell, block, access.guard);
    const bool has_sign = is_signed(access.form->type());
    for (std::size_t i = 0; i < cell.lanes.size(); ++i) {
      const Value result = access.results[i];
      const std::size_t size = size_of_register(result);
      Operation& move = size == cell.lane_size()
                            ? builder.move(result, cell.lanes[i])
                            : builder.convert(result, integer_type(size, has_sign), cell.lanes[i],
                                              integer_type(cell.lane_size(), has_sign));
      move.guard = access.guard;
      if (access.guard) move.fallbacks = {access.fallbacks[i]};
    }
  }

  void store(Builder& builder, ForwardedCell& cell, const Operation& access, BlockId block) {
    const std::size_t size = cell.register_size();
    for (std::size_t i = 0; i < cell.lanes.size(); ++i) {
      Value value = data_of(access)[i];
      // A literal is converted as the store's type says.
      if (size_of_register(value) == 0 && access.form->has_floats()) {
        value = builder.compute(Opcode::mov, {}, access.form->type(), {value});
      }
      const std::size_t given = size_of_register(value);
      Operation& move = given > size ? builder.convert(cell.lanes[i], integer_type(size, false), value,
                                                       integer_type(given, false))
                                     : builder.move(cell.lanes[i], value);
      move.guard = access.guard;
      move.replaces_store = true;
    }
    mark_valid(builder, cell, block, access.guard);
    builder.move(cell.is_dirty, builder.integer(1)).guard = access.guard;
    cell.is_stored = true;
    cell.is_surely_stored |= is_sure(access, block);
  }

  Program& program_;
  Procedure& kernel_;
  ControlFlow flow_;
  BlockId start_, end_;
  bool is_long_ = length_of(program_) > long_fused_kernel;
  BlockId before_aborts_ = no_block;  // a thread has left this block before an assertion can stop it
  std::vector<ForwardedCell> cells_;
  std::map<std::pair<BlockId, std::size_t>, std::size_t> cell_at_;  // by block and position
  std::map<AxisNumbers, Value> indices_;                            // by strides
};

}  // namespace

void keep_in_registers(Program& program, BlockId start, BlockId end, std::span<const ArrayUse> arrays) {
  Forwarder forwarder(program, start, end);
  for (const ArrayUse& array : arrays) forwarder.make_cells(array);
  forwarder.run();
}

}  // namespace ptxbind::ir
