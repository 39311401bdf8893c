#include "ir/rewrite/forward.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "ir/analysis/affine.hpp"
#include "ir/analysis/instructions.hpp"
#include "ir/analysis/symbols.hpp"
#include "ir/rewrite/edit.hpp"

namespace ptxbind::ir {
namespace {

// Bytes that a thread moves with one instruction, and the registers that stand in for them. As in a cache,
// two predicates say at run time whether the registers are valid and whether memory is behind.
struct Cell {
  std::string name{};
  std::size_t array = 0;
  Footprint bytes{};
  std::size_t lanes = 1;
  bool is_loaded_first = false;  // every thread reads it, so that load can go to the top
  bool is_surely_valid = false;  // at the statement being rewritten
  bool is_stored = false;
  bool is_surely_stored = false;

  std::size_t lane_bits() const { return 8 * (bytes.end - bytes.begin) / lanes; }
  std::size_t register_bits() const { return std::max<std::size_t>(lane_bits(), 16); }
  std::string lane(std::size_t index) const { return fmt::format("%{}_value{}", name, index); }

  std::string type() const {
    return lanes == 1 ? fmt::format("b{}", lane_bits()) : fmt::format("v{}.b{}", lanes, lane_bits());
  }

  std::string registers() const {
    std::string list = lane(0);
    for (std::size_t i = 1; i < lanes; ++i) list += ", " + lane(i);
    return lanes == 1 ? list : "{" + list + "}";
  }
};

std::span<const Operand> data_of(const Instruction& access) {
  return elements(access.operands[access.opcode == "st" ? 1 : 0]);
}

// An address is the pointer plus this many bytes times an index.
std::int64_t unit_of(const Strides& strides) {
  std::int64_t unit = 0;
  for (const std::int64_t stride : strides) unit = std::gcd(unit, stride);
  return std::max<std::int64_t>(unit, 1);
}

// With a 32-bit index, an address takes one instruction.
bool has_narrow_index(const Strides& strides, const Shape& shape) {
  const auto counts = index_counts(shape);
  const std::int64_t unit = unit_of(strides);
  std::int64_t reach = 0;
  for (std::size_t i = 0; i < strides.size(); ++i) reach += std::abs(strides[i]) / unit * (counts[i] - 1);
  return unit <= INT32_MAX && reach <= INT32_MAX;
}

// For each statement from `start` on: every thread gets there before it gets to any later one.
std::vector<bool> find_sure_statements(const Function& kernel, const Symbols& symbols, std::size_t start) {
  std::vector<bool> is_sure(kernel.body.size());
  std::size_t farthest_target = 0;
  for (std::size_t position = start; position < kernel.body.size(); ++position) {
    const auto* instruction = std::get_if<Instruction>(&kernel.body[position]);
    if (instruction == nullptr) continue;
    is_sure[position] = position >= farthest_target && !instruction->guard;
    if (category(*instruction) != Category::branch) continue;
    farthest_target =
        std::max(farthest_target, symbols.label(instruction->operands[0].name).value_or(SIZE_MAX));
  }
  return is_sure;
}

class Forwarder {
 public:
  Forwarder(const Function& kernel, std::size_t start, const std::vector<ArrayUse>& arrays,
            const Shape& shape)
      : kernel_(kernel),
        start_(start),
        arrays_(arrays),
        symbols_(kernel),
        is_sure_(find_sure_statements(kernel, symbols_, start)) {
    for (std::size_t array = 0; array < arrays.size(); ++array) make_cells(array, shape);
  }

  std::vector<Statement> run() && {
    for (const Cell& cell : cells_) declare(cell);
    body_.insert(body_.end(), kernel_.body.begin(),
                 kernel_.body.begin() + static_cast<std::ptrdiff_t>(start_));
    for (Cell& cell : cells_) {
      if (cell.is_loaded_first) fill(cell, true);
    }
    for (std::size_t position = start_; position < kernel_.body.size(); ++position) {
      const auto found = cell_at_.find(position);
      found == cell_at_.end() ? body_.push_back(kernel_.body[position])
                              : replace(position, cells_[found->second]);
    }
    for (const Cell& cell : cells_) write_back(cell);
    return std::move(body_);
  }

 private:
  const Instruction& access_at(std::size_t position) const {
    return std::get<Instruction>(kernel_.body[position]);
  }

  // Whether a `mov` or an integer `cvt` can do what the access does to each of its operands.
  bool is_movable(const ArrayUse::Site& site) const {
    const Instruction& access = access_at(site.position);
    const std::string_view type = source_type(access);
    const auto data = data_of(access);
    const auto is_plain = [&](const Operand& operand) {
      if (operand.kind != Operand::Kind::name) {
        return type_size(type) >= 4 || operand.kind == Operand::Kind::integer;
      }
      const std::size_t size = symbols_.register_size(operand.name);
      if (size == type_size(type)) return size >= 2;
      return size > type_size(type) && size <= 8 && !is_floating(type) &&
             !is_floating(symbols_.variable(operand.name)->type);
    };
    return type_size(type) <= 8 &&
           static_cast<std::int64_t>(data.size() * type_size(type)) == site.bytes.end - site.bytes.begin &&
           std::all_of(data.begin(), data.end(), is_plain);
  }

  // A written array stays in memory unless any two of its accesses are to the same cell or share no byte.
  void make_cells(std::size_t array, const Shape& shape) {
    using Key = std::tuple<Strides, std::int64_t, std::int64_t, std::size_t>;
    std::map<Key, std::vector<std::size_t>> positions;
    const ArrayUse& use = arrays_[array];
    for (const ArrayUse::Site& site : use.sites) {
      const Key key{site.bytes.strides, site.bytes.begin, site.bytes.end,
                    data_of(access_at(site.position)).size()};
      if (is_movable(site) && has_narrow_index(site.bytes.strides, shape)) {
        positions[key].push_back(site.position);
      } else if (use.is_written) {
        return;
      }
    }
    const auto overlap = [](const auto& first, const auto& next) {
      return std::get<2>(first.first) > std::get<1>(next.first);
    };
    if (use.is_written &&
        std::adjacent_find(positions.begin(), positions.end(), overlap) != positions.end()) {
      return;
    }
    for (const auto& [key, sites] : positions) {
      const auto& [strides, begin, end, lanes] = key;
      const auto first_sure =
          std::find_if(sites.begin(), sites.end(), [&](std::size_t site) { return is_sure_[site]; });
      for (const std::size_t site : sites) cell_at_[site] = cells_.size();
      cells_.push_back(
          {.name = fmt::format("cell{}", cells_.size()),
           .array = array,
           .bytes = {strides, begin, end},
           .lanes = lanes,
           .is_loaded_first = first_sure != sites.end() && access_at(*first_sure).opcode != "st"});
    }
  }

  // The assembler shares the arithmetic that cells have in common, and drops the stages' own.
  void declare(const Cell& cell) {
    emit(body_, ".reg .b{1} %{0}_value<{2}>;", cell.name, cell.register_bits(), cell.lanes);
    emit(body_, ".reg .pred %{0}_valid, %{0}_dirty; mov.pred %{0}_valid, 0; mov.pred %{0}_dirty, 0;",
         cell.name);
    emit(body_, ".reg .b64 %{0}_address; .reg .b32 %{0}_index, %{0}_special; mov.b32 %{0}_index, 0;",
         cell.name);
    const std::int64_t unit = unit_of(cell.bytes.strides);
    for (std::size_t i = 0; i < cell.bytes.strides.size(); ++i) {
      if (cell.bytes.strides[i] == 0) continue;
      emit(body_, "mov.u32 %{}_special, %{};", cell.name, index_register(i));
      emit(body_, "mad.lo.s32 %{0}_index, %{0}_special, {1}, %{0}_index;", cell.name,
           cell.bytes.strides[i] / unit);
    }
    emit(body_, "ld.param.u64 %{}_address, [{}];", cell.name, arrays_[cell.array].pointer);
    emit(body_, "cvta.to.global.u64 %{0}_address, %{0}_address;", cell.name);
    emit(body_, "mad.wide.s32 %{0}_address, %{0}_index, {1}, %{0}_address;", cell.name, unit);
    emit(body_, "add.s64 %{0}_address, %{0}_address, {1};", cell.name, cell.bytes.begin);
  }

  void fill(Cell& cell, bool is_sure) {
    if (cell.is_surely_valid) return;
    const std::string guard = cell.is_loaded_first ? "" : fmt::format("@!%{}_valid", cell.name);
    emit(body_, "{1} ld.global.{2} {3}, [%{0}_address]; mov.pred %{0}_valid, 1;", cell.name, guard,
         cell.type(), cell.registers());
    cell.is_surely_valid = is_sure;
  }

  void write_back(const Cell& cell) {
    if (!cell.is_stored) return;
    const std::string guard = cell.is_surely_stored ? "" : fmt::format("@%{}_dirty", cell.name);
    emit(body_, "{1} st.global.{2} [%{0}_address], {3};", cell.name, guard, cell.type(), cell.registers());
  }

  void replace(std::size_t position, Cell& cell) {
    const Instruction& access = access_at(position);
    const bool is_sure = is_sure_[position];
    if (access.guard) {
      emit(body_, "@{}{} bra skip{};", access.guard->negated ? "" : "!", access.guard->name, position);
    }
    if (access.opcode == "st") {
      store(access, cell, is_sure);
    } else {
      fill(cell, is_sure);
      load(access, cell);
    }
    if (access.guard) emit(body_, "skip{}:", position);
  }

  void load(const Instruction& access, const Cell& cell) {
    const char sign = source_type(access).starts_with('s') ? 's' : 'u';
    const auto data = data_of(access);
    for (std::size_t i = 0; i < cell.lanes; ++i) {
      const std::string& target = data[i].name;
      const std::size_t bits = 8 * symbols_.register_size(target);
      if (bits == cell.lane_bits()) {
        emit(body_, "mov.b{} {}, {};", bits, target, cell.lane(i));
      } else {
        emit(body_, "cvt.{0}{1}.{0}{2} {3}, {4};", sign, bits, cell.lane_bits(), target, cell.lane(i));
      }
    }
  }

  void store(const Instruction& access, Cell& cell, bool is_sure) {
    const auto data = data_of(access);
    for (std::size_t i = 0; i < cell.lanes; ++i) {
      const Operand& value = data[i];
      const std::size_t bits = 8 * symbols_.register_size(value.name);
      if (bits > cell.register_bits()) {
        emit(body_, "cvt.u{}.u{} {}, {};", cell.register_bits(), bits, cell.lane(i), value.name);
        continue;
      }
      // A literal is converted as the store's type says.
      const bool is_float_literal = value.name.empty() && is_floating(source_type(access));
      const std::string type = fmt::format("{}{}", is_float_literal ? 'f' : 'b', cell.register_bits());
      body_.emplace_back(
          Instruction{.opcode = "mov", .modifiers = {type}, .operands = {{.name = cell.lane(i)}, value}});
    }
    emit(body_, "mov.pred %{0}_valid, 1; mov.pred %{0}_dirty, 1;", cell.name);
    cell.is_stored = true;
    cell.is_surely_stored |= is_sure;
    cell.is_surely_valid |= is_sure;
  }

  const Function& kernel_;
  std::size_t start_;
  const std::vector<ArrayUse>& arrays_;
  Symbols symbols_;
  std::vector<bool> is_sure_;
  std::vector<Cell> cells_;
  std::map<std::size_t, std::size_t> cell_at_;  // by position
  std::vector<Statement> body_;
};

}  // namespace

void keep_in_registers(Function& kernel, std::size_t start, const std::vector<ArrayUse>& arrays,
                       const Shape& shape) {
  kernel.body = Forwarder(kernel, start, arrays, shape).run();
}

}  // namespace ptxbind::ir
