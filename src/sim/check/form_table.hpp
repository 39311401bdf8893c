// PTX's instructions as ptxas takes them, in a notation that forms.cpp reads.
#pragma once

#include <string_view>
#include <utility>

#include "sim/check/forms.hpp"

namespace ptxbind::sim {

/// `modifiers` starts with the opcodes. Each further word is a choice: `a|b` needs one, `[a|b]` allows one,
/// and
/// `$name` stands for one of the sets below. Types come in the order given, other modifiers in any.
///
/// `operands` has a word for each: a type, or `T` and `U` for the instruction's first and second, or `W` for
/// twice `T`. Before it, `=` marks a result. After it, `~` allows a wider register, `&` a symbol, `|` a
/// second result, and `?` leaves it out. `[]` is an address, `#` an integer literal, `L` a label and `*`
/// anything.
struct FormRow {
  std::string_view modifiers;
  std::string_view operands;
  Floor floor{};
};

// clang-format off
inline constexpr std::pair<std::string_view, std::string_view> modifier_sets[] = {
    {"$signed", "s16|s32|s64"},
    {"$unsigned", "u16|u32|u64"},
    {"$int", "s16|s32|s64|u16|u32|u64"},
    {"$anyint", "s8|s16|s32|s64|u8|u16|u32|u64"},
    {"$word", "s32|s64|u32|u64"},
    {"$bits", "b16|b32|b64"},
    {"$value", "b16|b32|b64|s16|s32|s64|u16|u32|u64|f32|f64"},
    {"$stored", "b8|b16|b32|b64|b128|s8|s16|s32|s64|u8|u16|u32|u64|f32|f64"},
    {"$half", "f16|f16x2"},
    {"$brain", "bf16|bf16x2"},
    {"$round", "rn|rz|rm|rp"},
    {"$whole", "rni|rzi|rmi|rpi"},
    {"$logic", "and|or|xor"},
    {"$order", "eq|ne|lt|le|gt|ge"},
    {"$unsignedorder", "eq|ne|lt|le|gt|ge|lo|ls|hi|hs"},
    {"$floatorder", "eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan"},
    {"$shared", "shared|shared::cta|shared::cluster"},
    {"$space", "const|global|local|param|param::entry|param::func|shared|shared::cta|shared::cluster"},
    {"$common", "global|shared|shared::cta|shared::cluster"},
    {"$scope", "cta|cluster|gpu|sys"},
    {"$memoryorder", "relaxed|acquire|release|acq_rel"},
    {"$vector", "v2|v4|v8"},
    {"$evict1", "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"},
    {"$evict2", "L2::evict_normal|L2::evict_first|L2::evict_last"},
    {"$prefetch", "L2::64B|L2::128B|L2::256B"},
    {"$readhints", "[$evict2] [L2::cache_hint] [$prefetch]"},
    {"$writehints", "[$evict2] [L2::cache_hint]"},
    {"$atomic", "[$memoryorder] [$scope] [$common] [L2::cache_hint]"},
    {"$reduction", "[relaxed|release] [$scope] [$common] [L2::cache_hint]"},
};

inline constexpr FormRow form_rows[] = {
    // Integers
    {"add|sub|div|rem|min|max $int", "=T T T"},
    {"add|sub sat s32", "=T T T"},
    {"add|min|max u16x2|s16x2", "=T T T", {90, {8, 0}}},
    {"min|max relu s32|s16x2", "=T T T", {90, {8, 0}}},
    {"add|sub cc $word", "=T T T"},
    {"addc|subc [cc] $word", "=T T T"},
    {"mul hi|lo $int", "=T T T"},
    {"mul wide s16|u16|s32|u32", "=W T T"},
    {"mad hi|lo $int", "=T T T T"},
    {"mad wide s16|u16|s32|u32", "=W T T W"},
    {"mad|mad24 hi sat s32", "=T T T T"},
    {"mad hi|lo cc $word", "=T T T T"},
    {"madc hi|lo [cc] $word", "=T T T T"},
    {"mul24 hi|lo s32|u32", "=T T T"},
    {"mad24 hi|lo s32|u32", "=T T T T"},
    {"sad $int", "=T T T T"},
    {"abs|neg $signed", "=T T"},
    {"dp4a s32|u32 s32|u32", "=u32 T U u32", {61, {5, 0}}},
    {"dp2a hi|lo s32|u32 s32|u32", "=u32 T U u32", {61, {5, 0}}},

    // Bits
    {"and|or|xor pred|$bits", "=T T T"},
    {"not pred|$bits", "=T T"},
    {"cnot $bits", "=T T"},
    {"lop3 b32", "=T T T T #", {50, {4, 3}}},
    {"lop3 and|or b32", "=T| T T T # pred", {70, {8, 2}}},
    {"shl $bits", "=T T u32"},
    {"shr $bits|$int", "=T T u32"},
    {"shf l|r clamp|wrap b32", "=T T T u32"},
    {"popc|clz b32|b64", "=u32 T"},
    {"bfind [shiftamt] $word", "=u32 T"},
    {"brev b32|b64", "=T T"},
    {"fns b32", "=T T T T", {30, {6, 0}}},
    {"bfe $word", "=T T u32 u32"},
    {"bfi b32|b64", "=T T T u32 u32"},
    {"bmsk clamp|wrap b32", "=T T T", {70, {7, 6}}},
    {"szext clamp|wrap s32|u32", "=T T u32", {70, {7, 6}}},
    {"prmt [f4e|b4e|rc8|ecl|ecr|rc16] b32", "=T T T T"},

    // Floating point
    {"add|sub|mul [$round] [ftz] [sat] f32", "=T T T"},
    {"add|sub|mul [$round] f64", "=T T T"},
    {"add|sub|mul [$round] [ftz] f32x2", "=T T T", {100, {8, 6}}},
    {"add|sub|mul [rn] [ftz] [sat] $half", "=T T T", {53, {4, 2}}},
    {"add|sub|mul [rn] $brain", "=T T T", {90, {7, 8}}},
    {"add|sub [$round] [sat] f32 f16|bf16", "=T U T", {100, {8, 6}}},
    {"fma|mad $round [ftz] [sat] f32", "=T T T T"},
    {"mad [ftz] [sat] f32|f64", "=T T T T"},  // for old PTX only
    {"fma|mad $round f64", "=T T T T"},
    {"fma $round [ftz] f32x2", "=T T T T", {100, {8, 6}}},
    {"fma $round [sat] f32 f16|bf16", "=T U U T", {100, {8, 6}}},
    {"fma rn [ftz] [sat] $half", "=T T T T", {53, {4, 2}}},
    {"fma rn [ftz] relu $half", "=T T T T", {80, {7, 0}}},
    {"fma $round [relu] $brain", "=T T T T", {80, {7, 0}}},
    {"fma rn oob [relu|sat] $half|$brain", "=T T T T", {90, {8, 1}}},
    {"div approx|full|$round [ftz] f32", "=T T T"},
    {"div $round f64", "=T T T"},
    {"abs|neg [ftz] f32|$half", "=T T"},
    {"abs|neg f64|$brain", "=T T"},
    {"min|max [ftz] [NaN] f32", "=T T T"},
    {"min|max [ftz] [NaN] [abs] f32", "=T T T T", {100, {8, 8}}},
    {"min|max f64", "=T T T"},
    {"min|max [ftz] [NaN] $half", "=T T T", {80, {7, 0}}},
    {"min|max [NaN] $brain", "=T T T", {80, {7, 0}}},
    {"min|max [ftz] [NaN] xorsign abs f32|$half", "=T T T", {86, {7, 2}}},
    {"min|max [NaN] xorsign abs $brain", "=T T T", {86, {7, 2}}},
    {"rcp|sqrt approx|$round [ftz] f32", "=T T"},
    {"rcp|sqrt $round f64", "=T T"},
    {"rcp approx|$round ftz f64", "=T T"},
    {"rsqrt approx [ftz] f32|f64", "=T T"},
    {"sin|cos|lg2|ex2 approx [ftz] f32", "=T T"},
    {"ex2 approx $half", "=T T", {75, {7, 0}}},
    {"ex2 approx ftz $brain", "=T T", {90, {7, 8}}},
    {"tanh approx f32|$half", "=T T", {75, {7, 0}}},
    {"tanh approx $brain", "=T T", {90, {7, 8}}},
    {"copysign f32|f64", "=T T T"},
    {"testp finite|infinite|number|notanumber|normal|subnormal f32|f64", "=pred T"},

    // Comparison. With `and`, `or` or `xor` a predicate follows.
    {"setp eq|ne [$logic] $bits", "=pred| T T pred?"},
    {"setp $order [$logic] $signed", "=pred| T T pred?"},
    {"setp $unsignedorder [$logic] $unsigned", "=pred| T T pred?"},
    {"setp $floatorder [$logic] [ftz] f32|$half", "=pred| T T pred?"},
    {"setp $floatorder [$logic] f64", "=pred| T T pred?"},
    {"setp $floatorder [$logic] $brain", "=pred| T T pred?", {90, {7, 8}}},
    {"set eq|ne [$logic] u32|s32|f32|f16|bf16 $bits", "=T U U pred?"},
    {"set $order [$logic] u32|s32|f32|f16|bf16 $signed", "=T U U pred?"},
    {"set $unsignedorder [$logic] u32|s32|f32|f16|bf16 $unsigned", "=T U U pred?"},
    {"set $floatorder [$logic] [ftz] u32|s32|f32|f16|bf16 f32", "=T U U pred?"},
    {"set $floatorder [$logic] u32|s32|f32|f16|bf16 f64", "=T U U pred?"},
    {"set $floatorder [$logic] [ftz] u16|s16|u32|s32|f16|bf16 f16", "=T U U pred?"},
    {"set $floatorder [$logic] [ftz] u32|s32|f16x2 f16x2", "=T U U pred?"},
    {"set $floatorder [$logic] u16|s16|u32|s32|bf16 bf16", "=T U U pred?", {90, {7, 8}}},
    {"set $floatorder [$logic] u32|s32|bf16x2 bf16x2", "=T U U pred?", {90, {7, 8}}},
    {"selp $value", "=T T T pred"},
    {"slct $value s32", "=T T T U"},
    {"slct [ftz] $value f32", "=T T T U"},

    // Conversion
    {"cvt [sat] $anyint $anyint", "=T~ U~&"},
    {"cvt $round [ftz] [sat] f32 $anyint|f64", "=T~ U~"},
    {"cvt $round [sat] f16|f64 $anyint", "=T~ U~"},
    {"cvt $whole [ftz] [sat] $anyint f32", "=T~ U~"},
    {"cvt $whole [sat] $anyint f16|f64", "=T~ U~"},
    {"cvt [$whole] [ftz] [sat] f32 f32", "=T~ U~"},
    {"cvt [$whole] [sat] f64 f64", "=T~ U~"},
    {"cvt [$whole] [sat] f16 f16", "=T~ U~"},
    {"cvt [ftz] [sat] f64 f32", "=T~ U~"},
    {"cvt [ftz] [sat] f32 f16", "=T~ U~"},
    {"cvt [sat] f64 f16", "=T~ U~"},
    {"cvt $round [ftz] [sat] f16 f32", "=T~ U~"},
    {"cvt $round [sat] f16 f64", "=T~ U~"},
    {"cvt rn|rz [relu] [satfinite] f16|bf16 f32", "=T~ U~", {80, {7, 0}}},
    {"cvt rn|rz [relu] [satfinite] f16x2|bf16x2 f32", "=T~ U~ U~", {80, {7, 0}}},
    {"cvt [$round] [ftz] f32 bf16", "=T~ U~", {80, {7, 1}}},
    {"cvt $round [ftz] bf16 f32", "=T~ U~", {80, {7, 0}}},
    {"cvt $round bf16 $anyint|f64", "=T~ U~", {90, {7, 8}}},
    {"cvt $whole $anyint bf16", "=T~ U~", {90, {7, 8}}},
    {"cvt [$whole] bf16 bf16", "=T~ U~", {90, {7, 8}}},
    {"cvt [$round] bf16 f16", "=T~ U~", {90, {7, 8}}},
    {"cvt [$round] f16|f64 bf16", "=T~ U~", {90, {7, 8}}},
    {"cvt rna [satfinite] tf32 f32", "=T~ U~", {80, {7, 0}}},
    {"cvt rn|rz [relu] [satfinite] tf32 f32", "=T~ U~", {90, {7, 8}}},
    {"cvt rn satfinite [relu] e4m3x2|e5m2x2 f32", "=T~ U~ U~", {89, {7, 8}}},
    {"cvt rn satfinite [relu] e4m3x2|e5m2x2 f16x2", "=T~ U~", {89, {7, 8}}},
    {"cvt rn [relu] f16x2 e4m3x2|e5m2x2", "=T~ U~", {89, {7, 8}}},

    // Moves and memory
    {"mov [v2|v4] pred|b128|$value", "=T T&"},
    {"cvta $space u32|u64", "=T T&"},
    {"cvta to $space u32|u64", "=T T"},
    {"isspacep $space", "=pred u64"},
    {"ld [weak] [global] [ca|cg|cs|lu|cv|$evict1] $readhints [$vector] $stored", "=T~ [] b64?"},
    {"ld [weak] $space [ca|cg|cs|lu|cv] [$vector] $stored", "=T~ []"},
    {"ld volatile [$common] [$prefetch] [$vector] $stored", "=T~ []"},
    {"ld relaxed|acquire $scope [global] [$evict1] $readhints [$vector] $stored", "=T~ [] b64?"},
    {"ld relaxed|acquire $scope $shared [$vector] $stored", "=T~ []"},
    {"ld mmio relaxed sys [global] $stored", "=T~ []"},
    {"ld global nc [ca|cg|cs|$evict1] $readhints [$vector] $stored", "=T~ [] b64?"},
    {"ldu [global] [v2|v4] $stored", "=T~ []"},
    {"st [weak] [global] [wb|cg|cs|wt|$evict1] $writehints [$vector] $stored", "[] T~ b64?"},
    {"st [weak] local|param|param::func|$shared [wb|cg|cs|wt] [$vector] $stored", "[] T~"},
    {"st volatile [$common] [$vector] $stored", "[] T~"},
    {"st relaxed|release $scope [global] [$evict1] $writehints [$vector] $stored", "[] T~ b64?"},
    {"st relaxed|release $scope $shared [$vector] $stored", "[] T~"},
    {"st mmio relaxed sys [global] $stored", "[] T~"},
    {"atom $atomic $logic|exch b32|b64", "=T [] T b64?"},
    {"atom $atomic exch b128", "=T [] T b64?", {90, {8, 3}}},
    {"atom [$memoryorder] [$scope] [$common] cas $bits|b128", "=T [] T T"},
    {"atom $atomic add u32|s32|u64|f32", "=T [] T b64?"},
    {"atom $atomic add f64", "=T [] T b64?", {60, {5, 0}}},
    {"atom $atomic inc|dec u32", "=T [] T b64?"},
    {"atom $atomic min|max $word", "=T [] T b64?"},
    {"atom $atomic add noftz $half", "=T [] T b64?", {60, {6, 2}}},
    {"atom $atomic add noftz $brain", "=T [] T b64?", {90, {7, 8}}},
    {"atom [$memoryorder] [$scope] [global] [L2::cache_hint] add v2|v4 f32", "=T [] T b64?", {90, {8, 1}}},
    {"atom [$memoryorder] [$scope] [global] [L2::cache_hint] add|min|max noftz $vector $half|$brain", "=T [] T b64?", {90, {8, 1}}},
    {"red $reduction $logic b32|b64", "[] T b64?"},
    {"red $reduction add u32|s32|u64|f32", "[] T b64?"},
    {"red $reduction add f64", "[] T b64?", {60, {5, 0}}},
    {"red $reduction inc|dec u32", "[] T b64?"},
    {"red $reduction min|max $word", "[] T b64?"},
    {"red $reduction add noftz $half", "[] T b64?", {60, {6, 2}}},
    {"red $reduction add noftz $brain", "[] T b64?", {90, {7, 8}}},
    {"red [relaxed|release] [$scope] [global] [L2::cache_hint] add v2|v4 f32", "[] T b64?", {90, {8, 1}}},
    {"red [relaxed|release] [$scope] [global] [L2::cache_hint] add|min|max noftz $vector $half|$brain", "[] T b64?", {90, {8, 1}}},
    {"membar cta|gl|sys", ""},
    {"fence [sc|acq_rel|acquire|release] $scope", "", {70, {6, 0}}},
    {"alloca u32|u64", "=T T #?", {52, {7, 3}}},

    // Warps and blocks
    {"shfl up|down|bfly|idx b32", "=T| T T T"},
    {"shfl sync up|down|bfly|idx b32", "=T| T T T u32", {30, {6, 0}}},
    {"vote all|any|uni pred", "=T pred"},
    {"vote ballot b32", "=T pred"},
    {"vote sync all|any|uni pred", "=T pred u32", {30, {6, 0}}},
    {"vote sync ballot b32", "=T pred u32", {30, {6, 0}}},
    {"match any sync b32|b64", "=b32 T u32", {70, {6, 0}}},
    {"match all sync b32|b64", "=b32| T u32", {70, {6, 0}}},
    {"activemask b32", "=T", {30, {6, 2}}},
    {"redux sync add|min|max s32|u32", "=T T u32", {80, {7, 0}}},
    {"redux sync $logic b32", "=T T u32", {80, {7, 0}}},
    {"redux sync min|max [abs] [NaN] f32", "=T T u32", {100, {8, 6}}},
    {"elect sync", "=b32| u32", {90, {8, 0}}},
    {"bar warp sync", "u32", {30, {6, 0}}},
    {"bar [cta] sync", "u32 u32?"},
    {"bar [cta] arrive", "u32 u32"},
    {"bar [cta] red popc u32", "=T u32 u32? pred"},
    {"bar [cta] red and|or pred", "=T u32 u32? pred"},
    {"barrier [cta] sync [aligned]", "u32 u32?", {30, {6, 0}}},
    {"barrier [cta] arrive [aligned]", "u32 u32", {30, {6, 0}}},
    {"barrier [cta] red popc [aligned] u32", "=T u32 u32? pred", {30, {6, 0}}},
    {"barrier [cta] red and|or [aligned] pred", "=T u32 u32? pred", {30, {6, 0}}},
    {"barrier cluster arrive [release|relaxed] [aligned]", "", {90, {7, 8}}},
    {"barrier cluster wait [acquire] [aligned]", "", {90, {7, 8}}},

    // Control
    {"bra [uni]", "L"},
    {"brx idx [uni]", "u32 L", {30, {6, 0}}},
    {"call [uni]", "* *? *? *?"},
    {"ret [uni]", ""},
    {"exit|trap|brkpt", ""},
    {"nanosleep u32", "T", {70, {6, 2}}},
    {"griddepcontrol wait|launch_dependents", "", {90, {7, 8}}},
};

/// An instruction with one of these belongs to a family that the table leaves out.
inline constexpr std::string_view unlisted_modifiers[] = {
    "async", "bulk", "pack", "proxy", "mbarrier_init", "sync_restrict::shared::cta", "sync_restrict::shared::cluster",
    "rs", "e2m1x2", "e2m3x2", "e3m2x2", "ue8m0x2"};

/// Opcodes and modifiers that came later than the forms that they are part of.
inline constexpr std::pair<std::string_view, Floor> later_words[] = {
    {"relaxed", {70, {6, 0}}}, {"acquire", {70, {6, 0}}}, {"release", {70, {6, 0}}}, {"acq_rel", {70, {6, 0}}},
    {"mmio", {70, {8, 2}}}, {"b128", {70, {8, 3}}}, {"NaN", {80, {7, 0}}}, {"cluster", {90, {7, 8}}},
    {"shared::cta", {30, {7, 8}}}, {"shared::cluster", {90, {7, 8}}}, {"param::entry", {30, {8, 3}}},
    {"param::func", {30, {8, 3}}}, {"bf16", {80, {7, 0}}}, {"bf16x2", {80, {7, 0}}}, {"L2::cache_hint", {80, {7, 4}}},
    {"L2::64B", {75, {7, 4}}}, {"L2::128B", {75, {7, 4}}}, {"L2::256B", {80, {7, 4}}},
    {"L1::evict_normal", {70, {7, 4}}}, {"L1::evict_unchanged", {70, {7, 4}}}, {"L1::evict_first", {70, {7, 4}}},
    {"L1::evict_last", {70, {7, 4}}}, {"L1::no_allocate", {70, {7, 4}}}, {"cp", {80, {7, 0}}}, {"mbarrier", {80, {7, 0}}}};
// clang-format on

}  // namespace ptxbind::sim
