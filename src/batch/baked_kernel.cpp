#include <ptxbind/baked_kernel.hpp>

#include <algorithm>
#include <optional>

#include "base/fail.hpp"
#include "batch/describe_run.hpp"
#include "batch/dump.hpp"
#include "dispatch/allocation.hpp"
#include "dispatch/module_state.hpp"
#include "dispatch/stream_registry.hpp"
#include "ir/passes/pipeline.hpp"
#include "ir/syntax/print.hpp"

namespace ptxbind {
namespace {

using namespace detail;

std::uint64_t low_bytes(std::uint64_t bits, std::size_t size) {
  return bits & (UINT64_MAX >> (64 - 8 * size));
}

ir::Constant constant_for(const image::Kernel& kernel, const BakedKernel::Value& value) {
  const auto parameter = std::ranges::find(kernel.parameters, value.parameter, &image::Parameter::name);
  if (parameter == kernel.parameters.end()) fail("{} has no parameter {}", kernel.name, value.parameter);
  const auto index = static_cast<std::uint32_t>(parameter - kernel.parameters.begin());
  const std::uint64_t bits = scalar_bits(kernel, index, value.value);
  if (value.value.type.kind == ValueType::Kind::pointer ? bits != 0 : !is_integer(parameter->type)) {
    fail("{}: only integers and null pointers can be baked, and {} is given neither", kernel.name,
         parameter->name);
  }
  return {{index, 0}, parameter->type.size, low_bytes(bits, parameter->type.size)};
}

/// Slots that are pointers by their type, or in bare PTX are used as such.
std::vector<ir::Slot> pointers_of(const LoadedKernel& kernel) {
  std::vector<ir::Slot> slots = kernel.signature().pointer_slots();
  const auto ptx = kernel.ptx();
  for (std::size_t i = slots.size(); ptx && i-- > 0;) {
    if (kernel.signature().kernel().parameters[slots[i].parameter].type.kind != ValueType::Kind::integer)
      continue;
    std::vector<ir::Slot> others = slots;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
    const bool is_needed = ir::effects(ptx->index, kernel.symbol(), slots).keeps_to_pointers() &&
                           !ir::effects(ptx->index, kernel.symbol(), others).keeps_to_pointers();
    if (!is_needed) slots = others;
  }
  return slots;
}

LoadedKernel& load_in(Context& context, const Kernel& kernel) {
  ModuleState& module = *Internals::state(kernel.module());
  return module.load_kernel(module.kernel(Internals::index(kernel)), context);
}

/// The baked kernel has fewer registers, and would get another block.
Launch with_block_of(LoadedKernel& original, Launch launch) {
  const Shape shape = original.shape_for(launch);
  launch.grid = {shape.grid[0], shape.grid[1], shape.grid[2]};
  launch.block = {shape.block[0], shape.block[1], shape.block[2]};
  launch.block_choice = BlockChoice::exact;
  return launch;
}

}  // namespace

struct BakedKernel::State {
  Kernel original;
  const LoadedKernel* source;  ///< the original in the context and image that it was baked for
  std::vector<ir::Constant> constants{};
  std::vector<std::pair<std::uint32_t, std::uint32_t>> must_not_alias{};  ///< a stale read, and a write
  std::optional<Kernel> baked{};
  bool takes_zero = false;  ///< as a last argument, which hides the constants from floating-point code
  std::string refusal{};

  bool applies(const LoadedKernel& loaded, std::span<const Argument> arguments) const {
    const image::Kernel& kernel = loaded.signature().kernel();
    if (!baked || arguments.size() != kernel.parameters.size() || &loaded != source) return false;
    const auto holds = [&](const ir::Constant& constant) {
      const std::uint32_t index = constant.slot.parameter;
      return low_bytes(scalar_bits(kernel, index, arguments[index]), constant.size) == constant.bits;
    };
    const auto may_alias = [&](const auto& pair) {
      const Allocation* first = arguments[pair.first].reference.owner;
      const Allocation* second = arguments[pair.second].reference.owner;
      const auto is_null = [&](std::uint32_t i) {
        return arguments[i].bytes == nullptr && arguments[i].reference.address == 0;
      };
      return !is_null(pair.first) && !is_null(pair.second) &&
             (first == nullptr || second == nullptr || first == second);
    };
    return std::ranges::all_of(constants, holds) && std::ranges::none_of(must_not_alias, may_alias);
  }
};

BakedKernel::BakedKernel(const Kernel& kernel, std::span<const Value> values) {
  const LoadedKernel& loaded = load_in(Context::current(), kernel);
  const auto state = std::make_shared<State>(State{kernel, &loaded});
  state_ = state;
  image::Kernel description = loaded.signature().kernel();
  for (const Value& value : values) state->constants.push_back(constant_for(description, value));

  const std::vector<ir::Slot> pointers = pointers_of(loaded);
  opt::KernelSource code = source_of(loaded);
  code.variables.clear();  // Its launches pass no addresses but the caller's.
  const opt::KernelFacts source = opt::examine(code, pointers);
  if (source.refusal) {
    state->refusal = source.refusal->text();
    return;
  }
  const ir::Stage any_launch{.kernel = source.program, .shape = {.block = {}}, .constants = state->constants};
  const auto baked =
      ir::rewrite({.chains = {{any_launch}}, .grids_vary = true}, {.passes = {"bake", "divide"}});
  if (!baked || !baked->is_changed()) {
    state->refusal = baked ? baked->log.front().refusal->text() : baked.reason();
    return;
  }
  for (const auto& [read, written] : ir::stale_reads(source.effects.pointers)) {
    state->must_not_alias.emplace_back(pointers[read].parameter, pointers[written].parameter);
  }
  state->takes_zero = baked->offsets.size() > description.parameters.size();
  if (state->takes_zero) {
    description.parameters.push_back({.name = "zero",
                                      .spelling = "unsigned",
                                      .type = {.kind = ValueType::Kind::unsigned_integer, .size = 4},
                                      .alignment = 4});
  }
  description.symbols = {loaded.symbol()};
  image::Table table{.name = kernel.module().name(), .kernels = {description}};
  const opt::RewrittenKernel rewritten{ir::print(baked->module), loaded.symbol(), to_string(baked->log)};
  dump_if_asked(rewritten, loaded.name());
  image::add_ptx(table, rewritten.ptx);
  const auto copy =
      Internals::make<Module>(std::make_shared<ModuleState>(std::move(table), ModuleState::Targeting::own));
  if (Kernel(copy, 0).resources().max_block_threads < loaded.resources().max_block_threads) {
    state->refusal = "the baked kernel needs more registers";
  } else {
    state->baked.emplace(copy, 0);
  }
}

std::string BakedKernel::refusal() const { return state_->refusal; }

const Kernel& BakedKernel::original() const { return state_->original; }

void BakedKernel::launch(const Launch& launch, std::span<const Argument> arguments) const {
  const Kernel& original = state_->original;
  if (launch.grid.x == 0 || launch.grid.y == 0 || launch.grid.z == 0)
    return original.launch(launch, arguments);
  LoadedKernel& loaded = load_in(resolve(launch.queue).stream->context(), original);
  if (!state_->applies(loaded, arguments)) return original.launch(launch, arguments);
  std::vector<Argument> all(arguments.begin(), arguments.end());
  if (state_->takes_zero) all.emplace_back(0U);
  state_->baked->launch(with_block_of(loaded, launch), all);
}

}  // namespace ptxbind
