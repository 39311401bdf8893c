#include "ir/ssa/coalesce.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "ir/ssa/control_flow.hpp"

namespace ptxbind::ir {
namespace {

struct DefinitionSite {
  BlockId block;
  std::size_t position;  // 0 for phis, then one for each operation
  Value value;
};

// The values that would share one register.
struct Web {
  std::vector<DefinitionSite> definitions{}, uses{};  // the definitions in order of block and position
};

class Coalescer {
 public:
  explicit Coalescer(const Program& program)
      : program_(program),
        leaders_(program.values.size()),
        is_joined_(leaders_.size()),
        needs_moves_(leaders_.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
  }

  std::vector<Value> run() && {
    for (const Procedure& procedure : program_.procedures) {
      if (procedure.layout.empty()) continue;
      join_all(procedure);
      const ControlFlow flow(procedure);
      entered_by_.assign(procedure.blocks.size(), no_value);
      for (const auto& [leader, web] : find_webs(procedure)) {
        const auto holds = [&, &web = web](const DefinitionSite& use) { return is_reached(web, use, flow); };
        const auto is_plain = [&](const DefinitionSite& definition) {
          return !needs_moves_[definition.value];
        };
        const bool shares =
            std::ranges::all_of(web.definitions, is_plain) && std::ranges::all_of(web.uses, holds);
        for (const DefinitionSite& definition : web.definitions)
          leaders_[definition.value] = shares ? leader : definition.value;
      }
    }
    return std::move(leaders_);
  }

 private:
  Value leader(Value value) {
    while (leaders_[value] != value) value = leaders_[value] = leaders_[leaders_[value]];
    return value;
  }

  void join(Value result, Value input) {
    if (!program_.is_temporary(result) || program_.kind(input) == ValueInfo::Kind::undefined) return;
    is_joined_[result] = true;
    if (program_.is_temporary(input) && program_.values[input].type == program_.values[result].type) {
      is_joined_[input] = true;
      leaders_[leader(result)] = leader(input);
    } else {
      needs_moves_[result] = true;
    }
  }

  void join_all(const Procedure& procedure) {
    for (const BlockId block : procedure.layout) {
      for (const Phi& phi : procedure.blocks[block].phis) {
        for (const Phi::Input& input : phi.inputs) join(phi.result, input.value);
      }
    }
    for_each_in_procedure(procedure, [&](const Operation& operation) {
      for (std::size_t i = 0; i < operation.fallbacks.size(); ++i)
        join(operation.results[i], operation.fallbacks[i]);
    });
  }

  std::map<Value, Web> find_webs(const Procedure& procedure) {
    std::map<Value, Web> webs;
    const auto note = [&](std::vector<DefinitionSite> Web::*sites, const DefinitionSite& site) {
      if (is_joined_[site.value]) (webs[leader(site.value)].*sites).push_back(site);
    };
    std::vector<BlockId> blocks = procedure.layout;
    std::ranges::sort(blocks);
    for (const BlockId block : blocks) {
      for (const Phi& phi : procedure.blocks[block].phis) {
        note(&Web::definitions, {block, 0, phi.result});
        for (const Phi::Input& input : phi.inputs) note(&Web::uses, {input.from, SIZE_MAX, input.value});
      }
      std::size_t position = 0;
      for_each_in_block(procedure.blocks[block], [&](const Operation& operation) {
        ++position;
        for_each_use(operation, [&](Value value) { note(&Web::uses, {block, position, value}); });
        for (const Value result : operation.results) note(&Web::definitions, {block, position, result});
      });
    }
    return webs;
  }

  // Whether the used value is the last of its web to be set, on every way to the use.
  bool is_reached(const Web& web, const DefinitionSite& use, const ControlFlow& flow) {
    const auto place = [](const DefinitionSite& site) { return std::pair(site.block, site.position); };
    for (std::vector<DefinitionSite> work{use}; !work.empty();) {
      const DefinitionSite site = work.back();
      work.pop_back();
      const auto after = std::ranges::lower_bound(web.definitions, place(site), {}, place);
      if (after != web.definitions.begin() && std::prev(after)->block == site.block) {
        if (std::prev(after)->value != use.value) return false;
      } else if (std::exchange(entered_by_[site.block], use.value) != use.value) {
        for (const BlockId from : flow.predecessors[site.block]) work.push_back({from, SIZE_MAX, use.value});
      }
    }
    return true;
  }

  const Program& program_;
  std::vector<Value> leaders_;
  std::vector<bool> is_joined_, needs_moves_;
  std::vector<Value> entered_by_;  // the last value that was followed back to the start of each block
};

}  // namespace

std::vector<Value> coalesce(const Program& program) { return Coalescer(program).run(); }

}  // namespace ptxbind::ir
