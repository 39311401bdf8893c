#include "instruction_forms.hpp"

namespace ptxbind::test {
namespace {

constexpr std::string_view integers = "s16 u16 s32 u32 s64 u64";
constexpr std::string_view all_integers = "s8 u8 s16 u16 s32 u32 s64 u64";
constexpr std::string_view words = "s32 u32 s64 u64";
constexpr std::string_view bits = "b16 b32 b64";
constexpr std::string_view halves = "f16 f16x2 bf16 bf16x2";

// The errors that the PTX ISA states, plus the simulator's own rounding.
constexpr double ulp = 0x1p-23;
constexpr Tolerance two_ulps{2.5 * ulp, 0x1p-148};

// clang-format off
constexpr Family families[] = {
  // Integer arithmetic
  {"<add|sub|mul.lo|mul.hi|div|rem|min|max>.T d, a, b", integers, "T T T"},
  {"<mad.lo|mad.hi|sad>.T d, a, b, c", integers, "T T T T"},
  {"<abs|neg>.T d, a", "s16 s32 s64", "T T"},
  {"mul.wide.T d, a, b", "s16 u16", "u32 T T"},
  {"mul.wide.T d, a, b", "s32 u32", "u64 T T"},
  {"mad.wide.T d, a, b, c", "s16 u16", "u32 T T u32"},
  {"mad.wide.T d, a, b, c", "s32 u32", "u64 T T u64"},
  {"<add.sat|sub.sat|min.relu|max.relu>.T d, a, b", "s32", "T T T"},
  {"mad.hi.sat.T d, a, b, c", "s32", "T T T T"},
  {"mul24.<lo|hi>.T d, a, b", "s32 u32", "T T T"},
  {"mad24.<lo|hi>.T d, a, b, c", "s32 u32", "T T T T"},
  {"<add|min|max>.T d, a, b", "s16x2 u16x2", "u32 u32 u32"},
  {"<min|max>.T.relu d, a, b", "s16x2", "u32 u32 u32"},
  {"vabsdiff4.T.T.T<|.add> d, a, b, c", "u32", "T T T T"},
  {"<dp4a|dp2a.lo|dp2a.hi>.T.<s32|u32> d, a, b, c", "s32 u32", "T T T T"},
  {"add.cc.T d, a, b; addc<|.cc>.T d, d, c; addc.T d, d, e", words, "T T T T T"},
  {"sub.cc.T d, a, b; subc<|.cc>.T d, d, c; subc.T d, d, e", words, "T T T T T"},
  {"mad.<lo|hi>.cc.T d, a, b, c; madc.<lo|hi>.cc.T d, a, e, d; madc.hi.T d, b, e, d", words, "T T T T T"},

  // Bits
  {"<and|or|xor>.T d, a, b", "pred b16 b32 b64", "T T T"},
  {"<not|mov>.T d, a", "pred b16 b32 b64", "T T"},
  {"cnot.T d, a", bits, "T T"},
  {"shl.T d, a, b", bits, "T T u32"},
  {"shr.T d, a, b", "b16 b32 b64 s16 u16 s32 u32 s64 u64", "T T u32"},
  {"shf.<l|r>.<clamp|wrap>.T d, a, b, c", "b32", "T T T T"},
  {"<popc|clz>.T d, a", "b32 b64", "u32 T"},
  {"brev.T d, a", "b32 b64", "T T"},
  {"bfind<|.shiftamt>.T d, a", words, "u32 T"},
  {"and.b32 b, b, 255; and.b32 c, c, 255; bfe.T d, a, b, c", words, "T T u32 u32"},
  {"and.b32 c, c, 255; and.b32 e, e, 255; bfi.T d, a, b, c, e", "b32 b64", "T T T u32 u32"},
  {"bmsk.<clamp|wrap>.T d, a, b", "b32", "T T T"},
  {"szext.<clamp|wrap>.T d, a, b", "s32 u32", "T T u32"},
  {"and.b32 b, b, 31; rem.s32 c, c, 9; fns.T d, a, b, c", "b32", "T T T T"},
  {"lop3.T d, a, b, c, <0x1e|0x80|0x96|0xca|0xe8>", "b32", "T T T T"},
  {"prmt.T<|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16> d, a, b, c", "b32", "T T T T"},
  {"mov.b64 d, {a, b}", "b32", "b64 T T"},
  {"mov.b64 d, {a, b, c, e}", "b16", "b64 T T T T"},
  {"mov.b32 d, {a, b}", "b16", "b32 T T"},
  {"mov.b64 <{d, t}|{t, d}>, a", "b64", "b32 T"},
  {"mov.b32 <{d, _}|{_, d}>, a", "b32", "b16 T"},

  // Single and double precision
  {"<add|sub|mul><|.rn|.rz|.rm|.rp><|.ftz><|.sat>.T d, a, b", "f32", "T T T"},
  {"<add|sub|mul><|.rn|.rz|.rm|.rp>.T d, a, b", "f64", "T T T"},
  {"<fma|mad>.<rn|rz|rm|rp><|.ftz><|.sat>.T d, a, b, c", "f32", "T T T T"},
  {"<fma|mad>.<rn|rz|rm|rp>.T d, a, b, c", "f64", "T T T T"},
  {"div.<rn|rz|rm|rp><|.ftz>.T d, a, b", "f32", "T T T"},
  {"div.<rn|rz|rm|rp>.T d, a, b", "f64", "T T T"},
  {"<rcp|sqrt>.<rn|rz|rm|rp><|.ftz>.T d, a", "f32", "T T"},
  {"<rcp|sqrt>.<rn|rz|rm|rp>.T d, a", "f64", "T T"},
  {"<abs|neg><|.ftz>.T d, a", "f32 f16 f16x2", "T T"},
  {"<abs|neg>.T d, a", "f64 bf16 bf16x2", "T T"},
  {"<min|max><|.ftz><|.NaN><|.xorsign.abs>.T d, a, b", "f32 f16 f16x2", "T T T"},
  {"<min|max>.T d, a, b", "f64", "T T T"},
  {"copysign.T d, a, b", "f32 f64", "T T T"},
  {"testp.<finite|infinite|number|notanumber|normal|subnormal>.T d, a", "f32 f64", "pred T"},

  // Half precision
  {"<add|sub|mul><|.rn><|.ftz><|.sat>.T d, a, b", "f16 f16x2", "T T T"},
  {"<add|sub|mul><|.rn>.T d, a, b", "bf16 bf16x2", "T T T"},
  {"fma.rn<|.ftz><|.sat|.relu>.T d, a, b, c", "f16 f16x2", "T T T T"},
  {"fma.rn<|.relu>.T d, a, b, c", "bf16 bf16x2", "T T T T"},
  {"<min|max><|.NaN><|.xorsign.abs>.T d, a, b", "bf16 bf16x2", "T T T"},

  // Approximations
  {"div.<approx|full><|.ftz>.T d, a, b", "f32", "T T T", two_ulps},
  {"<rcp|sqrt|rsqrt|ex2>.approx<|.ftz>.T d, a", "f32", "T T", two_ulps},
  {"lg2.approx<|.ftz>.T d, a", "f32", "T T", {2.5 * ulp, 0x1p-22}},
  {"min.T a, a, 0f40490FDB; max.T a, a, 0fC0490FDB; <sin|cos>.approx<|.ftz>.T d, a", "f32", "T T", {0, 0x1p-20}},
  {"tanh.approx.T d, a", "f32", "T T", {0x1p-11, 0}},
  {"rsqrt.approx.T d, a", "f64", "T T", {0x1p-50, 0}},
  {"<rcp|rsqrt>.approx.ftz.T d, a", "f64", "T T", {0x1p-19, 0}},
  {"<tanh|ex2>.approx.T d, a", "f16 f16x2", "T T", {0x1p-9, 0x1p-10}},
  {"<tanh.approx|ex2.approx.ftz>.T d, a", "bf16 bf16x2", "T T", {0x1p-6, 0x1p-8}},

  // Comparisons
  {"setp.<eq|ne|lt|le|gt|ge>.T d, a, b", integers, "pred T T"},
  {"setp.<lo|ls|hi|hs>.T d, a, b", "u16 u32 u64", "pred T T"},
  {"setp.<eq|ne>.T d, a, b", bits, "pred T T"},
  {"setp.<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan>.T d, a, b", "f16 bf16 f32 f64", "pred T T"},
  {"setp.<eq|lt|geu>.ftz.T d, a, b", "f16 f32", "pred T T"},
  {"setp.lt.<and|or|xor>.T p|q, a, b, <c|!c>; selp.u32 d, 1, 0, p; @q add.u32 d, d, 2", "s32 f32 f16x2 bf16x2", "u32 T T pred"},
  {"set.<lt|ne>.<u32|s32|f32>.T d, a, b", "s16 u32 s64 f32 f64", "u32 T T"},
  {"set.<ltu|eq>.<and|xor>.ftz.u32.T d, a, b, c", "f32 f16 f16x2", "u32 T T pred"},
  {"set.<gt|neu>.T.T d, a, b", halves, "T T T"},
  {"selp.T d, a, b, c", "b16 s32 u64 f32 f64", "T T T pred"},
  {"slct.T.s32 d, a, b, c", "b16 f32 u64", "T T T s32"},
  {"slct<|.ftz>.T.f32 d, a, b, c", "u32 f64", "T T T f32"},

  // Conversions
  {"cvt.<s8|u8|s16|u16|s32|u32|s64|u64>.T d, a", all_integers, "u64 T"},
  {"cvt.sat.<s8|u8|s16|u16>.T d, a", words, "u32 T"},
  {"cvt.sat.<u8|u16|u32|u64>.T d, a", "s8 s16 s32 s64", "u64 T"},
  {"cvt.sat.<s32|u32|s64>.T d, a", "u64", "u64 T"},
  {"cvt.sat.s32.T d, a", "u32 s64", "u32 T"},
  {"cvt.<rn|rz|rm|rp>.f16.T d, a", all_integers, "f16 T"},
  {"cvt.<rn|rz|rm|rp>.bf16.T d, a", integers, "bf16 T"},
  {"cvt.<rn|rz|rm|rp><|.sat>.f32.T d, a", all_integers, "f32 T"},
  {"cvt.<rn|rz|rm|rp>.f64.T d, a", all_integers, "f64 T"},
  {"cvt.<rni|rzi|rmi|rpi>.<s8|u8|s16|u16>.T d, a", "f16 f32 f64", "u16 T"},
  {"cvt.<rni|rzi|rmi|rpi>.<s16|u16>.T d, a", "bf16", "u16 T"},
  {"cvt.<rni|rzi|rmi|rpi>.<s32|u32>.T d, a", "f16 bf16 f32 f64", "u32 T"},
  {"cvt.<rni|rzi|rmi|rpi>.<s64|u64>.T d, a", "f16 bf16 f32 f64", "u64 T"},
  {"cvt.<rmi|rpi>.ftz<|.sat>.s32.T d, a", "f32", "u32 T"},
  {"cvt.<rni|rzi|rmi|rpi>.T.T d, a", "f16 bf16 f32 f64", "T T"},
  {"cvt<|.rmi><.ftz|.sat|.ftz.sat>.T.T d, a", "f32", "T T"},
  {"cvt.sat.T.T d, a", "f16 f64", "T T"},
  {"cvt.f32.T d, a", "f16 bf16", "f32 T"},
  {"cvt.f64.T d, a", "f16 bf16 f32", "f64 T"},
  {"cvt.<ftz|sat>.f64.T d, a", "f32", "f64 T"},
  {"cvt.<rn|rz|rm|rp><|.ftz><|.sat>.f32.T d, a", "f64", "f32 T"},
  {"cvt.<rn|rz|rm|rp>.<f16|bf16>.T d, a", "f32 f64", "u16 T"},
  {"cvt.rp<.ftz|.sat>.f16.T d, a", "f32", "f16 T"},
  {"cvt.f64.T w, a; mul.f64 w, w, 0d3810000000000000; cvt.<rn|rp>.ftz.T.f64 d, w", "f32", "T T"},
  {"mul.rn.T a, a, 0f7E800000; rcp.<rn|rp>.ftz.T d, a", "f32", "T T"},
  {"cvt.rp.ftz.bf16.T d, a", "f32", "bf16 T"},
  {"cvt.ftz.f32.T d, a", "f16 bf16", "f32 T"},
  {"cvt.<rn|rz>.f16.T d, a", "bf16", "f16 T"},
  {"cvt.<rn|rz>.bf16.T d, a", "f16", "bf16 T"},
  {"cvt.<rn|rz><|.relu><|.satfinite>.<f16|bf16>.T d, a", "f32", "u16 T"},
  {"cvt.<rn|rz><|.relu><|.satfinite>.<f16x2|bf16x2>.T d, a, b", "f32", "u32 T T"},
  {"cvt.<rna|rna.satfinite|rn|rz|rn.relu>.tf32.T d, a", "f32", "u32 T"},
  {"cvt.rn.satfinite<|.relu>.<e4m3x2|e5m2x2>.T d, a, b", "f32", "u16 T T"},
  {"cvt.rn.satfinite<|.relu>.<e4m3x2|e5m2x2>.T d, a", "f16x2", "u16 T"},
  {"cvt.rn<|.relu>.f16x2.<e4m3x2|e5m2x2> d, a", "u16", "f16x2 T"},

  // Memory
  {"st.global.T [cell], a; ld.global<|.volatile>.T d, [cell]", all_integers, "u64 T"},
  {"st.shared.u64 [scell], a; ld.shared.v2.T <{d, t}|{t, d}>, [scell]", "s8 u16 s32", "u32 u64"},
  {"st.T [cell], a; atom.<add|min|max>.T d, [cell], b; ld.T a, [cell]; add.T d, d, a", "s32 u32 u64", "T T T"},
  {"st.T [cell], a; red.global.<min|max>.T [cell], b; ld.T d, [cell]", "s64", "T T T"},
  {"st.T [cell], a; atom.global.<and|or|xor|exch>.T d, [cell], b; ld.T d, [cell]", "b32 b64", "T T T"},
  {"st.shared.T [scell], a; red.shared.<inc|dec>.T [scell], b; ld.shared.T d, [scell]", "u32", "T T T"},
  {"st.T [cell], a; atom.cas.T d, [cell], b, c; ld.T d, [cell]", bits, "T T T T"},
  {"st.T [cell], a; red<|.global>.add.T [cell], b; ld.T d, [cell]", "f32 f64", "T T T"},
  {"st.shared.T [scell], a; red.shared.add.T [scell], b; ld.shared.T d, [scell]", "f32 f64", "T T T"},
  {"st.b16 [cell], a; red.global.add.noftz.T [cell], b; ld.b16 d, [cell]", "f16 bf16", "T T T"},
  {"st.b32 [cell], a; red.global.add.noftz.T [cell], b; ld.b32 d, [cell]", "f16x2 bf16x2", "T T T"},
  {"st.v2.T [cell], {a, b}; red.global.v2.T.add [cell], {c, e}; ld.u64 d, [cell]", "f32", "u64 T T T T"},
  {"st.u64 [cell], a; and.b32 t, b, 7; cp.async.ca.shared.global [scell], [cell], 8, t; cp.async.wait_all; ld.shared.u64 d, [scell]", "u64", "T T u32"},
  {"cvt.u64.u32 w, scell; cvta.shared.u64 w, w; selp.T w, w, cell, a; isspacep.<shared|global|local> d, w", "u64", "pred pred"},

  // Warps and blocks
  {"shfl.sync.<up|down|bfly|idx>.T d|p, a, b, c, -1; @p not.T d, d", "b32", "T T T T"},
  {"setp.gt.u32 p, a, 1; vote.sync.<all|any|uni>.pred d, <p|!p>, -1", "u32", "pred T"},
  {"vote.sync.ballot.T d, a, -1", "b32", "T pred"},
  {"match.any.sync.T d, a, -1", "b32 b64", "u32 T"},
  {"match.all.sync.T d|p, <a|b>, -1; @p add.u32 d, d, 2", "b32 b64", "u32 T T"},
  {"redux.sync.<add|min|max>.T d, a, -1", "s32 u32", "T T"},
  {"redux.sync.<and|or|xor>.T d, a, -1", "b32", "T T"},
  {"elect.sync d|p, -1; @p add.u32 d, d, 64", "u32", "T"},
  {"bar.red.popc.T d, 0, <a|!a>", "u32", "T pred"},
  {"setp.ne.u32 p, a, 0; bar.red.<and|or>.pred d, 1, p", "u32", "pred T"},
  {"mov.T d, <%laneid|%lanemask_eq|%lanemask_lt|%lanemask_le|%lanemask_gt|%lanemask_ge|%nctaid.x|%ntid.z>", "u32", "T"},
};
// clang-format on

}  // namespace

std::span<const Family> instruction_families() { return families; }

}  // namespace ptxbind::test
