#include "opt/dependences.hpp"

#include <algorithm>
#include <map>
#include <variant>

#include <fmt/core.h>

#include "ir/passes/stage_cache.hpp"
#include "opt/cost.hpp"

namespace ptxbind::opt {
namespace {

bool may_alias(const Pointer& first, const Pointer& second) {
  return first.is_used() && second.is_used() &&
         (first.is_foreign || second.is_foreign || first.binding.buffer == second.binding.buffer);
}

/// Each kernel is examined once, however often it is launched.
class Examiner {
 public:
  void examine(Node& node) {
    std::vector<ir::Slot> slots;
    for (const Pointer& pointer : node.pointers) slots.push_back(pointer.binding.slot);
    std::shared_ptr<const KernelFacts>& facts = known_[{node.kernel, slots}];
    if (!facts) facts = std::make_shared<KernelFacts>(opt::examine(node.source, slots));
    node.facts = facts;
    if (facts->program) bind_variables(node);
    for (std::size_t i = 0; i < facts->effects.pointers.size(); ++i)
      node.pointers[i].access = facts->effects.pointers[i];
    node.barrier = facts->effects.unknown;
    node.frozen = facts->program ? refuse_long_kernel(*facts->program) : facts->refusal;
    if (!node.frozen && node.block_varies)
      node.frozen = {"its block or shared memory changes from one submit to the next",
                     ir::Obstacle::launch_shape};
    if (!node.barrier) disown_ends(node);
    const auto overlaps = [&](const ir::StaleRead& pair) {
      return may_alias(node.pointers[pair.read], node.pointers[pair.written]);
    };
    if (!node.frozen && std::ranges::any_of(ir::stale_reads(facts->effects.pointers), overlaps))
      node.frozen = ir::stale_read_refusal();
  }

 private:
  /// A pointer that may be an end belongs to no known buffer, unless the launch provably never reaches back.
  void disown_ends(Node& node) {
    const auto is_doubtful = [](const Pointer& pointer) { return pointer.may_be_end && pointer.is_used(); };
    if (std::ranges::none_of(node.pointers, is_doubtful)) return;
    std::span<const ir::AccessSet> sets;
    if (!node.frozen && !node.grid_varies) {
      if (const auto found = ir::attempt([&] { return std::span(stages_.access_sets(stage_of(node))); }))
        sets = *found;
    }
    for (std::size_t i = 0; i < node.pointers.size(); ++i) {
      const bool only_goes_forward =
          !sets.empty() && (sets[i].is_empty() || sets[i].span().value_or(ir::ByteRange(-1, 0)).first >= 0);
      if (!is_doubtful(node.pointers[i]) || only_goes_forward) continue;
      node.pointers[i].is_foreign = true;
      node.barrier = {fmt::format("it may reach back from {} into an allocation that ends there",
                                  node.parameters[node.pointers[i].binding.slot.parameter].name),
                      ir::Obstacle::unknown_end};
    }
  }

  /// Each is a buffer of its own, numbered downwards so as to meet none of the caller's.
  void bind_variables(Node& node) {
    node.variables.clear();
    auto parameter = static_cast<std::uint32_t>(node.facts->program->kernel().parameters.size() -
                                                node.facts->variables.size());
    for (const std::uint64_t address : node.facts->variables) {
      const std::uint32_t number =
          variables_.try_emplace(address, INT32_MAX - variables_.size()).first->second;
      node.variables.push_back(
          {.slot = {parameter++}, .identity = number, .buffer = number, .address = address});
    }
  }

  ir::StageCache stages_;
  std::map<std::uint64_t, std::uint32_t> variables_;
  std::map<std::pair<std::uint64_t, std::vector<ir::Slot>>, std::shared_ptr<const KernelFacts>> known_;
};

std::optional<ir::Refusal> barrier_by_arguments(const Node& node, const LaunchGraph& graph) {
  if (std::ranges::any_of(node.pointers,
                          [](const Pointer& pointer) { return pointer.is_used() && pointer.is_foreign; }))
    return ir::Refusal{"it uses another library's memory, whose extent is unknown without device_span()"};
  if (graph.has_spans && node.facts && !node.facts->effects.variables.empty())
    return ir::Refusal{"it uses a module's variable, which a device_span() may point into",
                       ir::Obstacle::module_variable};
  return {};
}

class Tracker {
 public:
  std::vector<NodeId> add(const Node& node, NodeId id) {
    after_.clear();
    if (barrier_) after_.push_back(*barrier_);
    if (node.barrier) {
      for (NodeId earlier = barrier_ ? *barrier_ + 1 : 0; earlier < id; ++earlier) after_.push_back(earlier);
      barrier_ = id;
      histories_.clear();
    } else {
      use_all(node, id);
    }
    std::ranges::sort(after_);
    after_.erase(std::unique(after_.begin(), after_.end()), after_.end());
    std::erase(after_, id);
    return after_;
  }

 private:
  /// What nodes share besides memory that we can name.
  enum class Hidden : std::uint8_t { output, library_state };
  enum class NamedState : std::uint64_t {};
  using Variable = std::pair<const ir::Index*, std::string>;
  using Buffer = std::variant<std::uint32_t, Variable, Hidden, NamedState>;

  /// The latest node that wrote a buffer, and those that have read it since.
  using History = std::vector<std::pair<NodeId, ir::AccessSet>>;

  void use_all(const Node& node, NodeId id) {
    for (const Pointer& pointer : node.pointers) {
      if (pointer.is_used()) use(pointer.binding.buffer, pointer.access, id);
    }
    if (node.library_state) {
      use(Hidden::library_state, {.reads = true}, id);
      for (const std::uint64_t name : *node.library_state) use(NamedState{name}, {.writes = true}, id);
      return;
    }
    // Other calls may share the work area of one FFT plan, use any module's variables, and print.
    if (node.is_call) use(Hidden::library_state, {.writes = true}, id);
    if (node.is_call || node.facts->effects.has_output) use(Hidden::output, {.writes = true}, id);
    if (node.is_call) return;
    for (const auto& [name, access] : node.facts->effects.variables) {
      use(Variable{node.source.module.get(), name}, access, id);
      use(Hidden::library_state, {.reads = true}, id);
    }
  }

  void use(const Buffer& buffer, const ir::AccessSet& access, NodeId id) {
    History& history = histories_[buffer];
    for (const auto& [earlier, set] : history) {
      if (ir::dependence(set, access) != ir::Dependence::none) after_.push_back(earlier);
    }
    if (access.writes) history.clear();
    history.emplace_back(id, access);
  }

  std::map<Buffer, History> histories_;
  std::optional<NodeId> barrier_;
  std::vector<NodeId> after_;
};

}  // namespace

void find_dependences(LaunchGraph& graph) {
  Examiner examiner;
  Tracker tracker;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    Node& node = graph.nodes[id];
    if (!node.is_call) examiner.examine(node);
    if (!node.barrier) node.barrier = barrier_by_arguments(node, graph);
    // One of its pointers may lead into one of its variables.
    if (node.barrier && !node.variables.empty()) node.frozen = node.barrier;
    node.after = tracker.add(node, id);
  }
}

}  // namespace ptxbind::opt
