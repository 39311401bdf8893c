// Makes several rounds of a loop one stretch of straight code, whose loads the group pass then issues
// together. A thread first works out whether it will do all those rounds. If not, the original loop does the
// rest, so no load leaves its guard.
#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "ir/analysis/exposure.hpp"
#include "ir/passes/edits.hpp"
#include "ir/passes/memory_order.hpp"
#include "ir/passes/opening.hpp"

namespace ptxbind::ir {
namespace {

// Profit.
constexpr std::size_t most_rounds_in_one = 8;
constexpr std::size_t longest_unrolled_loop = 400;

/// A loop of one block, which ends in a branch to itself.
struct ShortLoop {
  BlockId id;
  std::size_t rounds = 0;
  std::set<Value> steering{};  ///< all that it takes to know whether another round follows
};

Value carried_by(const Phi& phi, BlockId loop) {
  return std::ranges::find(phi.inputs, loop, &Phi::Input::from)->value;
}

/// False if that depends on what the loop loads or computes from floating-point numbers.
bool find_steering(const Program& program, ShortLoop& loop) {
  const Block& block = program.kernel().blocks[loop.id];
  const ArgumentLoads arguments(program);
  const auto steers = [&](Value value) { return loop.steering.contains(value); };
  loop.steering = {block.exit->guard.predicate};
  for (std::size_t known = 0; std::exchange(known, loop.steering.size()) != loop.steering.size();) {
    for (const Operation& operation : block.operations) {
      if (std::ranges::none_of(operation.results, steers)) continue;
      if (!only_indexes(operation, arguments)) return false;
      for_each_use(operation, [&](Value value) { loop.steering.insert(value); });
    }
    for (const Phi& phi : block.phis) {
      if (steers(phi.result)) loop.steering.insert(carried_by(phi, loop.id));
    }
  }
  return true;
}

/// Threads that go round differently often will be in different copies, so they must not work together.
bool keeps_to_itself(const Block& block) {
  const auto has_shared = [&](Category category) {
    return std::ranges::any_of(block.operations, [&](const Operation& each) {
      return each.category() == category && each.form->space().value_or(Space::shared) == Space::shared;
    });
  };
  return !(has_shared(Category::load) && has_shared(Category::store)) &&
         std::ranges::all_of(block.operations, [](const Operation& each) {
           const Opcode opcode = each.opcode();
           return !orders_threads(each) &&
                  (each.category() == Category::compute || opcode == Opcode::ld || opcode == Opcode::st);
         });
}

std::size_t rounds_to_join(const Block& block, BlockId id, Indices& indices, const Tuning& tuning) {
  std::size_t registers = 0;
  for (const Operation& operation : block.operations) {
    if (operation.opcode() == Opcode::ld && is_plain_access(operation))
      registers += registers_filled(operation);
  }
  if (registers == 0 || std::ranges::none_of(block.operations, holds_up_loads)) return 0;
  std::size_t rounds = std::min({most_rounds_in_one, tuning.early_registers / registers,
                                 longest_unrolled_loop / block.operations.size()});
  for (const Phi& phi : block.phis) {
    for (const auto& [term, factor] : indices.bits(phi.result).terms) {
      const Term& counter = indices.term(term);
      if (counter.kind == Term::Kind::counter && counter.loop == id)
        rounds = std::min<std::size_t>(rounds, counter.range.high + 1);
    }
  }
  return std::bit_floor(rounds);
}

std::vector<ShortLoop> find_short_loops(const Candidate& candidate, const Cluster& cluster) {
  const Program& program = candidate.program;
  std::optional<Indices> indices;
  std::vector<ShortLoop> loops;
  for (const BlockId id : program.kernel().layout) {
    const Block& block = program.kernel().blocks[id];
    if (!block.exit || block.exit->category() != Category::branch || !block.exit->guard ||
        (block.targets[0] == id) == (block.next == id) || !keeps_to_itself(block))
      continue;
    if (!indices) indices.emplace(program, known_shape(candidate, cluster));
    ShortLoop loop{id, rounds_to_join(block, id, *indices, cluster.tuning)};
    if (loop.rounds > 1 && find_steering(program, loop)) loops.push_back(std::move(loop));
  }
  return loops;
}

/// The loop gets three more blocks: the test of the rounds to come, those rounds, and the way out of both.
class Unroller {
 public:
  Unroller(Program& program, const ShortLoop& loop)
      : program_(program),
        kernel_(program.kernel()),
        loop_(loop),
        original_(kernel_.blocks[loop.id]),
        goes_on_if_taken_(original_.targets[0] == loop.id),
        after_(split_edge(kernel_, loop.id, goes_on_if_taken_ ? original_.next : original_.targets[0])),
        test_id_(after_ + 1),
        body_id_(after_ + 2) {}

  void run() {
    for (const Phi& phi : original_.phis) test_.phis.push_back({fresh(phi.result), phi.inputs});
    Builder testing(program_, test_.operations);
    Value has_all = no_value;
    for (std::size_t round = 1; round < loop_.rounds; ++round) {
      copy_round();
      const Guard stays = staying();
      const Value own =
          stays.negated ? testing.compute(Opcode::not_, {}, Type::pred, {stays.predicate}) : stays.predicate;
      has_all = round == 1 ? own : testing.compute(Opcode::and_, {}, Type::pred, {has_all, own});
      const std::vector<Value> next = carried();
      for (std::size_t i = 0; i < next.size(); ++i) copies_[original_.phis[i].result] = next[i];
    }
    copy_round();
    test_.exit = bare_operation(Opcode::bra, {}, {has_all, true});
    test_.targets = {loop_.id};
    test_.next = body_id_;
    body_.exit = bare_operation(Opcode::bra, {}, staying());
    body_.targets = {test_id_};
    body_.next = after_;
    enter_through_test();
    kernel_.blocks.push_back(std::move(test_));
    kernel_.blocks.push_back(std::move(body_));
    kernel_.layout.insert(std::ranges::find(kernel_.layout, loop_.id), {test_id_, body_id_});
    join_results();
  }

 private:
  Value fresh(Value value) {
    if (!program_.is_temporary(value)) return value;
    const ValueInfo info = program_.values[value];
    return copies_[value] = program_.add(info);
  }

  Value latest(Value value) const {
    const auto found = copies_.find(value);
    return found != copies_.end() ? found->second : value;
  }

  Guard staying() const {
    const Guard& guard = original_.exit->guard;
    return {latest(guard.predicate), guard.negated == goes_on_if_taken_};
  }

  std::vector<Value> carried() const {
    std::vector<Value> values;
    for (const Phi& phi : original_.phis) values.push_back(latest(carried_by(phi, loop_.id)));
    return values;
  }

  void copy_round() {
    for (Operation operation : original_.operations) {
      const bool steers = std::ranges::any_of(operation.results,
                                              [&](Value result) { return loop_.steering.contains(result); });
      for_each_use(operation, [&](Value& value) { value = latest(value); });
      for (Value& result : operation.results) result = fresh(result);
      (steers ? test_ : body_).operations.push_back(std::move(operation));
    }
  }

  void enter_through_test() {
    for (const BlockId id : kernel_.layout) {
      if (id == loop_.id) continue;
      std::ranges::replace(kernel_.blocks[id].targets, loop_.id, test_id_);
      if (kernel_.blocks[id].next == loop_.id) kernel_.blocks[id].next = test_id_;
    }
    const std::vector<Value> next = carried();
    for (std::size_t i = 0; i < next.size(); ++i) {
      *std::ranges::find(test_.phis[i].inputs, loop_.id, &Phi::Input::from) = {body_id_, next[i]};
      kernel_.blocks[loop_.id].phis[i].inputs = {{test_id_, test_.phis[i].result},
                                                 {loop_.id, carried_by(original_.phis[i], loop_.id)}};
    }
  }

  /// What follows the loop takes each of its values from the copy that ran last.
  void join_results() {
    std::map<Value, Value> joined;
    const auto join = [&](Value& value) {
      if (!copies_.contains(value)) return;
      const auto [place, is_new] = joined.try_emplace(value);
      if (is_new) place->second = program_.add(ValueInfo(program_.values[value]));
      value = place->second;
    };
    for (const BlockId id : kernel_.layout) {
      if (id == loop_.id) continue;
      for (Phi& phi : kernel_.blocks[id].phis) {
        for (Phi::Input& input : phi.inputs) join(input.value);
      }
      for_each_in_block(kernel_.blocks[id], [&](Operation& operation) { for_each_use(operation, join); });
    }
    for (const auto& [value, result] : joined)
      kernel_.blocks[after_].phis.push_back({result, {{loop_.id, value}, {body_id_, latest(value)}}});
  }

  Program& program_;
  Procedure& kernel_;
  const ShortLoop& loop_;
  const Block original_;
  bool goes_on_if_taken_;
  BlockId after_, test_id_, body_id_;
  Block test_, body_;
  std::unordered_map<Value, Value> copies_;  // of the loop's values, in the latest round
};

bool has_loops_to_unroll(const Candidate& candidate, const Cluster& cluster) {
  return !find_short_loops(candidate, cluster).empty();
}

void check_unrolling(const Candidate& candidate, const Cluster& cluster) {
  require_movable_accesses(candidate, cluster);
  if (Exposure(candidate.program).depends_on_dead_code())
    refuse(Obstacle::other, {}, "the assembler may combine operations across its branches");
}

std::string unroll_loops(Candidate& candidate, const Cluster& cluster) {
  expose(candidate);
  const std::vector<ShortLoop> loops = find_short_loops(candidate, cluster);
  for (const ShortLoop& loop : loops) Unroller(candidate.program, loop).run();
  return fmt::format("loops unrolled: {}", loops.size());
}

}  // namespace

extern const Pass unroll_pass{.name = "unroll",
                              .failure = "not unrolled",
                              .is_wanted = has_loops_to_unroll,
                              .check = check_unrolling,
                              .apply = unroll_loops};

}  // namespace ptxbind::ir
