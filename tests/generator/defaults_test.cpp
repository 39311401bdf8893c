// Whatever a call or an initialiser leaves out means what it does in the source, or does not compile.
#include "defaults.hpp"

#include <array>
#include <cmath>
#include <vector>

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

TEST_CASE("a mirror of a type with a constructor takes its members by name") {
  kernels::Size size;
  size.width = 4;
  size.height = 2;
  kernels::Frame frame;
  frame.outer = {};
  frame.inner = {.width = 0, .height = 100};
  const Buffer<kernels::Frame> frames(std::vector{frame, kernels::Frame{size, {}}});
  kernels::Colour<int> colour;
  colour.red = 0;
  colour.green = 100'000;
  Buffer<int> out(1);
  kernels::area({}, out, size, frames, {.width = 0, .height = 0, .depth = 1000}, {.whole = 10'000}, colour);
  CHECK(out.to_host()[0] == 111'142);
  CHECK(frames.to_host()[1].outer.width == 4);
}

TEST_CASE("a mirror takes a list that the source's constructor reads in the same way") {
  Buffer<int> out(1);
  kernels::digits({}, out, {4, 2});
  CHECK(out.to_host()[0] == 42);
}

TEST_CASE("a launch by name takes no mirror of another struct") {
  const ptxbind::Kernel area = kernels::defaults_module.kernel("area");
  const ptxbind::Kernel tallest = kernels::defaults_module.kernel("tallest");
  const auto call = [](const auto& kernel, auto&& out, auto&& size, auto&& frames) {
    kernel({}, out, size, frames, kernels::Picture{}, kernels::Bits{}, kernels::Colour<int>{});
  };
  Buffer<int> out(1);
  const Buffer<kernels::Frame> frames(1);
  call(area, out, kernels::Size{.width = 4, .height = 2}, frames);
  CHECK(out.to_host()[0] == 42);
  call(area, out, std::array{5, 3}, frames);
  CHECK(out.to_host()[0] == 53);
  const Buffer<kernels::Size> sizes(std::vector<kernels::Size>{{}, {.width = 0, .height = 7}});
  tallest({}, out, sizes);
  CHECK(out.to_host()[0] == 7);

  const auto other = mentions("argument 2 (Size size) cannot take the mirror of Gain");
  CHECK_THROWS_WITH(call(area, out, kernels::Gain{}, frames), other);
  CHECK_THROWS_WITH(call(ptxbind::BakedKernel(area, {}), out, kernels::Gain{}, frames), other);
  Buffer<kernels::Span> spans(2);
  CHECK_THROWS_WITH(tallest({}, out, spans), mentions("cannot take the mirror of Span"));
  CHECK_THROWS_WITH(tallest({}, out, spans.subspan(0, 2)), mentions("cannot take the mirror of Span"));
  CHECK(out.to_host()[0] == 7);
}

TEST_CASE("a pointer member takes no temporary buffer") {
  using Member = ptxbind::DevicePointer<const int>;
  STATIC_REQUIRE(std::is_assignable_v<Member&, Buffer<int>&>);
  STATIC_REQUIRE(std::is_assignable_v<Member&, const Buffer<int>&>);
  STATIC_REQUIRE(std::is_assignable_v<Member&, ptxbind::Slice<int>>);
  STATIC_REQUIRE_FALSE(std::is_assignable_v<Member&, Buffer<int>>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<const Buffer<int>, Member>);
}
