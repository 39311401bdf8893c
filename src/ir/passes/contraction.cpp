#include "ir/passes/contraction.hpp"

#include <algorithm>
#include <utility>

#include "ir/analysis/rounding.hpp"
#include "ir/passes/rounding_choices.hpp"
#include "ir/ssa/lower.hpp"
#include "ir/syntax/print.hpp"

namespace ptxbind::ir {
namespace {

// The budget: a number of compilations, and of operations in all of them together.
constexpr std::size_t most_compilations = 48;
constexpr std::size_t most_operations_compiled = 40'000;

// Line numbers would be part of the machine code, and differ.
std::string text_without_lines(Program program) {
  program.header.files.clear();
  for_each_operation(program, [](Operation& operation) { operation.source = {}; });
  return print(lower(program));
}

// Whether a callee is inlined may depend on the rest of its module, and the rounding on that. The assembler
// never inlines these long functions of the math library.
bool may_inline_callees(const Program& program) {
  return std::ranges::any_of(program.procedures, [&](const Procedure& each) {
    const std::string& name = each.declaration.name;
    return &each != &program.kernel() && each.declaration.is_defined && name != "__internal_accurate_pow" &&
           name != "__internal_trig_reduction_slowpathd";
  });
}

class RoundingSearch {
 public:
  RoundingSearch(const Program& program, const Assembler& assemble)
      : program_(program),
        assemble_(assemble),
        choices_(find_rounding_choices(program)),
        proved_(choices_.size()) {
    std::size_t operations = 0;
    for_each_operation(program, [&](const Operation&) { ++operations; });
    budget_ = std::min(most_compilations, most_operations_compiled / operations);
  }

  std::optional<Program> run() {
    const Roundings usual = tried_.emplace_back(with_usual_ways(0, choices_.size()));
    const std::vector<std::string> first = compile({text_without_lines(program_), witness_text(usual)});
    if (first.empty() || first[0].empty()) return std::nullopt;
    wanted_ = first[0];
    if (first[1] == wanted_) {
      proved_ = usual;
    } else if (!adopt(all_alone()) && !bisect(0, choices_.size())) {
      return std::nullopt;
    }
    return prove_scalings() ? std::optional(written_out(program_, choices_, proved_)) : std::nullopt;
  }

 private:
  // Empty if the budget does not cover them all.
  std::vector<std::string> compile(const std::vector<std::string>& texts) {
    if (texts.empty() || texts.size() > budget_) return {};
    budget_ -= texts.size();
    return assemble_(texts);
  }

  std::string witness_text(const Roundings& ways) const {
    return text_without_lines(witness_of(program_, choices_, ways));
  }

  Roundings all_alone() const {
    Roundings ways;
    for (const RoundingChoice& choice : choices_)
      ways.push_back(&*std::ranges::find(choice.ways, Rounding::Kind::alone, &Rounding::kind));
    return ways;
  }

  // A product has been merged with its scaling only if rounding it by itself changes the code.
  bool prove_scalings() {
    std::vector<std::size_t> scalings;
    std::vector<std::string> controls;
    for (std::size_t i = 0; i < choices_.size(); ++i) {
      if (proved_[i]->kind != Rounding::Kind::scaled) continue;
      if (controls.size() == budget_) return false;
      const Rounding control{Rounding::Kind::unmerged, proved_[i]->inputs};
      Roundings ways = proved_;
      ways[scalings.emplace_back(i)] = &control;
      controls.push_back(witness_text(ways));
    }
    const std::vector<std::string> codes = compile(controls);
    const Roundings alone = all_alone();
    Roundings corrected = proved_;
    for (std::size_t i = 0; i < codes.size(); ++i) {
      if (codes[i].empty()) return false;
      if (codes[i] == wanted_) corrected[scalings[i]] = alone[scalings[i]];
    }
    return corrected == proved_ || (adopt(corrected) && prove_scalings());
  }

  Roundings with_usual_ways(std::size_t first, std::size_t end) const {
    Roundings ways = proved_;
    for (std::size_t i = first; i < end; ++i) ways[i] = choices_[i].ways.data();
    return ways;
  }

  // Takes these ways if they leave the machine code as it was.
  bool adopt(const Roundings& ways) {
    if (budget_ == 0 || std::ranges::count(tried_, ways) > 0) return false;
    tried_.push_back(ways);
    if (compile({witness_text(ways)}).at(0) != wanted_) return false;
    proved_ = ways;
    return true;
  }

  // Looks for the places where the assembler departs from its usual way. Later ones stay open meanwhile.
  bool bisect(std::size_t first, std::size_t end) {
    if (first == end || budget_ == 0) return false;
    Roundings ways = with_usual_ways(first, end);
    if (adopt(ways)) return true;
    if (const std::size_t middle = (first + end) / 2; middle != first)
      return bisect(first, middle) && bisect(middle, end);
    return std::ranges::any_of(choices_[first].ways, [&](const Rounding& way) {
      ways[first] = &way;
      return adopt(ways);
    });
  }

  const Program& program_;
  const Assembler& assemble_;
  const std::vector<RoundingChoice> choices_;
  Roundings proved_;
  std::vector<Roundings> tried_;
  std::size_t budget_ = 0;
  std::string wanted_;
};

}  // namespace

Result<Program> settle_rounding(const Program& program, const Assembler& assemble) {
  return attempt([&] {
    std::optional<Program> settled;
    if (!find_open_roundings(program).empty() && !may_inline_callees(program))
      settled = RoundingSearch(program, assemble).run();
    require_settled_rounding(settled ? *settled : program);
    return std::move(settled).value_or(program);
  });
}

}  // namespace ptxbind::ir
