// Puts constants in place of the loads of integer arguments and of the launch's shape, so that the assembler
// folds divisions and branches. The true values are still passed: a load that cannot be replaced reads them.
#include <algorithm>
#include <utility>

#include "ir/analysis/preconditions.hpp"
#include "ir/passes/edits.hpp"
#include "ir/ssa/builder.hpp"

namespace ptxbind::ir {
namespace {

// The block is not known where it has no threads.
std::optional<Extents> known_block(const Cluster& cluster) {
  const Extents& block = cluster.chains[0][0].shape.block;
  return volume(block) > 0 ? std::optional(block) : std::nullopt;
}

// Of each launch, if they are merged later.
std::optional<Extents> known_grid(const Cluster& cluster) {
  const Extents& grid = cluster.chains[0][0].shape.grid;
  const auto has_it = [&](const Chain& chain) { return chain[0].shape.grid == grid; };
  return !cluster.grids_vary && std::ranges::all_of(cluster.chains, has_it) ? std::optional(grid)
                                                                            : std::nullopt;
}

// The launches' constants, by the candidate's parameters.
std::vector<Constant> known_arguments(const Candidate& candidate, const Cluster& cluster) {
  std::vector<std::vector<Constant>> by_stage;
  while (by_stage.size() < cluster.chains[0].size()) by_stage.push_back(cluster.constants(by_stage.size()));
  std::vector<Constant> constants;
  for (std::uint32_t parameter = 0; parameter < candidate.arguments.size(); ++parameter) {
    for (const ArgumentSource& source : candidate.arguments[parameter].sources) {
      for (const Constant& constant : by_stage[source.stage]) {
        if (constant.slot.parameter == source.parameter)
          constants.emplace_back(constant).slot.parameter = parameter;
      }
    }
  }
  return constants;
}

class Baker {
 public:
  Baker(Candidate& candidate, const Cluster& cluster)
      : program_(candidate.program),
        loads_(program_, known_arguments(candidate, cluster)),
        extents_{known_block(cluster), known_grid(cluster)} {}

  void run() {
    for (const BlockId id : program_.kernel().layout) {
      std::vector<Operation>& operations = program_.kernel().blocks[id].operations;
      Builder builder(program_, operations);
      for (Operation& operation : std::exchange(operations, {})) {
        bool is_replaced = false;
        for (Value& result : operation.results) {
          const std::optional<std::int64_t> constant = constant_of(operation, result);
          if (!constant) continue;
          builder.move(result, builder.integer(*constant));
          result = builder.temporary(size_of(program_.values[result].type));
          is_replaced = true;
        }
        if (!is_replaced || operation.results.size() > 1) builder.add(std::move(operation));
      }
    }
  }

 private:
  std::optional<std::int64_t> constant_of(const Operation& operation, Value result) const {
    const Type type = program_.values[result].type;
    if (operation.guard || !program_.is_temporary(result) || !is_integer(type) || size_of(type) < 2) {
      return std::nullopt;
    }
    if (const auto bits = loads_.constant(result)) {
      return size_of(type) == 8 ? *bits : *bits & ((std::int64_t{1} << (8 * size_of(type))) - 1);
    }
    const ValueInfo& source = program_.values[operation.input(0)];
    const bool is_extent = source.kind == ValueInfo::Kind::extent;
    if (!operation.is_copy() || size_of(type) != 4 || (!is_extent && source.kind != ValueInfo::Kind::index)) {
      return std::nullopt;
    }
    const std::optional<Extents>& extents = extents_[source.number / 3];
    if (!extents) return std::nullopt;
    const std::uint32_t length = (*extents)[source.number % 3];
    return is_extent     ? std::optional<std::int64_t>(length)
           : length == 1 ? std::optional<std::int64_t>(0)
                         : std::nullopt;
  }

  Program& program_;
  ArgumentLoads loads_;
  std::optional<Extents> extents_[2];  // the block and the grid
};

std::string remark(const Cluster& cluster) {
  // Each stage has its own, and they always go with fusion.
  if (cluster.chains[0].size() > 1 || cluster.chains[0][0].is_rewritten) return {};
  std::string text = known_block(cluster) ? ", the launch shape" : "";
  const std::vector<std::string>& names = cluster.chains[0][0].parameter_names;
  for (const auto& [slot, size, bits] : cluster.constants(0)) {
    text +=
        ", " + (slot.parameter < names.size() ? names[slot.parameter] : fmt::format("#{}", slot.parameter));
    text += fmt::format("{}={}", slot.offset != 0 ? fmt::format("+{}", slot.offset) : "", bits);
  }
  return text.replace(0, 1, "baked:");
}

void check_bake(const Candidate& candidate, const Cluster& cluster) {
  if (const auto block = known_block(cluster)) require_block(candidate.program, *block);
  if (!candidate.is_exposed) require_exposable(candidate.program);
}

std::string apply_bake(Candidate& candidate, const Cluster& cluster) {
  expose(candidate);
  if (const auto block = known_block(cluster)) fix_block(candidate.program, *block);
  Baker(candidate, cluster).run();
  return remark(cluster);
}

}  // namespace

extern const Pass bake_pass{.name = "bake", .failure = "not baked", .check = check_bake, .apply = apply_bake};

}  // namespace ptxbind::ir
