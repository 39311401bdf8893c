#include "batch/describe_run.hpp"

#include <algorithm>
#include <cstring>

#include "batch/shadowing.hpp"
#include "dispatch/kernel_details.hpp"

namespace ptxbind::detail {
namespace {

using PointerKind = NotedPointer::Kind;

opt::Pointer describe_pointer(const NotedPointer& noted, std::uint32_t index, const Pattern& pattern,
                              bool slices_move) {
  opt::Pointer pointer{
      .binding = {.slot = noted.slot, .is_null = noted.kind == PointerKind::null, .tag = index},
      .is_foreign = noted.kind == PointerKind::foreign,
      .may_be_end = noted.starts_allocation && pattern.aliasing().has_seam(),
      .access = {.reads = true, .writes = noted.is_written},
      .is_dead_after = noted.is_dead_after};
  if (noted.kind == PointerKind::known) {
    pointer.binding.identity = pattern.aliasing().identity(index);
    pointer.binding.buffer = pattern.aliasing().region(index);
  }
  if (!slices_move) pointer.binding.address = noted.address;
  return pointer;
}

/// Without `steadiness`, no integer is taken for constant.
void describe_arguments(opt::Node& node, const Note& note, const Run& run, Steadiness* steadiness) {
  const Signature& signature = note.kernel->signature();
  const auto& parameters = signature.kernel().parameters;
  const auto add_if_steady = [&](ir::Constant constant) {
    const std::size_t offset = node.parameters[constant.slot.parameter].offset + constant.slot.offset;
    if (steadiness == nullptr || !steadiness->rely_on(offset, constant.size)) return;
    std::memcpy(&constant.bits, run.bytes() + offset, constant.size);
    node.constants.push_back(constant);
  };
  for (std::uint32_t i = 0; i < parameters.size(); ++i) {
    const std::size_t offset = note.offset + signature.offsets()[i];
    const std::uint32_t size = parameters[i].type.size;
    node.parameters.push_back({parameters[i].name, offset, size});
    const bool is_pointer = std::ranges::any_of(
        node.pointers, [&](const opt::Pointer& each) { return each.binding.slot.parameter == i; });
    if (!is_pointer && is_integer(parameters[i].type)) add_if_steady({.slot = {i, 0}, .size = size});
  }
  std::ranges::for_each(note.kernel->details().struct_sizes, add_if_steady);
  // Which pointers are null is part of the pattern, so these need no guard.
  for (const opt::Pointer& pointer : node.pointers) {
    if (pointer.binding.is_null) node.constants.push_back({.slot = pointer.binding.slot, .size = 8});
  }
}

}  // namespace

opt::LaunchGraph describe_run(const Run& run, const StreamState& stream, const Pattern& pattern,
                              const Assumptions& assumptions, Steadiness& steadiness, Steadiness& shapes) {
  opt::LaunchGraph graph{.has_spans = run.has_spans()};
  for (const Note& note : run.notes()) {
    opt::Node& node = graph.nodes.emplace_back(opt::Node{.name = run.name_of(note),
                                                         .is_call = note.kernel == nullptr,
                                                         .kernel = note.work,
                                                         .shape = {note.shape.grid, note.shape.block},
                                                         .shared_bytes = note.shape.shared_bytes});
    for (std::uint32_t i = note.first_pointer; i < note.first_pointer + note.pointer_count; ++i)
      node.pointers.push_back(describe_pointer(run.pointers()[i], i, pattern, assumptions.slices_move));
    for (opt::Pointer& pointer : node.pointers) {
      const NotedPointer& noted = run.pointers()[pointer.binding.tag];
      if (assumptions.has_shadows && may_have_shadow(noted, stream))
        pointer.binding.shadow_bytes = noted.reach.end - noted.reach.begin;
    }
    if (note.state != 0) node.library_state.emplace(run.state_of(note).begin(), run.state_of(note).end());
    if (node.is_call) continue;
    const std::size_t grid_word = 2 * (graph.nodes.size() - 1);
    node.block_varies = !shapes.rely_on_word(grid_word + 1);
    node.grid_varies = node.block_varies || !shapes.rely_on_word(grid_word);
    node.source = source_of(*note.kernel);
    node.is_compiled = !note.kernel->is_substituted();
    describe_arguments(node, note, run, assumptions.bakes ? &steadiness : nullptr);
  }
  return graph;
}

std::vector<bool> find_steady_calls(const Run& run, Steadiness& steadiness) {
  std::vector<bool> steady;
  for (const Note& note : run.notes())
    steady.push_back(note.kernel == nullptr && steadiness.rely_on(note.offset, note.size));
  return steady;
}

opt::KernelSource source_of(const LoadedKernel& kernel) {
  const std::shared_ptr<const ParsedPtx> ptx = kernel.ptx();
  return {{ptx, ptx ? &ptx->index : nullptr},
          kernel.symbol(),
          kernel.runs_machine_code(),
          kernel.details().variables,
          kernel.details().settle_rounding};
}

bool is_integer(const ValueType& type) {
  using Type = ValueType::Kind;
  return type.size <= 8 && (type.kind == Type::boolean || type.kind == Type::signed_integer ||
                            type.kind == Type::unsigned_integer || type.kind == Type::integer);
}

}  // namespace ptxbind::detail
