#include "ir/passes/stage_editor.hpp"

#include <algorithm>

#include "ir/analysis/indices.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/passes/edits.hpp"
#include "ir/ssa/promote.hpp"
#include "ir/ssa/verify.hpp"

namespace ptxbind::ir {

extern const Pass fuse_pass;

namespace {

// Gives `stage` a last parameter that gets the argument of one of `other`'s.
void describe_parameter(Stage& stage, const Stage& other, std::uint32_t parameter) {
  const auto place = static_cast<std::uint32_t>(stage.origins.size());
  stage.origins.push_back(other.origins.at(parameter));
  for (const Binding& pointer : other.pointers) {
    if (pointer.slot.parameter == parameter) stage.pointers.emplace_back(pointer).slot.parameter = place;
  }
  for (const Constant& constant : other.constants) {
    if (constant.slot.parameter == parameter) stage.constants.emplace_back(constant).slot.parameter = place;
  }
}

}  // namespace

StageEditor::StageEditor(const Stage& stage) : stage_(stage), program_(*stage.kernel) {}

StageEditor::StageEditor(const Module& header, std::string name, const Shape& shape)
    : stage_{.shape = shape} {
  const Function kernel{
      .name = std::move(name), .is_kernel = true, .is_defined = true, .linkage = Linkage::visible};
  program_ = {.header = {.version = header.version, .target = header.target}, .procedures = {{kernel}}};
  current_ = program_.kernel().layout.emplace_back(new_block());
}

Value StageEditor::compare(Modifier relation, Value left, std::int64_t right) {
  return code().compute(Opcode::setp, {relation}, Type::u32, {left, integer(right)});
}

BlockId StageEditor::new_block() {
  program_.kernel().blocks.emplace_back();
  return static_cast<BlockId>(program_.kernel().blocks.size() - 1);
}

void StageEditor::enter(BlockId next) {
  std::vector<BlockId>& layout = program_.kernel().layout;
  Block& last = block(current_);
  if (last.next == no_block && (!last.exit || last.exit->guard)) last.next = next;
  layout.insert(std::ranges::find(layout, current_) + 1, next);
  current_ = next;
}

void StageEditor::branch(BlockId target, Guard guard) {
  block(current_).exit = bare_operation(Opcode::bra, {}, guard);
  block(current_).targets = {target};
  if (guard) enter(new_block());
}

void StageEditor::leave(Guard guard) {
  block(current_).exit = bare_operation(Opcode::ret, {}, guard);
  if (guard) enter(new_block());
}

void StageEditor::prepend() {
  old_entry_ = program_.kernel().layout.front();
  current_ = prepend_block(program_.kernel());
  block(current_).next = no_block;
}

void StageEditor::resume() { block(current_).next = old_entry_; }

void StageEditor::close(BlockId first, Block original) {
  Block& last = block(current_);
  last.exit = std::move(original.exit);
  last.targets = original.targets;
  last.next = original.next;
  if (original.next != no_block) original.targets.push_back(original.next);
  for (const BlockId successor : original.targets) {
    for (Phi& phi : block(successor).phis) {
      for (Phi::Input& input : phi.inputs) input.from = input.from == first ? current_ : input.from;
    }
  }
}

Imported StageEditor::import(const Stage& other) {
  raise_target(program_.header, other.kernel->header);
  for (std::uint32_t i = 0; i < other.origins.size(); ++i) describe_parameter(stage_, other, i);
  const std::size_t own_blocks = program_.kernel().layout.size();
  const Imported place = import_kernel(program_, *other.kernel, fmt::format("$i{}_", program_.values.size()));
  program_.kernel().layout.resize(own_blocks);  // `call` gives them their place
  return place;
}

void StageEditor::call(const Stage& other, const Imported& place, const AxisValues& indices, BlockId end) {
  std::vector<BlockId> blocks = other.kernel->kernel().layout;
  for (BlockId& id : blocks) id += place.first_block;
  replace_axes(blocks, indices, other.shape);
  for (const BlockId id : blocks) {
    if (end != no_block) branch_instead_of_leaving(block(id), end);
  }
  block(current_).next = blocks.front();
  std::vector<BlockId>& layout = program_.kernel().layout;
  layout.insert(std::ranges::find(layout, current_) + 1, blocks.begin(), blocks.end());
  current_ = blocks.back();
}

void StageEditor::replace_axes(std::span<const BlockId> blocks, const AxisValues& indices,
                               const Shape& shape) {
  AxisValues extents{};
  for (const BlockId id : blocks) {
    for (Operation& operation : block(id).operations) {
      for (Value& input : operation.inputs) {
        const ValueInfo info = program_.values[input];
        if (!info.is_axis() || indices[info.number] == no_value) continue;
        Value& extent = extents[info.number];
        if (info.kind == ValueInfo::Kind::extent && extent == no_value)
          extent = code().compute(Opcode::mov, {}, Type::u32, {integer(axis_lengths(shape)[info.number])});
        input = info.kind == ValueInfo::Kind::index ? indices[info.number] : extent;
      }
    }
  }
}

std::size_t StageEditor::add_pointer(const Stage& owner, Binding pointer, bool is_shadow) {
  const Program& source = *owner.kernel;
  Variable parameter = *source.variable(source.kernel().parameters.at(pointer.slot.parameter));
  parameter.name += fmt::format("$p{}_", program_.values.size());
  stage_.origins.emplace_back(owner.origins.at(pointer.slot.parameter)).is_shadow = is_shadow;
  pointer.slot.parameter = static_cast<std::uint32_t>(program_.kernel().parameters.size());
  const Value added = program_.add(std::move(parameter));
  program_.kernel().parameters.push_back(added);
  if (is_shadow) pointer.is_dead = false;  // It also gets the bytes that no later launch overwrites.
  stage_.pointers.push_back(pointer);
  return stage_.pointers.size() - 1;
}

Value StageEditor::address(std::size_t pointer, bool is_generic, Value number, std::int64_t stride,
                           std::int64_t offset) {
  const Slot slot = stage_.pointers[pointer].slot;
  Builder builder = code();
  Value start =
      builder.load(Space::param, Type::u64, program_.kernel().parameters[slot.parameter], slot.offset);
  if (!is_generic) start = builder.to_global(start);
  const Value element =
      builder.compute(Opcode::mad, {Modifier::wide}, Type::s32, {number, integer(stride), start});
  return builder.compute(Opcode::add, {}, Type::s64, {element, integer(offset)});
}

Stage StageEditor::finish() && {
  promote(program_, program_.kernel());
  verify(program_);
  spell_roundings(program_);
  fix_block(program_, stage_.shape.block);
  stage_.kernel = std::make_shared<const Program>(std::move(program_));
  stage_.is_rewritten = true;
  return std::move(stage_);
}

Operation block_barrier(Program& program) {
  return {.form = std::make_shared<Form>("bar", std::vector<std::string>{"sync"}, "i"),
          .inputs = {program.add({ValueInfo::Kind::integer, Type::none, 0})},
          .is_added = true};
}

Sites sites_of(const Stage& stage) {
  Sites sites(*stage.kernel, stage.shape, stage.constants, stage.pointer_slots());
  std::erase_if(sites.all, [&](const Site& site) { return stage.pointers[site.pointer].is_null; });
  return sites;
}

Stage fused_stage(const Chain& chain) {
  Candidate candidate{.program = {}, .grid = chain[0].shape.grid};
  fuse_pass.apply(candidate, {.chains = {chain}});
  Stage fused{.kernel = std::make_shared<const Program>(std::move(candidate.program)),
              .shape = chain[0].shape,
              .is_rewritten = true};
  for (const ArgumentPlan& plan : candidate.arguments)
    describe_parameter(fused, chain[plan.sources.at(0).stage], plan.sources[0].parameter);
  return fused;
}

}  // namespace ptxbind::ir
