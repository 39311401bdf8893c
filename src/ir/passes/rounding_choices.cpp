#include "ir/passes/rounding_choices.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include "ir/analysis/rounding.hpp"
#include "ir/ssa/builder.hpp"

namespace ptxbind::ir {
namespace {

using Input = Rounding::Input;

bool is_negation(const Operation& operation) {
  return operation.opcode() == Opcode::neg && operation.form->has_floats() && !operation.guard;
}

bool is_plain_and_bare(const Operation& operation) {
  return is_bare(operation) && operation.form->layout() == "rii" && operation.form->type() != Type::f32x2;
}

class ChoiceFinder {
 public:
  explicit ChoiceFinder(const Program& program)
      : program_(program), definitions_(program.values.size()), uses_(program.values.size()) {
    for_each_operation(program, [&](const Operation& operation) {
      for (const Value result : operation.results) {
        if (program.is_temporary(result)) definitions_[result] = &operation;
      }
    });
    for (const Procedure& procedure : program.procedures) {
      for (const BlockId id : procedure.layout) {
        for (const Phi& phi : procedure.blocks[id].phis) {
          for (const Phi::Input& input : phi.inputs) ++uses_[source_of(input.value).value].others;
        }
      }
    }
    for_each_operation(program, [&](const Operation& operation) {
      if (operation.is_copy() || is_negation(operation)) return;
      const bool is_sum = is_plain_and_bare(operation) && operation.opcode() != Opcode::mul;
      for_each_use(operation, [&](Value value) {
        Uses& uses = uses_[source_of(value).value];
        ++(is_sum ? uses.sums : uses.others);
      });
    });
  }

  RoundingChoice choice_at(const Operation& operation) const {
    std::vector<Rounding> usual;
    std::vector<Rounding> unusual;
    for (std::size_t side = 0; side < 2 && is_plain_and_bare(operation); ++side) {
      const Input source = source_of(operation.inputs[side]);
      const Operation* product = definitions_[source.value];
      if (product == nullptr || product->opcode() != Opcode::mul || !is_plain_and_bare(*product) ||
          product->guard || product->form->has(Modifier::sat) ||
          product->form->type() != operation.form->type()) {
        continue;
      }
      const Uses& uses = uses_[source.value];
      if (operation.opcode() != Opcode::mul) {
        add_contractions(operation, side, *product, source.is_negated, uses.others == 0 ? usual : unusual);
      } else if (const Input scale = source_of(operation.inputs[1 - side]);
                 operation.form->type() == Type::f32 && is_scale(program_.values[scale.value]) &&
                 operation.form->words() == product->form->words()) {
        const bool is_usual = uses_[operation.results[0]].others > 0 && uses.sums + uses.others == 1 &&
                              *float_literal(program_.values[scale.value]) > 0;
        (is_usual ? usual : unusual)
            .push_back(scaling(*product, {scale.value, scale.is_negated != source.is_negated}));
      }
    }
    usual.emplace_back();
    usual.insert(usual.end(), unusual.begin(), unusual.end());
    return {operation.results[0], operation.opcode() == Opcode::add || operation.opcode() == Opcode::sub,
            std::move(usual)};
  }

 private:
  struct Uses {
    int sums = 0, others = 0;
  };

  // Looks through copies and changes of sign.
  Input source_of(Value value) const {
    constexpr int most_steps = 8;
    Input source{value};
    for (int steps = 0; steps < most_steps; ++steps) {
      const Operation* maker = definitions_[source.value];
      if (maker == nullptr || (!maker->is_copy() && !is_negation(*maker))) break;
      source = {maker->input(0), source.is_negated != is_negation(*maker)};
    }
    return source;
  }

  // The assembler folds a sign into a literal, and else prefers a register to an argument or a constant.
  int fitness_for_sign(Value factor) const {
    const Value source = source_of(factor).value;
    if (!program_.is_temporary(source)) return 2;
    const Operation* maker = definitions_[source];
    const auto space = maker != nullptr ? maker->form->space() : std::nullopt;
    return space == Space::param || space == Space::constant ? 0 : 1;
  }

  void add_contractions(const Operation& sum, std::size_t side, const Operation& product, bool is_negated,
                        std::vector<Rounding>& ways) const {
    const bool subtracts = sum.opcode() == Opcode::sub;
    const Rounding plain{
        Rounding::Kind::contracted,
        {{{product.inputs[0]}, {product.inputs[1]}, {sum.inputs[1 - side], subtracts && side == 0}}}};
    if (is_negated == (subtracts && side == 1)) return ways.push_back(plain);
    const std::size_t usual =
        fitness_for_sign(product.inputs[1]) > fitness_for_sign(product.inputs[0]) ? 1 : 0;
    for (const std::size_t factor : {usual, 1 - usual})
      ways.emplace_back(plain).inputs[factor].is_negated = true;
  }

  // With a literal factor second.
  Rounding scaling(const Operation& product, const Input& scale) const {
    for (const std::size_t side : {1, 0}) {
      const Input literal = source_of(product.inputs[side]);
      if (float_literal(program_.values[literal.value]))
        return {Rounding::Kind::scaled, {{{product.inputs[1 - side]}, literal, scale}}};
    }
    return {Rounding::Kind::scaled, {{{product.inputs[0]}, {product.inputs[1]}, scale}}};
  }

  const Program& program_;
  std::vector<const Operation*> definitions_;
  std::vector<Uses> uses_;
};

class RoundingWriter {
 public:
  RoundingWriter(const Program& original, bool is_witness) : program_(original), is_witness_(is_witness) {}

  Program run(std::span<const RoundingChoice> choices, const Roundings& ways) && {
    std::map<Value, const Rounding*> chosen;
    for (std::size_t i = 0; i < choices.size(); ++i) {
      // A product with nothing to decide waits for the rest,
      // as its rounding would also decide the sums after it.
      if (choices[i].is_sum || choices[i].ways.size() > 1) chosen[choices[i].result] = ways[i];
    }
    // Only its own rounding keeps a product apart from a scaling.
    const bool rounds_products =
        std::ranges::count(ways, nullptr) == 0 && !std::ranges::all_of(choices, &RoundingChoice::is_sum);
    for (Procedure& procedure : program_.procedures) {
      for (Block& block : procedure.blocks) write(block, chosen, rounds_products);
    }
    // These stand for what the assembler did with the original, so they show it nothing new.
    for_each_operation(program_, [](Operation& operation) { operation.is_added = false; });
    return std::move(program_);
  }

 private:
  void write(Block& block, const std::map<Value, const Rounding*>& chosen, bool rounds_products) {
    Builder builder(program_, block.operations);
    for (Operation& operation : std::exchange(block.operations, {})) {
      const auto found = is_bare(operation) ? chosen.find(operation.results[0]) : chosen.end();
      if (found != chosen.end() && found->second != nullptr) {
        write(builder, operation, *found->second);
      } else if (rounds_products && is_bare(operation) && operation.opcode() == Opcode::mul) {
        write(builder, operation, {});
      }
      builder.add(std::move(operation));
    }
  }

  void write(Builder& builder, Operation& operation, const Rounding& way) {
    const Form form = *operation.form;
    std::vector<Value> inputs;
    for (const auto& [value, is_negated] : way.inputs)
      inputs.push_back(is_negated ? builder.compute(Opcode::neg, {}, form.type(), {value}) : value);
    if (way.kind == Rounding::Kind::contracted) {
      operation.form = Form("fma", form.words(), "riii").with(Modifier::rn);
      operation.inputs = std::move(inputs);
    } else if (way.kind == Rounding::Kind::alone) {
      operation.form = form.with(Modifier::rn);
    } else if (is_witness_) {
      Operation product{
          .form = way.kind == Rounding::Kind::unmerged ? form.with(Modifier::rn) : operation.form,
          .results = {builder.temporary(size_of(Type::f32))},
          .inputs = {inputs[0], inputs[1]}};
      operation.inputs = {builder.add(std::move(product)).results[0], inputs[2]};
      operation.form = form.with(Modifier::rn);
    } else {
      operation.form = form.with(Modifier::rn);
      operation.inputs = exactly_scaled(builder, inputs[0], inputs[1], way, form.has(Modifier::ftz));
    }
  }

  float literal_of(const Input& input) const {
    const auto number = static_cast<float>(*float_literal(program_.values[input.value]));
    return input.is_negated ? -number : number;
  }

  Value literal(float number) {
    return program_.add({ValueInfo::Kind::float32, Type::none, std::bit_cast<std::uint32_t>(number)});
  }

  // Two factors with the same product as the three.
  std::vector<Value> exactly_scaled(Builder& builder, Value first, Value second, const Rounding& way,
                                    bool flushes) {
    const float scale = literal_of(way.inputs[2]);
    if (float_literal(program_.values[way.inputs[1].value])) {
      const float factor = literal_of(way.inputs[1]);
      if (std::isnormal(factor) && std::isnormal(factor * scale) && factor * scale / scale == factor)
        return {first, literal(factor * scale)};
    }
    // Enlarging the smaller factor, or shrinking the larger, is exact unless the product is out of range too.
    const auto size = [&](Value value) { return builder.compute(Opcode::abs, {}, Type::f32, {value}); };
    const Value takes_first =
        builder.compute(Opcode::setp, {std::abs(scale) > 1 ? Modifier::lt : Modifier::gt}, Type::f32,
                        {size(first), size(second)});
    const Value scaled = builder.compute(Opcode::selp, {}, Type::f32, {first, second, takes_first});
    const Value other = builder.compute(Opcode::selp, {}, Type::f32, {second, first, takes_first});
    const std::vector<Value> factors{scaled, literal(scale)};
    return {flushes ? builder.compute(Opcode::mul, {Modifier::rn, Modifier::ftz}, Type::f32, factors)
                    : builder.compute(Opcode::mul, {Modifier::rn}, Type::f32, factors),
            other};
  }

  Program program_;
  bool is_witness_;
};

}  // namespace

std::vector<RoundingChoice> find_rounding_choices(const Program& program) {
  const ChoiceFinder finder(program);
  std::vector<RoundingChoice> choices;
  for (const Operation* operation : find_open_roundings(program))
    choices.push_back(finder.choice_at(*operation));
  return choices;
}

Program witness_of(const Program& original, std::span<const RoundingChoice> choices, const Roundings& ways) {
  return RoundingWriter(original, true).run(choices, ways);
}

Program written_out(const Program& original, std::span<const RoundingChoice> choices, const Roundings& ways) {
  return RoundingWriter(original, false).run(choices, ways);
}

}  // namespace ptxbind::ir
