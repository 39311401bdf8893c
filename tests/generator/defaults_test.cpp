// Whatever a call or an initialiser leaves out means what it does in the source, or does not compile.
#include "defaults.hpp"

#include <cmath>

#include <ptxbind/ptxbind.hpp>

#include "support/test.hpp"

using ptxbind::Buffer;

#define COMPILES(T, ...)                                             \
  []<class Out>(Out*) {                                              \
    return requires(Out& out, ptxbind::Launch one) { __VA_ARGS__; }; \
  }(static_cast<Buffer<T>*>(nullptr))

TEST_CASE("template arguments that are left out are the template's defaults") {
  Buffer<int> out(1);
  kernels::stride<int>({}, out);
  CHECK(out.to_host()[0] == 2);
  kernels::stride<int, 5>({}, out);
  CHECK(out.to_host()[0] == 5);
  kernels::stride({}, out);
  CHECK(out.to_host()[0] == 2);
  kernels::lanes<int, 3>({}, out);
  CHECK(out.to_host()[0] == 12);

  CHECK(COMPILES(float, kernels::stride<float, 5>(one, out)));
  CHECK_FALSE(COMPILES(float, kernels::stride<float>(one, out)));
  CHECK_FALSE(COMPILES(float, kernels::stride(one, out)));
  CHECK_FALSE(COMPILES(float, kernels::lanes<float, 3>(one, out)));
  CHECK_FALSE(COMPILES(float, kernels::lanes<float>(one, out)));
  CHECK(COMPILES(int, kernels::rank<int, 4, 4>(one, out)));
  CHECK_FALSE(COMPILES(int, kernels::rank<int>(one, out)));
}

TEST_CASE("a call that needs a default argument does not go to another overload") {
  CHECK(COMPILES(int, kernels::shorter(one, out, 1.0F)));
  CHECK(COMPILES(int, kernels::shorter(one, out, 1, 0)));
  CHECK_FALSE(COMPILES(int, kernels::shorter(one, out, 1)));
}

TEST_CASE("a mirror's members start as the source's do") {
  CHECK(kernels::Gain{.on = false}.factor == 0.1F);
  kernels::Mixer mixer;
  mixer.on = false;
  CHECK((mixer.factor == 0.1F && !mixer.on && mixer.offset == -(1LL << 40)));
  CHECK((mixer.filter == kernels::Filter::sharp && mixer.table.address() == 0));
  CHECK((mixer.stages[0].factor == 4 && !mixer.stages[0].on && mixer.stages[2].on));
  CHECK((mixer.pan.y == -1 && mixer.real == 1.5 && mixer.corners[1].x == 7));

  const kernels::Built built;
  CHECK((built.depth == -3 && std::isinf(built.limit)));

  Buffer<int> out(1);
  Buffer<kernels::Span> span(1);
  kernels::mix({}, out, mixer, built, nullptr, span);
  CHECK(out.to_host()[0] == 11);
  CHECK(span.to_host()[0].to == 6);
}

TEST_CASE("a pointer member takes no temporary buffer") {
  using Member = ptxbind::DevicePointer<const int>;
  STATIC_REQUIRE(std::is_assignable_v<Member&, Buffer<int>&>);
  STATIC_REQUIRE(std::is_assignable_v<Member&, const Buffer<int>&>);
  STATIC_REQUIRE(std::is_assignable_v<Member&, ptxbind::Slice<int>>);
  STATIC_REQUIRE_FALSE(std::is_assignable_v<Member&, Buffer<int>>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<const Buffer<int>, Member>);
}
