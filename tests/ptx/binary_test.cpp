#include <cmath>
#include <limits>

#include "arrays.hpp"
#include "reference.hpp"

namespace ptxbind::test {
namespace {

using namespace bundled;

std::vector<Operation> all_operations() {
  std::vector<Operation> operations;
  for (std::size_t i = 0; i < operation_names.size(); ++i) operations.push_back(static_cast<Operation>(i));
  return operations;
}

const char* name_of(Operation operation) { return operation_names.at(static_cast<std::size_t>(operation)); }

template <class T>
T apply(Operation operation, T a, T b) {
  switch (operation) {
    case Operation::add:
      return a + b;
    case Operation::sub:
      return a - b;
    case Operation::mul:
      return a * b;
    case Operation::div:
      return a / b;
    case Operation::pow:
      return std::pow(a, b);
    case Operation::gt:
      return a > b;
    case Operation::gte:
      return a >= b;
    case Operation::lt:
      return a < b;
    case Operation::lte:
      return a <= b;
    case Operation::eq:
      return a == b;
    default:
      return a != b;
  }
}

/// How many results are wrong. An operand of one element stands for all. Powers may be 4 ulps off.
template <class T>
std::size_t count_wrong(Operation operation, const std::vector<T>& results, const std::vector<T>& a,
                        const std::vector<T>& b) {
  const T tolerance = operation == Operation::pow ? 4 * std::numeric_limits<T>::epsilon() : 0;
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const T expected = apply(operation, a[i % a.size()], b[i % b.size()]);
    const bool right = results[i] == expected || (std::isnan(results[i]) && std::isnan(expected)) ||
                       std::abs(results[i] / expected - 1) <= tolerance;
    wrong += right ? 0 : 1;
  }
  return wrong;
}

/// Random, with enough special values that they meet each other.
template <class T>
std::vector<T> operand_values(std::size_t count, unsigned seed) {
  constexpr T infinity = std::numeric_limits<T>::infinity();
  constexpr std::array<T, 8> special{0,    -0.0,     1,         -3,
                                     0.75, infinity, -infinity, std::numeric_limits<T>::quiet_NaN()};
  std::vector<T> values = random_values<T>(count, seed);
  for (T& value : values) {
    if (value < 0) value = special.at(static_cast<std::size_t>(-value * 1000) % special.size());
  }
  return values;
}

TEMPLATE_TEST_CASE("Every binary operation is right in every form", "", float, double) {
  NEEDS_FAMILIES();
  using T = TestType;
  for (const VectorCase& vector : affordable(vector_cases(), 4'200'000)) {
    const auto as = operand_values<T>(vector.count, 1), bs = operand_values<T>(vector.count, 2);
    const Guarded a(as, vector.placement, 0), b(bs, vector.placement, 1), dst(as, vector.placement, 2);
    const Buffer<T> on_device{T(0.75)};
    // Operations share their indexing, except that powers have their own for long vectors.
    const std::vector long_operations{vector.count > 4'000'000 ? Operation::pow : Operation::sub};
    for (const Operation operation : vector.count > 5000 ? long_operations : all_operations()) {
      INFO(name_of(operation) << " of " << vector.name());
      const auto result = [&](const Operand<T>& left, const Operand<T>& right) {
        dst.fill(-5);
        binary(operation, dst, left, right);
        return dst.values();
      };
      CHECK(count_wrong<T>(operation, result(a, b), as, bs) == 0);
      CHECK(count_wrong<T>(operation, result(a, scalar(on_device)), as, {0.75}) == 0);
      CHECK(count_wrong<T>(operation, result(scalar(on_device), b), {0.75}, bs) == 0);
      CHECK(count_wrong<T>(operation, result(a, T(1.1)), as, {T(1.1)}) == 0);
      CHECK(count_wrong<T>(operation, result(T(1.1), b), {T(1.1)}, bs) == 0);
    }
  }
}

TEMPLATE_TEST_CASE("In place, each form overwrites what the reference does, with its bits", "", float,
                   double) {
  NEEDS_FAMILIES();
  NEEDS_NVCC();
  NEEDS_SHARED();
  using T = TestType;
  const ReferenceBinary reference(shared_path("reference"), nvcc_path());
  for (const Operation operation : all_operations()) {
    for (const std::string form : {"vv", "vs", "sv", "ss"}) {
      INFO(name_of(operation) << " " << form);
      const auto as = form[0] == 'v' ? operand_values<T>(1500, 1) : std::vector<T>{1.5};
      const auto bs = form[1] == 'v' ? operand_values<T>(1500, 2) : std::vector<T>{0.75};
      Buffer<T> a(as), b(bs), their_a(as), their_b(bs);
      if (form == "vv") binary_in_place(operation, a, b);
      if (form == "vs") binary_in_place(operation, a, scalar(b));
      if (form == "sv") binary_in_place(operation, scalar(a), b);
      if (form == "ss") binary_in_place(operation, scalar(a), scalar(b));
      const std::size_t count = std::max(as.size(), bs.size());
      reference.kernel(operation, form, sizeof(T))(linear(count), their_a, their_b, count);
      CHECK(same_bits(a.to_host(), their_a.to_host()));
      CHECK(same_bits(b.to_host(), their_b.to_host()));
    }
  }
}

TEST_CASE("Two scalars are combined exactly once, wherever they are") {
  NEEDS_FAMILIES();
  Buffer<double> value{10};
  binary_in_place(Operation::add, scalar(value), scalar(value));
  CHECK(value.to_host()[0] == 20);
  binary_in_place(Operation::sub, scalar(value), 0.1);
  CHECK(value.to_host()[0] == 20 - 0.1);
  binary(Operation::div, value, 1, 3);
  CHECK(value.to_host()[0] == 1.0 / 3);
}

TEST_CASE("A scalar inside the destination keeps its old value for every element") {
  NEEDS_FAMILIES();
  const std::size_t index = GENERATE(0, 1, 20'000, 49'998, 49'999);
  const auto values = random_values<float>(50'000, 1);
  const Guarded x(values, Placement::unaligned);
  binary_in_place(Operation::div, x, scalar(x.subspan(index, 1)));
  CHECK(count_wrong(Operation::div, x.values(), values, {values[index]}) == 0);

  const Buffer<float> other(values);
  x.upload(values);
  binary(Operation::sub, x, scalar(x.subspan(index, 1)), other);
  CHECK(count_wrong(Operation::sub, x.values(), {values[index]}, values) == 0);
}

TEST_CASE("binary refuses other sizes and a shifted overlap, and writes nothing") {
  NEEDS_FAMILIES();
  const auto values = random_values<float>(10, 1);
  Buffer<float> x(values), shorter(9);
  constexpr Operation add = Operation::add;
  CHECK_THROWS_WITH(binary_in_place(add, x, shorter),
                    "binary: the right operand has 9 elements, but the destination has 10");
  CHECK_THROWS_WITH(binary(add, x, shorter, 1), mentions("the left operand has 9 elements"));
  CHECK_THROWS_WITH(binary_in_place(add, x, scalar(shorter)), mentions("but a scalar has 1"));
  CHECK_THROWS_WITH(binary_in_place(add, x, scalar(x.subspan(0, 0))), mentions("but a scalar has 1"));
  CHECK_THROWS_WITH(binary(add, x, 1, 2), mentions("two scalars give 1"));
  CHECK_THROWS_WITH(binary_in_place(add, x.subspan(1), x.subspan(0, 9)),
                    mentions("overlaps the right operand"));
  CHECK_THROWS_WITH(binary_in_place(static_cast<Operation>(11), x, x), mentions("11 is not an Operation"));
  CHECK(x.to_host() == values);
}

}  // namespace
}  // namespace ptxbind::test
