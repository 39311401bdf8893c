// Wrappers that need no toolkit: from PTX, from cuda2go, and as the first release wrote them.
#include <ptxbind/ptxbind.hpp>

#include "bare.hpp"
#include "frozen/format1.hpp"
#include "legacy_wrapper.hpp"
#include "support/test.hpp"

using ptxbind::Buffer;

TEST_CASE("a cuda2go wrapper takes its names from Go and its widths from the PTX") {
  Buffer<float> out(1);
  const Buffer<float> in(std::vector<float>{3});
  kernels::offset({}, out, in, 2, 200, -6);
  CHECK(out.to_host()[0] == 200);
  CHECK(kernels::legacy_wrapper_module.kernel("offset").parameters().at(4).name == "N");
  CHECK(kernels::legacy_wrapper_module.image().target == "sm_52");
  CHECK_THROWS_WITH(kernels::offset({}, out, in, 2, 0, 1LL << 40), mentions("1099511627776"));
  CHECK_THROWS_WITH(kernels::offset({}, out, in, 2, 256, 0), mentions("256"));
}

TEST_CASE("bare PTX takes a buffer or an integer for 64 bits, and any value of the right size for bytes") {
  struct Pair {
    int first, second;
  };
  Buffer<long> out(1);
  kernels::bias.set(7);
  kernels::delete_({}, out, 1L << 40, -1, Pair{0, 30});
  CHECK(out.to_host()[0] == (1L << 40) + 36);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<double, ptxbind::Word>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<long*, ptxbind::Word>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<long*, ptxbind::Bytes<8>>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<int, ptxbind::Bytes<8>>);
}

TEST_CASE("an integer of bare PTX must fit its width, with either sign") {
  Buffer<long> out(1);
  const std::array<int, 2> pair{};
  CHECK_NOTHROW(kernels::delete_({}, out, 0, 0xffffffffU, pair));
  CHECK_THROWS_WITH(kernels::delete_({}, out, 0, (1L << 32) + 5, pair), mentions("cannot hold 4294967301"));
  STATIC_REQUIRE_FALSE(std::is_invocable_v<decltype(kernels::delete_), ptxbind::Launch, Buffer<long>&, int,
                                           float, decltype(pair)>);
  STATIC_REQUIRE(std::is_convertible_v<Buffer<long>&, ptxbind::Bytes<8>>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<Buffer<long>&, ptxbind::Bytes<4>>);
}

TEST_CASE("a mangled name in PTX gives the types") {
  Buffer<int> value(std::vector<int>{4});
  kernels::lib::clear<int>({}, value);
  CHECK(value.to_host()[0] == 0);
}

TEST_CASE("files that the first release generated still compile and run") {
  Buffer<float> out(1);
  frozen::gain.set(2);
  frozen::combine({}, out, {frozen::Sign::minus, {1, 5}, out});
  CHECK(out.to_host()[0] == -10);
  frozen::store<float>({}, out, 3);
  CHECK(out.to_host()[0] == 3);
  frozen::store({}, out, 4);
  CHECK(out.to_host()[0] == 4);
  CHECK_THROWS_WITH(frozen::format1_module.kernel("refused")({}, out), mentions("reference"));
}
