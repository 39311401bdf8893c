#include "ir/passes/producer.hpp"

#include <algorithm>

namespace ptxbind::ir {
namespace {

// Registers have at least 2 bytes, so a smaller element would need converting.
bool fits_registers(const Element& element) {
  const std::int64_t lane = element.size / static_cast<std::int64_t>(element.lanes);
  return lane >= 2 && lane <= 8;
}

bool has_pointer(const IndexExpression& expression, const Indices& indices) {
  return std::ranges::any_of(expression.terms, [&](const auto& each) {
    const Term& term = indices.term(each.first);
    return term.kind == Term::Kind::argument && !term.range.is_bounded();
  });
}

}  // namespace

void invalidate(StageEditor& editor, const StoredValues& values) {
  for (const auto& [cell, stored] : values) {
    editor.code().move(stored.is_valid, editor.integer(0));
    for (const Value lane : stored.lanes) editor.code().move(lane, editor.integer(0));
  }
}

Producer::Producer(const Chain& chain) : stage_(fused_stage(chain)), sites_(sites_of(stage_)) {
  // Fusion adds an array's last stores, unless it leaves the array in memory altogether.
  for (const Site& site : sites()) {
    if (site.writes && site.operation->is_added && site.element && fits_registers(*site.element))
      results_.emplace_back(identity(site), *site.element);
  }
}

bool Producer::stores_only_results() const {
  return std::ranges::count(sites(), true, &Site::writes) == std::ssize(results_);
}

StoredValues Producer::registers(Program& program) const {
  std::vector<Operation> none;
  Builder builder(program, none);
  StoredValues values;
  for (const Cell& cell : results_) {
    Stored& stored = values[cell];
    stored.is_valid = builder.assignable(0);
    while (stored.lanes.size() < cell.second.lanes)
      stored.lanes.push_back(builder.assignable(cell.second.size / cell.second.lanes));
  }
  return values;
}

void Producer::run(StageEditor& editor, Value number, const StoredValues& values, Stores stores) const {
  const Shape& row = stage_.shape;
  invalidate(editor, values);
  const BlockId end = editor.new_block();
  editor.branch(end, {editor.compare(Modifier::ge, number, std::int64_t{row.grid[0]} * row.block[0])});
  AxisValues indices;
  indices.fill(editor.code().compute(Opcode::mov, {}, Type::u32, {editor.integer(0)}));
  indices[0] = editor.code().compute(Opcode::rem, {}, Type::u32, {number, editor.integer(row.block[0])});
  indices[3] = editor.code().compute(Opcode::div, {}, Type::u32, {number, editor.integer(row.block[0])});
  const Imported place = editor.import(stage_);
  // From the last to the first, so that the positions of the others stay true.
  std::for_each(sites().rbegin(), sites().rend(), [&](const Site& site) {
    const auto found =
        site.writes && site.element ? values.find({identity(site), *site.element}) : values.end();
    if (found == values.end()) return;
    std::vector<Operation>& operations =
        editor.program().kernel().blocks[place.first_block + site.position.first].operations;
    const auto store = operations.begin() + static_cast<std::ptrdiff_t>(site.position.second);
    std::vector<Operation> replacement;
    Builder builder(editor.program(), replacement);
    if (stores == Stores::kept) builder.add(*store);
    for (std::size_t lane = 0; lane < found->second.lanes.size(); ++lane)
      builder.move(found->second.lanes[lane], store->inputs[2 + lane]).guard = store->guard;
    builder.move(found->second.is_valid, builder.integer(1)).guard = store->guard;
    operations.insert(operations.erase(store), replacement.begin(), replacement.end());
  });
  editor.call(stage_, place, indices, end);
  editor.enter(end);
}

bool can_forward(const Program& program, const Operation& load, const Element& element) {
  const auto lane = static_cast<std::size_t>(element.size) / element.lanes;
  const auto fits = [&](Value result) {
    return program.is_temporary(result) && size_of(program.values[result].type) == lane;
  };
  return load.category() == Category::load && load.results.size() == element.lanes &&
         size_of(load.form->type()) == lane && std::ranges::all_of(load.results, fits);
}

void forward(StageEditor& editor, Operation load, const std::vector<Value>& lanes, Value is_valid) {
  Builder builder = editor.code();
  const Operation original = load;
  Value is_needless = is_valid;
  if (const Guard guard = load.guard) {
    const Value fails =
        guard.negated ? guard.predicate : builder.compute(Opcode::not_, {}, Type::pred, {guard.predicate});
    is_needless = builder.compute(Opcode::or_, {}, Type::pred, {is_valid, fails});
  }
  load.guard = {is_needless, true};
  load.fallbacks = lanes;
  for (Value& result : load.results) result = builder.temporary(size_of(load.form->type()));
  const std::vector<Value> loaded = builder.add(std::move(load)).results;
  for (std::size_t i = 0; i < loaded.size(); ++i) {
    Operation& move = builder.move(original.results[i], loaded[i]);
    move.guard = original.guard;
    if (original.guard) move.fallbacks = {original.fallbacks[i]};
  }
}

// Subtracting the pointer would be shorter,
// but an address that is made from such a difference cannot be traced.
Value Offsets::distance(StageEditor& editor, Value address, Indices& indices) const {
  Value sum = editor.integer(0);
  const Operation* step = definitions_[address];
  for (; step != nullptr && !step->guard; step = definitions_[address]) {
    const Form& form = *step->form;
    if (form.opcode() == Opcode::ld && form.space() == Space::param) return sum;
    if (step->is_copy() || form.opcode() == Opcode::cvta) {
      address = step->input(0);
    } else if (form.opcode() == Opcode::mad && form.has(Modifier::wide)) {
      sum = editor.code().compute(Opcode::mad, {Modifier::wide}, form.type(),
                                  {step->input(0), step->input(1), sum});
      address = step->input(2);
    } else if (form.opcode() == Opcode::add) {
      const bool is_first = has_pointer(indices.bits(step->input(0)), indices);
      if (is_first == has_pointer(indices.bits(step->input(1)), indices)) break;
      sum = editor.code().compute(Opcode::add, {}, Type::s64, {step->input(is_first ? 1 : 0), sum});
      address = step->input(is_first ? 0 : 1);
    } else {
      break;
    }
  }
  refuse(Obstacle::shared_element, step != nullptr ? program_.place(*step) : Place{},
         "it reads an element whose place is not a plain sum");
}

Value Offsets::owner(StageEditor& editor, const Site& site, Indices& indices, const Line& start) const {
  const Value bytes = distance(editor, site.operation->base(), indices);
  Builder builder = editor.code();
  const auto compute = [&](Opcode opcode, Type type, Value left, std::int64_t right) {
    return builder.compute(opcode, {}, type, {left, builder.integer(right)});
  };
  const Value from_first =
      compute(Opcode::add, Type::s64, bytes, *program_.integer(site.operation->offset()) - start.offset);
  const Value number =
      compute(Opcode::min, Type::u64, compute(Opcode::div, Type::u64, from_first, start.stride), UINT32_MAX);
  return builder.convert(builder.temporary(4), Type::u32, number, Type::u64).results[0];
}

}  // namespace ptxbind::ir
