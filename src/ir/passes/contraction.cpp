#include "ir/passes/contraction.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "ir/analysis/indices.hpp"
#include "ir/analysis/rounding.hpp"
#include "ir/ssa/builder.hpp"
#include "ir/ssa/lower.hpp"
#include "ir/syntax/print.hpp"

namespace ptxbind::ir {
namespace {

// The budget: a number of compilations, and of operations in all of them together.
constexpr std::size_t most_compilations = 48;
constexpr std::size_t most_operations_compiled = 40'000;

// A bare product as an input of a sum.
struct Product {
  const Operation* operation = nullptr;
  bool is_negated = false;
};

// A bare sum with at least one such input.
struct Site {
  const Operation* sum = nullptr;
  std::array<Product, 2> inputs{};
};

enum class Choice : std::uint8_t { first, second, neither, open };  // which input is contracted

struct Definition {
  const Operation* operation = nullptr;
  const Block* block = nullptr;
};

class Sites {
 public:
  explicit Sites(const Program& program)
      : definitions_(program.values.size()), other_uses_(program.values.size()) {
    for_each_block(program, [&](const Block& block) {
      for (const Operation& operation : block.operations) {
        for (const Value result : operation.results) {
          if (program.is_temporary(result)) definitions_[result] = {&operation, &block};
        }
      }
    });
    for_each_block(program, [&](const Block& block) {
      for (const Phi& phi : block.phis) {
        for (const Phi::Input& input : phi.inputs) note_other_use(input.value);
      }
      for (const Operation& operation : block.operations) visit(operation, block);
    });
  }

  std::vector<Site> all;

  Choice usual_choice(const Site& site) const {
    const auto is_contracted = [&](const Product& product) {
      return product.operation != nullptr && other_uses_[product.operation->results[0]] == 0;
    };
    return is_contracted(site.inputs[0])   ? Choice::first
           : is_contracted(site.inputs[1]) ? Choice::second
                                           : Choice::neither;
  }

 private:
  template <class Visit>
  static void for_each_block(const Program& program, const Visit& visit) {
    for (const Procedure& procedure : program.procedures) {
      for (const BlockId id : procedure.layout) visit(procedure.blocks[id]);
    }
  }

  static bool is_negation(const Operation& operation) {
    return operation.opcode() == Opcode::neg && operation.form->has_floats() && !operation.guard;
  }

  Product product_behind(Value value) const {
    constexpr int most_steps = 8;
    Product found;
    for (int steps = 0; steps < most_steps; ++steps) {
      const Operation* maker = definitions_[value].operation;
      if (maker == nullptr || maker->guard) break;
      if (maker->opcode() == Opcode::mul && is_bare(*maker) && !maker->form->has(Modifier::sat))
        return {maker, found.is_negated};
      if (!maker->is_copy() && !is_negation(*maker)) break;
      found.is_negated ^= is_negation(*maker);
      value = maker->input(0);
    }
    return {};
  }

  void note_other_use(Value value) {
    if (const Operation* product = product_behind(value).operation) ++other_uses_[product->results[0]];
  }

  void visit(const Operation& operation, const Block& /*block*/) {
    if (operation.is_copy() || is_negation(operation)) return;
    if (!is_bare(operation) || operation.opcode() == Opcode::mul || operation.form->layout() != "rii")
      return for_each_use(operation, [&](Value value) { note_other_use(value); });
    Site site{&operation};
    for (std::size_t i = 0; i < site.inputs.size(); ++i) {
      const Product product = product_behind(operation.inputs[i]);
      if (product.operation != nullptr && product.operation->form->type() == operation.form->type())
        site.inputs[i] = product;
    }
    if (site.inputs[0].operation != nullptr || site.inputs[1].operation != nullptr) all.push_back(site);
  }

  std::vector<Definition> definitions_;
  std::vector<int> other_uses_;
};

void contract(Builder& builder, Operation& sum, const Site& site, std::size_t side) {
  const auto negated = [&](Value value, bool is_negated) {
    return is_negated ? builder.compute(Opcode::neg, {}, sum.form->type(), {value}) : value;
  };
  const bool subtracts = sum.opcode() == Opcode::sub;
  const auto [product, is_negated] = site.inputs[side];
  const Value factor = negated(product->inputs[0], is_negated != (subtracts && side == 1));
  sum.inputs = {factor, product->inputs[1], negated(sum.inputs[1 - side], subtracts && side == 0)};
  sum.form = Form("fma", sum.form->words(), "riii").with(Modifier::rn);
}

// With no open choice, every other bare operation is given its rounding too.
Program written_out(const Program& original, std::span<const Site> sites, std::span<const Choice> choices) {
  std::map<Value, std::size_t> site_of;
  for (std::size_t i = 0; i < sites.size(); ++i) site_of[sites[i].sum->results[0]] = i;
  const bool is_whole = std::ranges::count(choices, Choice::open) == 0;
  Program program = original;
  for (Procedure& procedure : program.procedures) {
    for (Block& block : procedure.blocks) {
      Builder builder(program, block.operations);
      for (Operation& operation : std::exchange(block.operations, {})) {
        const auto found = is_bare(operation) ? site_of.find(operation.results[0]) : site_of.end();
        const Choice choice = found != site_of.end() ? choices[found->second] : Choice::open;
        if (choice == Choice::first || choice == Choice::second) {
          contract(builder, operation, sites[found->second], static_cast<std::size_t>(choice));
        } else if (choice == Choice::neither || (is_whole && is_bare(operation))) {
          operation.form = operation.form->with(Modifier::rn);
        }
        builder.add(std::move(operation));
      }
    }
  }
  // These stand for what the assembler did with the original, so they show it nothing new.
  for_each_operation(program, [](Operation& operation) { operation.is_added = false; });
  return program;
}

// Line numbers would be part of the machine code, and differ.
std::string text_of(Program program) {
  program.header.files.clear();
  for_each_operation(program, [](Operation& operation) { operation.source = {}; });
  return print(lower(program));
}

class Search {
 public:
  Search(const Program& program, const Assembler& assemble)
      : program_(program), assemble_(assemble), sites_(program) {
    std::size_t operations = 0;
    for_each_operation(program, [&](const Operation&) { ++operations; });
    budget_ = std::min(most_compilations, most_operations_compiled / operations);
    for (const Site& site : sites_.all) usual_.push_back(sites_.usual_choice(site));
    choices_.assign(usual_.size(), Choice::open);
  }

  std::optional<Program> run() {
    if (budget_ < 2) return std::nullopt;
    wanted_ = compile(program_);
    if (wanted_.empty()) return std::nullopt;
    const std::vector<Choice> none(usual_.size(), Choice::neither);
    if (!adopt(usual_) && !adopt(none) && !find_choices(0, usual_.size())) return std::nullopt;
    return written_out(program_, sites_.all, choices_);
  }

 private:
  std::string compile(const Program& program) {
    if (budget_ == 0) return {};
    --budget_;
    return assemble_(text_of(program));
  }

  // Takes these choices if they leave the machine code as it was.
  bool adopt(const std::vector<Choice>& choices) {
    if (std::ranges::count(tried_, choices) > 0) return false;
    tried_.push_back(choices);
    if (budget_ == 0 || compile(written_out(program_, sites_.all, choices)) != wanted_) return false;
    choices_ = choices;
    return true;
  }

  // Bisects for the sites where the assembler departs from its usual rule. Later sites stay open meanwhile.
  bool find_choices(std::size_t first, std::size_t end) {
    if (first == end || budget_ == 0) return false;
    std::vector<Choice> trial = choices_;
    std::copy(usual_.begin() + first, usual_.begin() + end, trial.begin() + first);
    if (adopt(trial)) return true;
    if (const std::size_t middle = (first + end) / 2; middle != first)
      return find_choices(first, middle) && find_choices(middle, end);
    return std::ranges::any_of(
        std::array{Choice::first, Choice::second, Choice::neither}, [&](Choice choice) {
          trial[first] = choice;
          return (choice == Choice::neither ||
                  sites_.all[first].inputs[static_cast<std::size_t>(choice)].operation != nullptr) &&
                 adopt(trial);
        });
  }

  const Program& program_;
  const Assembler& assemble_;
  Sites sites_;
  std::size_t budget_ = 0;
  std::string wanted_;
  std::vector<Choice> usual_, choices_;
  std::vector<std::vector<Choice>> tried_;
};

}  // namespace

Result<Program> settle_rounding(const Program& program, const Assembler& assemble) {
  return attempt([&] {
    try {
      require_settled_rounding(program);
      return program;
    } catch (const Refusal&) {
      std::optional<Program> settled = Search(program, assemble).run();
      if (!settled) throw;
      require_settled_rounding(*settled);
      return *std::move(settled);
    }
  });
}

}  // namespace ptxbind::ir
