#include "ir/ssa/verify.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "ir/ssa/control_flow.hpp"

namespace ptxbind::ir {
namespace {

struct Definition {
  const Procedure* procedure = nullptr;
  BlockId block = no_block;
};

class Verifier {
 public:
  Verifier(const Program& program, const Procedure& procedure, std::vector<Definition>& definitions)
      : program_(program), procedure_(procedure), flow_(procedure), definitions_(definitions) {}

  // In this order a definition comes before all the uses that it dominates.
  void run() {
    block_ = procedure_.layout.front();
    require(flow_.predecessors[block_].empty(), "the entry has a predecessor");
    require(sorted(procedure_.layout) == sorted(flow_.dominators.order()),
            "the layout is not the blocks that can be reached");
    for (const BlockId id : flow_.dominators.order()) {
      block_ = id;
      const Block& block = procedure_.blocks[id];
      for (const Phi& phi : block.phis) define(phi.result);
      for_each_in_block(block, [&](const Operation& operation) { check(operation); });
      check_exit(block);
    }
    for (const BlockId id : procedure_.layout) {
      block_ = id;
      for (const Phi& phi : procedure_.blocks[id].phis) check(phi);
    }
  }

 private:
  static std::vector<BlockId> sorted(std::vector<BlockId> blocks) {
    std::ranges::sort(blocks);
    return blocks;
  }

  void require(bool holds, std::string_view problem) const {
    if (!holds) fail("in block {} of {}, {}", block_, procedure_.declaration.name, problem);
  }

  void check_exists(Value value) const {
    require(value < program_.values.size(), "a value does not exist");
    require(program_.kind(value) != ValueInfo::Kind::assignable, "a value was not promoted");
  }

  void define(Value value) {
    check_exists(value);
    if (!program_.is_temporary(value)) return;
    require(definitions_[value].procedure == nullptr, "a value is set twice");
    definitions_[value] = {&procedure_, block_};
  }

  void use(Value value, BlockId block) const {
    check_exists(value);
    const Definition& definition = definitions_[value];
    require(!program_.is_temporary(value) ||
                (definition.procedure == &procedure_ && flow_.dominators.dominates(definition.block, block)),
            "a value is used where it may not have been set");
  }

  void check(const Operation& operation) {
    std::size_t results = 0;
    std::size_t inputs = 0;
    bool is_selector = false;
    for (const char letter : operation.form->layout()) {
      is_selector ^= letter == '\'';
      if (is_selector) continue;
      results += letter == 'r' ? 1 : 0;
      inputs += letter == 'i' ? 1 : letter == '+' || letter == '[' ? 2 : 0;
    }
    require(results == operation.results.size() && inputs == operation.inputs.size(),
            "an operation's values do not fit its form");
    require(operation.fallbacks.size() == (operation.guard ? results : 0),
            "a guarded result has no fallback");
    for_each_use(operation, [&](Value value) { use(value, block_); });
    const Value predicate = operation.guard.predicate;
    require(!program_.is_temporary(predicate) || program_.values[predicate].type == Type::pred,
            "a guard is not a predicate");
    for (const Value result : operation.results) define(result);
  }

  void check_exit(const Block& block) const {
    const Category category = block.exit ? block.exit->category() : Category::unknown;
    require((block.next == no_block) == (block.exit && !block.exit->guard), "`next` does not fit the exit");
    require(
        category == Category::jump_table || block.targets.size() == (category == Category::branch ? 1 : 0),
        "the targets do not fit the exit");
  }

  void check(const Phi& phi) const {
    std::vector<BlockId> sources;
    for (const Phi::Input& input : phi.inputs) {
      use(input.value, input.from);
      require(!program_.is_temporary(input.value) ||
                  size_of(program_.values[input.value].type) == size_of(program_.values[phi.result].type),
              "a phi joins values of different sizes");
      sources.push_back(input.from);
    }
    require(sorted(sources) == sorted(flow_.predecessors[block_]),
            "a phi does not list each predecessor once");
  }

  const Program& program_;
  const Procedure& procedure_;
  ControlFlow flow_;
  std::vector<Definition>& definitions_;
  BlockId block_ = no_block;
};

}  // namespace

void verify(const Program& program) {
  std::vector<Definition> definitions(program.values.size());
  for (const Procedure& procedure : program.procedures) {
    if (!procedure.layout.empty()) Verifier(program, procedure, definitions).run();
  }
}

}  // namespace ptxbind::ir
