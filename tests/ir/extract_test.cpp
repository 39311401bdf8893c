#include "ir/extract.hpp"

#include "ir/kernels.hpp"
#include "ir/launches.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;
using namespace ptxbind::test;

namespace {

std::string refusal(const KernelParts& parts) {
  const Module module = kernel(parts);
  return extract(Index(module), "k").reason();
}

}  // namespace

TEST_CASE("an extracted kernel has what it needs and nothing else") {
  const Module whole = kernel({R"(call (%r1), outer, (); st.shared.u32 [tile], %r1; ld.shared.u32 %r2, [tile];
                                  st.global.u32 [%ai], %r2;)",
                               R"(.global .u32 counter; .shared .u32 tile; .shared .u32 other_tile;
                                  .global .u32 __cudart_table[2] = {5, 6};
                                  .func (.reg .b32 r) inner() { ld.global.u32 r, [__cudart_table+4]; ret; }
                                  .func (.reg .b32 r) outer() { .reg .b32 counter; call (counter), inner, (); mov.b32 r, counter; ret; }
                                  .func unused() { red.global.add.u32 [counter], 1; ret; })"});
  const Module part = granted(extract(Index(whole), "k"));
  CHECK(part.functions.size() == 3);
  CHECK(part.variables.size() == 2);
  CHECK(has_state(whole));
  CHECK_FALSE(has_state(part));
  const auto values = arguments(array(0), array(1), array(2), 1, 1.0F);
  check_same_outcome({{whole, {}, values}}, {{part, {}, values}});
}

TEST_CASE("a register or a label hides a function of its name") {
  CHECK(refusal({".reg .u32 k; mov.u32 k, %n; bra f; f: st.global.u32 [%ai], k;", ".func f() { ret; }"})
            .empty());
}

TEST_CASE("a kernel that shares state or addresses with its module is not extracted") {
  CHECK(refusal({"call f;", ".const .u32 gain; .func f() { .reg .b32 r; ld.const.u32 r, [gain]; }"}) ==
        "it uses the module variable gain");
  CHECK_THAT(refusal({"mov.u64 %d1, $str;", ".visible .global .b8 $str[1] = {0};"}), mentions("$str"));
  CHECK_THAT(refusal({"mov.u64 %d1, f;", ".func f() { ret; }"}), mentions("takes the address of f"));
  CHECK_THAT(refusal({"prototype: .callprototype _ (); call %a, (), prototype;"}),
             mentions("calls through a pointer"));
  CHECK_THAT(refusal({"call cudaLaunchDevice;", ".extern .func cudaLaunchDevice();"}),
             mentions("does not define"));
  CHECK(refusal({.target = "sm_80, debug"}) == "it is compiled for debugging");
}

TEST_CASE("printf does not stop a kernel from being extracted") {
  CHECK(refusal({"mov.u64 %d1, $str; call vprintf;", ".extern .func vprintf(); .global .b8 $str[1] = {0};"})
            .empty());
}

TEST_CASE("each of 5,000 kernels is extracted through one index") {
  std::string text = ".func shared() { ret; }\n";
  for (int i = 0; i < 5000; ++i) text += ".entry k" + std::to_string(i) + "() { call shared; ret; }\n";
  const Module module = module_of(text);
  const Index index(module);
  for (int i = 0; i < 5000; ++i) REQUIRE(extract(index, "k" + std::to_string(i))->functions.size() == 2);
  CHECK_THROWS_WITH(extract(index, "shared"), "the module defines no kernel 'shared'");
}
