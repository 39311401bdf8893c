#include "random_program.hpp"

#include <numeric>

namespace ptxbind::test {
namespace {

using Kind = Operation::Kind;

bool are_apart(Place first, int first_size, Place second, int second_size) {
  return first.array != second.array || first.offset + first_size <= second.offset ||
         second.offset + second_size <= first.offset;
}

bool is_race_free(const Operation& op) {
  const auto same_or_apart = [&](Place place) {
    return place == op.out || are_apart(op.out, op.n, place, op.n);
  };
  if (op.kind != Kind::launch && op.kind != Kind::direct_launch) return are_apart(op.out, op.n, op.a, op.n);
  switch (op.kernel->kind) {
    case KernelKind::broadcast:
      return !op.b_is_null && same_or_apart(op.a) && are_apart(op.out, op.n, op.b, 1);
    case KernelKind::stencil:
      return are_apart(op.out, op.n, {op.a.array, op.a.offset - 1}, op.n + 2);
    case KernelKind::atomic:
      return are_apart(op.out, 8, op.a, op.n);
    default:
      return same_or_apart(op.a) && same_or_apart(op.b);
  }
}

class Composer {
 public:
  Composer(std::mt19937& random, const std::vector<RandomKernel>& kernels)
      : random_(random), kernels_(kernels) {}

  Iteration first_iteration() {
    usual_n_ = size();
    usual_block_ = 32 << below(3);
    usual_offset_odds_ = chance(2) ? 30 : 2;
    swaps_arrays_ = !chance(3);
    theme_ = static_cast<Theme>(below(3));
    Iteration iteration;
    std::iota(iteration.arrays.begin(), iteration.arrays.end(), 0);
    for (int count = 2 + below(7); count > 0; --count) {
      const RandomKernel* previous =
          iteration.operations.empty() ? nullptr : iteration.operations.back().kernel;
      const Operation* feeder = iteration.operations.empty() ? nullptr : &iteration.operations.back();
      iteration.operations.push_back(operation(previous, feeder));
    }
    if (chance(16)) lengthen(iteration.operations);
    if (chance(6)) add_reads(iteration.operations);
    return iteration;
  }

  /// Values change often and the rest seldom, so that plans live long enough to be rewritten.
  void change(Iteration& iteration, bool may_break_plan) {
    if (swaps_arrays_ && chance(2))
      std::swap(iteration.arrays[below(array_count)], iteration.arrays[below(array_count)]);
    for (Operation& op : iteration.operations)
      op.s = chance(2) && op.kind != Kind::captured_call ? factor() : op.s;
    if (!may_break_plan || !chance(2)) return;
    Operation& op = iteration.operations[below(static_cast<int>(iteration.operations.size()))];
    Operation changed = op;
    const int what = below(5);
    if (what == 0) changed.k = 1 + below(5);
    if (what == 1) changed.n = std::max(op.n - 1 - below(3), 1);
    if (what == 2) changed.b_is_null = !op.b_is_null;
    if (what == 3) changed.a = place();
    if (what == 4) changed.out.offset = 1 + below(700);
    if (op.kernel != nullptr && is_race_free(changed)) op = changed;
  }

 private:
  /// Left to chance, few programs would have anything to fuse or merge.
  enum class Theme : std::uint8_t { anything, elementwise, one_kernel };

  /// Makes it a step that is worth starting early.
  void lengthen(std::vector<Operation>& operations) {
    while (operations.size() < 32) {
      const Operation next = operation(operations.back().kernel, &operations.back());
      if (next.kind == Kind::launch || next.kind == Kind::through_temporary ||
          next.kind == Kind::captured_call)
        operations.push_back(next);
    }
    operations.insert(operations.end() - 1, {.kind = Kind::pause, .a = {1}});
    operations.push_back({.kind = Kind::read_at_once, .a = {1}, .n = 1});
  }

  /// Reads that have no launch before them, which a batch learns to make ahead. Some change may come between.
  void add_reads(std::vector<Operation>& operations) {
    const Operation last = operations.back();
    const auto read = [&](Place place) {
      return Operation{.kind = Kind::read_at_once, .a = place, .n = last.n, .k = 1 + below(2)};
    };
    operations.push_back(read(last.a));
    if (chance(2)) operations.push_back(operation(nullptr, &last));
    operations.insert(chance(2) ? operations.begin() : operations.end(), read(last.out));
  }

  int below(int limit) { return static_cast<int>(random_() % limit); }
  bool chance(int in) { return below(in) == 0; }
  float factor() { return 0.3F + static_cast<float>(below(1 << 20)) / (1 << 21); }
  int size() { return chance(2) ? 128 * (1 + below(2)) : 8 + below(300); }

  Place place() {
    constexpr int offsets[] = {2, 17, 385, 400, 769};
    return {below(array_count), chance(usual_offset_odds_) ? offsets[below(5)] : 1};
  }

  const RandomKernel& kernel() {
    const RandomKernel& any = kernels_[below(static_cast<int>(kernels_.size()))];
    const bool suits = theme_ != Theme::elementwise || any.kind == KernelKind::elementwise || chance(4);
    return suits ? any : kernel();
  }

  Operation operation(const RandomKernel* previous, const Operation* feeder) {
    for (;;) {
      Operation op;
      const int rarely = theme_ == Theme::anything ? 1 : 4;
      op.kind = chance(4 * rarely) ? static_cast<Kind>(1 + below(11)) : Kind::launch;
      op.kernel = previous != nullptr && (theme_ == Theme::one_kernel ? !chance(6) : chance(4)) ? previous
                                                                                                : &kernel();
      op.passing =
          chance(4 * rarely) ? static_cast<Operation::Passing>(1 + below(3)) : Operation::Passing::slice;
      op.out = place();
      op.a = feeder != nullptr && theme_ != Theme::one_kernel && chance(2) ? feeder->out : place();
      if (theme_ == Theme::elementwise && chance(2)) op.out = op.a;
      op.b = place();
      op.b_is_null = chance(6);
      op.n = chance(5) ? size() : usual_n_;
      op.k = 1 + below(5);
      op.s = factor();
      op.block = chance(8) ? 32 << below(3) : usual_block_;
      op.layers = op.kernel->uses_y_and_z && (op.kernel->kind == KernelKind::position || chance(8))
                      ? 1 + below(2)
                      : 1;
      if (is_race_free(op)) return op;
    }
  }

  std::mt19937& random_;
  const std::vector<RandomKernel>& kernels_;
  Theme theme_ = Theme::anything;
  /// Otherwise a call with a key has the same buffers often enough to be replayed.
  bool swaps_arrays_ = true;
  int usual_n_ = 0;
  int usual_block_ = 0;
  int usual_offset_odds_ = 0;
};

}  // namespace

std::vector<Iteration> random_program(std::mt19937& random, const std::vector<RandomKernel>& kernels,
                                      int iterations) {
  constexpr int late_iterations = 4;
  Composer composer(random, kernels);
  std::vector program{composer.first_iteration()};
  for (int i = 1; i < iterations; ++i) {
    program.push_back(program.back());
    composer.change(program.back(), i >= iterations - late_iterations || random() % 30 == 0);
  }
  return program;
}

}  // namespace ptxbind::test
