#include <ptxbind/kernels/binary.hpp>

#include "arithmetic.hpp"
#include "checks.hpp"
#include "comparison.hpp"
#include "power.hpp"
#include "shapes.hpp"

namespace ptxbind::bundled {
namespace {

template <class T>
bool is_vector(const Operand<T>& operand) {
  return operand.kind == Operand<T>::Kind::vector;
}

/// One instance of the kernel.
template <class T>
struct Variant {
  void (*launch)(const Launch&, Ptr<T>, Ptr<const T>, Ptr<const T>, const BinaryJob&);
  int items;
  int block;
};

template <Operation operation, class T, Form form, int items = binary_items<T, form>>
constexpr Variant<T> variant{
    [](const Launch& launch, Ptr<T> dst, Ptr<const T> left, Ptr<const T> right, const BinaryJob& job) {
      if constexpr (operation < Operation::pow) {
        arithmetic::binary<operation, T, form, items>(launch, dst, left, right, job);
      } else if constexpr (operation == Operation::pow) {
        power::binary<operation, T, form, items>(launch, dst, left, right, job);
      } else {
        comparison::binary<operation, T, form, items>(launch, dst, left, right, job);
      }
    },
    items,
    operation == Operation::pow ? 128 : 256};  // Small blocks overlap loads with long arithmetic better.

template <class T, Form form>
Variant<T> power_variant(std::size_t count) {
  constexpr std::size_t long_vector = 1 << 22;
  if constexpr (form != Form::scalar_scalar) {
    if (count >= long_vector) return variant<Operation::pow, T, form, long_power_items<T>>;
  }
  return variant<Operation::pow, T, form>;
}

template <class T, Form form>
Variant<T> choose(Operation operation, std::size_t count) {
  switch (operation) {
    case Operation::add:
      return variant<Operation::add, T, form>;
    case Operation::sub:
      return variant<Operation::sub, T, form>;
    case Operation::mul:
      return variant<Operation::mul, T, form>;
    case Operation::div:
      return variant<Operation::div, T, form>;
    case Operation::pow:
      return power_variant<T, form>(count);
    case Operation::gt:
      return variant<Operation::gt, T, form>;
    case Operation::gte:
      return variant<Operation::gte, T, form>;
    case Operation::lt:
      return variant<Operation::lt, T, form>;
    case Operation::lte:
      return variant<Operation::lte, T, form>;
    case Operation::eq:
      return variant<Operation::eq, T, form>;
    case Operation::ne:
      return variant<Operation::ne, T, form>;
  }
  fail("binary: {} is not an Operation", static_cast<int>(operation));
}

template <class T>
Variant<T> choose(Operation operation, std::size_t count, const Operand<T>& left, const Operand<T>& right) {
  if (is_vector(left)) {
    return is_vector(right) ? choose<T, Form::vector_vector>(operation, count)
                            : choose<T, Form::vector_scalar>(operation, count);
  }
  return is_vector(right) ? choose<T, Form::scalar_vector>(operation, count)
                          : choose<T, Form::scalar_scalar>(operation, count);
}

template <class T>
void check_operand(const Checks& check, const Extent& dst, const char* name, const Operand<T>& operand) {
  if (is_vector(operand)) check.elementwise(dst, {name, operand.memory});
  if (operand.kind == Operand<T>::Kind::device_scalar) check.size({name, operand.memory}, 1, "a scalar has");
}

template <class T>
void run(Operation operation, const Span<T>& dst, const Operand<T>& left, const Operand<T>& right,
         Queue queue) {
  constexpr Checks check("binary");
  const Extent written("the destination", dst);
  check_operand(check, written, "the left operand", left);
  check_operand(check, written, "the right operand", right);
  if (!is_vector(left) && !is_vector(right)) check.size(written, 1, "two scalars give");
  const Variant<T> kernel = choose(operation, dst.size(), left, right);

  const auto launch_on = [&](std::size_t first, std::size_t count) {
    if (count == 0) return;
    const auto part_of = [&](const Operand<T>& operand) {
      return pointer(is_vector(operand) ? part(operand.memory, first, count) : operand.memory);
    };
    const Span<T> out = part(dst, first, count);
    const BinaryJob job{
        .count = count, .left = left.value, .right = right.value, .lead = count > 1 ? lead_for(out) : 0};
    const Launch launch =
        count > 1 ? spread(count + job.lead, kernel.items, queue, kernel.block) : Launch{.queue = queue};
    kernel.launch(launch, pointer(out), part_of(left), part_of(right), job);
  };

  const Operand<T>& other = is_vector(left) ? right : left;
  const Extent scalar("the scalar", other.memory);
  if (is_vector(other) || !scalar.overlaps(written)) return launch_on(0, dst.size());

  // The scalar is overwritten last, and alone.
  const std::size_t index = (scalar.begin - written.begin) / sizeof(T);
  launch_on(0, index);
  launch_on(index + 1, dst.size() - index - 1);
  launch_on(index, 1);
}

}  // namespace

void binary(Operation operation, Span<float> dst, const Operand<float>& left, const Operand<float>& right,
            Queue queue) {
  run(operation, dst, left, right, queue);
}

void binary(Operation operation, Span<double> dst, const Operand<double>& left, const Operand<double>& right,
            Queue queue) {
  run(operation, dst, left, right, queue);
}

}  // namespace ptxbind::bundled
