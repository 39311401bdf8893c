// Makes one vector access of a thread's accesses to neighbouring elements.
//
// The thread finds out at its start whether it will make all of them, and whether the first is aligned. Only
// then does it make the vector access; otherwise it makes the original ones. So it touches no other byte, and
// the caller need promise nothing about its pointers.
#include <algorithm>
#include <map>
#include <tuple>

#include "ir/passes/edits.hpp"
#include "ir/passes/memory_order.hpp"
#include "ir/passes/opening.hpp"
#include "ir/ssa/promote.hpp"

namespace ptxbind::ir {
namespace {

constexpr std::int64_t widest_access = 16;
constexpr std::int64_t most_vector_lanes = 4;

/// The accesses to each of a vector's elements, in the kernel's order.
using Lanes = std::vector<std::vector<Position>>;

class Vectorizer {
 public:
  Vectorizer(Candidate& candidate, const Cluster& cluster)
      : program_(candidate.program), order_(candidate, cluster), opening_(program_, order_.paths()) {}

  std::size_t run() {
    std::size_t vectors = 0;
    const std::map<RowKey, Row> rows = find_rows();
    for (const auto& [key, row] : rows) {
      const auto size = static_cast<std::int64_t>(size_of(std::get<Type>(key)));
      for (auto element = row.begin(); element != row.end();) {
        std::int64_t count = std::min(widest_access / size, most_vector_lanes);
        while (count > 1 && !try_vector(row, element->first, size, count)) count /= 2;
        vectors += count > 1 ? 1 : 0;
        element = row.lower_bound(element->first + std::max<std::int64_t>(count, 1) * size);
      }
    }
    if (!single_loads_.empty()) issue_other_loads(rows);
    opening_.finish();
    if (!single_loads_.empty()) add_single_loads();
    promote(program_, program_.kernel());
    return vectors;
  }

 private:
  /// Like accesses whose addresses differ by constants, by those constants.
  using Row = std::map<std::int64_t, std::vector<Position>>;
  using RowKey = std::tuple<Opcode, Type, std::size_t, IndexExpression>;

  /// The size of the register that it loads or stores; 0 if no vector could hold that.
  std::size_t register_size(const Operation& access) const {
    const std::size_t size = size_of(access.form->type());
    const Value data = access.results.empty() ? access.input(2) : access.results[0];
    if (!program_.is_temporary(data)) return data != no_value && size >= 4 ? size : 0;
    const std::size_t given = size_of(program_.values[data].type);
    return given >= 2 && given <= std::max<std::size_t>(size, 4) ? given : 0;
  }

  bool is_eligible(const Position& position) {
    const Operation& access = *position.operation;
    const auto is_undefined = [&](Value value) { return program_.kind(value) == ValueInfo::Kind::undefined; };
    return is_plain_access(access) && access.form->space() == Space::global && access.form->lanes() == 1 &&
           register_size(access) > 0 && size_of(program_.values[access.base()].type) == 8 &&
           std::ranges::all_of(access.fallbacks, is_undefined) &&
           (access.opcode() == Opcode::st || order_.may_go_first(position)) && opening_.can_foresee(position);
  }

  std::map<RowKey, Row> find_rows() {
    constexpr std::int64_t farthest = std::int64_t{1} << 60;
    std::map<RowKey, Row> rows;
    for (const Position& position : order_.paths().positions()) {
      if (!is_eligible(position)) continue;
      const Operation& access = *position.operation;
      IndexExpression address = order_.address(access);
      const std::int64_t offset = std::exchange(address.constant, 0);
      if (offset < -farthest || offset > farthest) continue;
      rows[{access.opcode(), access.form->type(), register_size(access), address}][offset].push_back(
          position);
    }
    return rows;
  }

  bool try_vector(const Row& row, std::int64_t offset, std::int64_t size, std::int64_t count) {
    if (offset % (size * count) != 0) return false;  // profit: most pointers and rows are aligned
    Lanes lanes;
    for (std::int64_t i = 0; i < count; ++i) {
      const auto element = row.find(offset + i * size);
      if (element == row.end()) return false;
      lanes.push_back(element->second);
    }
    if (lanes[0][0].operation->opcode() == Opcode::st) return try_store(lanes);
    add_load(lanes);
    return true;
  }

  /// Whether the thread makes the first access of each lane, at an address that suits the vector.
  Value is_whole(const Lanes& lanes, Value address) {
    Builder& builder = opening_.builder();
    const Value mask = builder.integer(bytes_accessed(*lanes[0][0].operation) * std::ssize(lanes) - 1);
    const Value rest = builder.compute(Opcode::and_, {}, Type::b64, {address, mask});
    Value all = builder.compute(Opcode::setp, {Modifier::eq}, Type::b64, {rest, builder.integer(0)});
    for (const std::vector<Position>& lane : lanes) all = opening_.both(all, opening_.condition(lane[0]));
    return all;
  }

  Value address_of(const Lanes& lanes) {
    const Operation& first = *lanes[0][0].operation;
    return opening_.builder().compute(Opcode::add, {}, Type::s64,
                                      {opening_.value(first.base()), first.offset()});
  }

  /// Whether the thread makes an original access in place of the vector's.
  Value needs_single(const Position& position, Value whole) {
    const Value is_made = opening_.condition(position);
    return opening_.both(is_made, opening_.builder().compute(Opcode::not_, {}, Type::pred, {whole}));
  }

  void add_load(const Lanes& lanes) {
    const Operation& first = *lanes[0][0].operation;
    const Value address = address_of(lanes);
    const Value whole = is_whole(lanes, address);
    // What is known of an address holds only in the threads that compute it.
    const bool is_address_sure = lanes[0][0].block == program_.kernel().layout.front();
    all_loads_whole_ = opening_.both(all_loads_whole_, whole);
    std::vector<Value> elements;
    for (const std::vector<Position>& lane : lanes) {
      const std::int64_t offset = bytes_accessed(first) * std::ssize(elements);
      elements.push_back(opening_.builder().temporary(register_size(first)));
      for (const Position& position : lane) {
        Operation single = *position.operation;
        single.inputs = is_address_sure ? std::vector{address, opening_.builder().integer(offset)}
                                        : std::vector{opening_.value(single.base()), single.offset()};
        single.guard = {needs_single(position, whole)};
        single.fallbacks = {elements.back()};
        single_loads_.push_back(std::move(single));
        opening_.replacement(*position.operation).clear();
      }
    }
    set_guard(program_, opening_.builder().load(Space::global, first.form->type(), elements, address, 0),
              {whole});
  }

  /// Loads that were together at the start stay so.
  void issue_other_loads(const std::map<RowKey, Row>& rows) {
    for (const auto& [key, row] : rows) {
      for (const auto& [offset, positions] : row) {
        for (const Position& each : positions) {
          if (each.operation->opcode() == Opcode::ld && each.block == program_.kernel().layout.front() &&
              !opening_.is_replaced(*each.operation))
            opening_.move_load(each);
        }
      }
    }
  }

  /// They get a branch of their own.
  /// Even when its guard fails, a load waits for the one that set its register.
  void add_single_loads() {
    Procedure& kernel = program_.kernel();
    const BlockId first = kernel.layout.front();
    const BlockId join = split_edge(kernel, first, kernel.blocks[first].next);
    const BlockId singles = split_edge(kernel, first, join);
    kernel.blocks[first].exit = bare_operation(Opcode::bra, {}, {all_loads_whole_});
    kernel.blocks[first].targets = {join};
    for (Operation& load : single_loads_) {
      const Value result = load.results[0];
      load.results[0] = program_.add({ValueInfo::Kind::temporary, program_.values[result].type});
      kernel.blocks[join].phis.push_back({result, {{first, load.fallbacks[0]}, {singles, load.results[0]}}});
    }
    kernel.blocks[singles].operations = std::move(single_loads_);
  }

  /// The vector goes where the last of the stores was.
  bool try_store(const Lanes& lanes) {
    Position last = lanes[0][0];
    for (const std::vector<Position>& lane : lanes) {
      if (order_.paths().may_precede(last, lane[0])) last = lane[0];
    }
    const auto may_wait = [&](const std::vector<Position>& lane) {
      return lane[0].operation == last.operation ||
             (order_.paths().may_precede(lane[0], last) && order_.may_go_after(lane[0], last));
    };
    if (!std::ranges::all_of(lanes, may_wait)) return false;
    const Type type = last.operation->form->type();
    const Value address = address_of(lanes);
    const Value whole = is_whole(lanes, address);
    std::vector<Value> elements;
    for (const std::vector<Position>& lane : lanes) {
      const Operation& store = *lane[0].operation;
      Builder in_place(program_, opening_.replacement(store));
      in_place.add(store).guard = store.guard ? Guard{needs_single(lane[0], whole)} : Guard{whole, true};
      // A literal is converted as the store's type says.
      const Value data = program_.is_temporary(store.input(2))
                             ? store.input(2)
                             : in_place.compute(Opcode::mov, {}, type, {store.input(2)});
      in_place.move(elements.emplace_back(in_place.assignable(register_size(store))), data);
    }
    Builder(program_, opening_.replacement(*last.operation))
        .store(Space::global, type, elements, address, 0)
        .guard = {whole};
    return true;
  }

  Program& program_;
  MemoryOrder order_;
  Opening opening_;
  std::vector<Operation> single_loads_;
  Value all_loads_whole_ = no_value;
};

std::string vectorize_accesses(Candidate& candidate, const Cluster& cluster) {
  expose(candidate);
  make_loads_coherent(candidate.program);
  const std::size_t vectors = Vectorizer(candidate, cluster).run();
  return vectors > 0 ? fmt::format("vector accesses: {}", vectors) : std::string();
}

}  // namespace

extern const Pass vectorize_pass{.name = "vectorize",
                                 .failure = "no vector accesses",
                                 .check = require_movable_accesses,
                                 .apply = vectorize_accesses};

}  // namespace ptxbind::ir
