#include "ir/analysis/effects.hpp"

#include "ir/analysis/origins.hpp"
#include "ir/kernels.hpp"
#include "ir/launches.hpp"
#include "ir/ssa/lift.hpp"
#include "support/test.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;

namespace {

// "rw,r,-" for three pointers, with "!" for a read that may be stale, then each variable and "prints"; or the
// reason why that is not known.
std::string summary(const Module& module, const std::vector<Slot>& pointers) {
  const Effects found = effects(Index(module), entry(module).name, pointers);
  const auto letters = [](const AccessSet& set) {
    return std::string(set.reads ? (set.writes ? "rw" : "r") : (set.writes ? "w" : "-")) +
           (set.may_read_stale ? "!" : "");
  };
  std::string text;
  for (const AccessSet& set : found.pointers) {
    if (found.unknown) CHECK((set.reads && set.writes));
    text += (text.empty() ? "" : ",") + letters(set);
  }
  for (const auto& [name, set] : found.variables) text += ' ' + name + ':' + letters(set);
  return found.unknown ? found.unknown->text() : text + (found.has_output ? " prints" : "");
}

std::string summary(const std::string& body, const std::string& before = {}) {
  return summary(test::kernel({body, before}), {{0}, {1}, {2}});
}

const auto untraced = mentions("may not come from a pointer argument");

}  // namespace

TEST_CASE("loads read, stores write and atomics do both") {
  CHECK(summary("ld.global.nc.f32 %f1, [%bi]; st.global.f32 [%ai+4], %f1;") == "w,r,-");
  CHECK(summary("atom.global.add.f32 %f1, [%a], %s; red.add.u32 [%c], 1;") == "rw,-,rw");
  CHECK(summary("cp.async.ca.shared.global [tile], [%bi], 4; cp.async.wait_all;", ".shared .f32 tile;") ==
        "-,r,-");
  CHECK(summary("wmma.store.d.sync.aligned.row.m16n16k16.global.f16 [%c], {%r1, %r2, %r3, %r4}, 16;") ==
        "-,-,w");
  CHECK(summary("st.global.u64 [%a], %b; setp.eq.u64 %p1, %c, 0;") == "w,-,-");
}

TEST_CASE("pointers are followed through loops, selections and differences") {
  CHECK(summary("mov.b64 %d1, %a; loop: st.u8 [%d1], 0; add.s64 %d1, %d1, 1; setp.lt.u64 %p1, %d1, %b; "
                "@%p1 bra loop;") == "w,-,-");
  CHECK(summary("selp.b64 %d1, %a, %c, %p1; st.global.u32 [%d1], 0;") == "w,-,w");
  CHECK(summary("mov.b64 %d1, %a; loop: st.u8 [%d1], 0; mov.b64 %d1, %d2; mov.b64 %d2, %b; bra loop;") ==
        "w,w,-");
  CHECK(summary("sub.s64 %d1, %b, %a; add.s64 %d2, %ai, %d1; st.u32 [%d2], 0;") == "w,w,-");
  CHECK(summary("ld.u32 %r1, [%bi]; mad.wide.s32 %d1, %r1, 4, %a; and.b64 %d2, %d1, -16; st.u32 [%d2], 0;") ==
        "w,r,-");
}

TEST_CASE("an address that may come from anywhere else makes the effects unknown") {
  CHECK_THAT(summary("ld.global.u64 %d1, [%a]; st.global.u32 [%d1], 0;"), untraced);
  CHECK_THAT(summary("ld.global.u64 %d1, [%a]; selp.b64 %d2, %d1, %b, %p1; ld.u32 %r1, [%d2];"), untraced);
  CHECK_THAT(summary("ld.u64 %d1, [%b]; sub.s64 %d2, %d1, %a; add.s64 %d3, %a, %d2; st.u32 [%d3], 0;"),
             untraced);
  CHECK_THAT(summary("xor.b64 %d1, %a, %b; st.u32 [%d1], 0;"), untraced);
  CHECK_THAT(summary("mov.b64 {%r1, %r2}, %a; mov.b64 %d1, {%r1, %n}; st.u32 [%d1], 0;"), untraced);
  CHECK_THAT(summary("st.global.u32 [4096], 0;"), untraced);
  CHECK_THAT(summary(test::kernel({"st.global.u32 [%bi], 0;"}), {{0}}), untraced);
}

TEST_CASE("shared and local memory are the kernel's own, through generic addresses too") {
  CHECK(
      summary(
          R"(.local .b8 frame[16]; mov.u64 %d1, frame; cvta.local.u64 %d2, %d1; or.b64 %d3, %d2, 4; st.u32 [%d3], 1;
                   cvta.shared.u64 %d4, tile; st.volatile.u32 [%d4], 1; bar.sync 0;
                   shfl.sync.down.b32 %r1|%p1, %n, 1, 31, -1; selp.b64 %d5, %d4, %bi, %p1; ld.u32 %r2, [%d5];)",
          ".shared .b8 tile[64];") == "-,r,-");
}

TEST_CASE("pointers are followed into functions and back") {
  const std::string next = R"(.func (.param .b64 out) next(.param .b64 in) {
    .reg .b64 p; .reg .b32 r; ld.param.u64 p, [in]; ld.u32 r, [p]; add.s64 p, p, 4; st.param.b64 [out], p; ret; })";
  CHECK(summary("{ .param .b64 x, y; st.param.b64 [x], %b; call (y), next, (x); ld.param.b64 %d1, [y]; } "
                "st.u32 [%d1], 0;",
                next) == "-,rw,-");
  CHECK(summary("call clear, (%c);", ".func clear(.reg .b64 p) { st.u32 [p], 0; call clear, (p); }") ==
        "-,-,w");
  CHECK_THAT(
      summary("{ .param .b64 x; st.param.b64 [x], %b; call swap, (x); }", R"(.func swap(.param .b64 in) {
    .reg .b64 p, q; mov.b64 q, in; st.local.u64 [q], 4096; ld.param.u64 p, [in]; st.u32 [p], 0; })"),
      untraced);
}

TEST_CASE("pointers in a struct are found at fixed places only") {
  const auto in_struct = [](const std::string& body) {
    return summary(test::module_of(".entry k(.param .align 16 .b8 s[32]) { .reg .b64 d<5>; " + body + "}"),
                   {{0, 0}, {0, 8}, {0, 24}});
  };
  CHECK(in_struct("ld.param.v2.u64 {d1, d2}, [s]; ld.u64 d3, [d1]; st.u64 [d2], d3;") == "r,w,-");
  CHECK(in_struct("mov.b64 d1, s; add.s64 d2, d1, 16; ld.param.u64 d3, [d2+8]; st.u64 [d3], 0;") == "-,-,w");
  CHECK_THAT(in_struct("ld.param.u64 d1, [s+16]; st.u64 [d1], 0;"), untraced);
  CHECK_THAT(
      in_struct(".reg .pred p; mov.b64 d1, s; @p add.s64 d1, d1, 8; ld.param.u64 d3, [d1]; st.u64 [d3], 0;"),
      untraced);
}

TEST_CASE("an address is seen to be stored, whichever way it takes") {
  const auto stores = [](const std::string& body, const std::string& before = {}) {
    const std::string own = ".local .align 8 .b8 frame[16]; .shared .align 8 .b8 tile[16];";
    return stores_addresses(test::granted(lift(test::kernel({own + body, before}))),
                            std::array<Slot, 2>{{{0}, {1}}});
  };
  const std::string keep = "st.global.u64 [%a], %d1;";
  CHECK(stores("mov.b64 %d1, %bi;" + keep));
  CHECK(stores("atom.global.exch.b64 %d1, [%a], %b;"));
  CHECK(stores("st.local.u64 [frame], %b; ld.local.u64 %d1, [frame];" + keep));
  CHECK(stores("st.shared.u64 [tile], %b; bar.sync 0; cvta.shared.u64 %d2, tile; ld.u64 %d1, [%d2];" + keep));
  CHECK(stores("div.u64 %d2, %b, 384; mul.lo.u64 %d1, %d2, 384;" + keep));
  CHECK(stores("ld.param.u32 %r1, [b+4]; st.global.u32 [%a+4], %r1;"));
  CHECK(stores("mov.b64 {%r1, %r2}, %b; shfl.sync.idx.b32 %r1, %r1, 0, 31, -1; mov.b64 %d1, {%r1, %r2};" +
               keep));
  CHECK(stores("call (%d1), same, (%b);" + keep, ".func (.reg .b64 q) same(.reg .b64 p) { mov.b64 q, p; }"));

  CHECK_FALSE(stores("mov.b64 %d1, %c;" + keep));
  CHECK_FALSE(stores("st.local.u64 [frame], %b; ld.u64 %d1, [%bi];" + keep));
  CHECK_FALSE(stores("ld.u64 %d2, [%bi]; st.shared.u64 [tile], %d2; ld.shared.u64 %d1, [tile];" + keep));
  CHECK_FALSE(stores("setp.eq.u64 %p1, %b, 0; selp.b64 %d1, 1, 2, %p1;" + keep));
  CHECK_FALSE(stores("sub.s64 %d2, %bi, %b; cvt.rn.f32.s64 %f1, %d2; st.global.f32 [%ai], %f1;"));
}

TEST_CASE("so is an address among a struct's members") {
  const auto stores = [](const std::string& load) {
    const Module module = test::module_of(R"(.entry k(.param .u64 table, .param .align 8 .b8 s[16]) {
      .reg .b64 d<5>; .reg .b32 t; ld.param.u64 d1, [table]; mov.u32 t, %tid.x; mov.b64 d2, s;)" +
                                          load + "st.u64 [d1], d4; }");
    return stores_addresses(test::granted(lift(module)), std::array<Slot, 2>{{{0, 0}, {1, 8}}});
  };
  CHECK(stores("mad.wide.u32 d2, t, 8, d2; ld.param.u64 d4, [d2];"));
  CHECK(stores("cvta.param.u64 d2, d2; ld.u64 d4, [d2+8];"));
  CHECK_FALSE(stores("ld.param.v2.u64 {d4, d3}, [s];"));
}

TEST_CASE("a module variable is one more buffer, but the compiler's tables are none") {
  CHECK(summary("ld.const.f32 %f1, [gain];", ".const .f32 gain = 1.0;") == "-,-,- gain:r");
  CHECK(summary(".global .u32 calls; red.global.add.u32 [calls], 1;") == "-,-,- calls:rw");
  CHECK(summary("cvta.global.u64 %d1, v; selp.b64 %d2, %d1, %b, %p1; st.u32 [%d2], 0;", ".global .u32 v;") ==
        "-,w,- v:w");
  const std::string table = ".global .b8 __cudart_i2opi_f[4] = {1, 2, 3, 4}; .global .u32 unrelated;";
  CHECK(summary("mov.u64 %d1, __cudart_i2opi_f; add.s64 %d2, %d1, %offset; ld.global.u8 %r1, [%d2];",
                table) == "-,-,-");
  CHECK_THAT(summary("st.global.u8 [__cudart_i2opi_f], 0;", table),
             mentions("may write to one of the compiler's constants"));
}

TEST_CASE("what is not known to be harmless makes the effects unknown") {
  CHECK_THAT(summary("call free, (%a);", ".extern .func free(.reg .b64 p);"), mentions("it calls free"));
  CHECK_THAT(summary("call %a, (), prototype;"), mentions("it calls through a pointer"));
  CHECK_THAT(summary("tex.1d.v4.f32.s32 {%f1, %f2, %f3, %f4}, [%a, {%i}];"), mentions("tex.1d"));
  CHECK_THAT(summary("cp.async.bulk.global.shared::cta.bulk_group [%a], [%r1], 16;"),
             mentions("is not known"));
  CHECK_THAT(summary("invented.b32 %r1, %r2;"), mentions("invented.b32 is not known (line"));
  CHECK_THAT(summary("mov.u32 %r1, %envreg2;"), mentions("it reads %envreg2"));
  const std::string signal =
      GENERATE("ld.volatile.global.u32 %r1, [%a];", "ld.relaxed.gpu.u32 %r1, [%a];",
               "st.release.sys.u32 [%a], 1;", "atom.acquire.gpu.exch.b32 %r1, [%a], 1;", "membar.gl;");
  CHECK_THAT(summary(signal), mentions("may synchronise"));
}

TEST_CASE("printf and assert are effects of their own") {
  const auto printing = [](const std::string& format, const std::string& bytes) {
    return summary("ld.u32 %r1, [%bi]; cvta.global.u64 %d1, $str; call vprintf, (" + format + ", %d2);",
                   ".extern .func vprintf(.reg .b64 f, .reg .b64 v); .global .b8 $str[5] = {" + bytes + "};");
  };
  CHECK(printing("%d1", "37, 100, 115") == "-,r,- prints");                       // "%ds"
  CHECK(printing("%d1", "37, 37, 115") == "-,r,- prints");                        // "%%s"
  CHECK_THAT(printing("%d1", "37, 45, 57, 115"), mentions("may read a string"));  // "%-9s"
  CHECK_THAT(printing("%a", "37, 100"), mentions("may read a string"));
  CHECK(summary("@%p1 call __assertfail; st.u32 [%ai], 0;", ".extern .func __assertfail();") ==
        "w,-,- prints");
}

TEST_CASE("a read-only load that may follow a store is reported") {
  CHECK(summary("ld.global.nc.f32 %f1, [%bi]; st.f32 [%ai], %f1; ld.global.nc.f32 %f1, [%ci];") == "w,r,r!");
  CHECK(summary("loop: ld.global.nc.f32 %f1, [%bi]; st.f32 [%ai], %f1; @%p1 bra loop;") == "w,r!,-");
}

TEST_CASE("the effects of the reference kernels") {
  NEEDS_SHARED();
  CHECK(summary(test::reference_kernel("madd2_wrapper.go"), {{0}, {1}, {3}}) == "w,r,r");
  CHECK(summary(test::reference_kernel("copyunpad_wrapper.go"), {{0}, {4}}) == "w,r");
  CHECK(summary(test::reference_kernel("exchange_wrapper.go"),
                {{0}, {1}, {2}, {3}, {4}, {5}, {6}, {8}, {9}}) == "rw,rw,rw,r,r,r,r,r,r");
}
