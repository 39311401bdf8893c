// The opcodes, modifiers and types that the optimiser knows. Any other word of PTX is carried along as text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ptxbind::ir {

enum class Category : std::uint8_t {
  compute,      ///< a function of one thread's registers
  cooperative,  ///< involves other threads of the block, but no memory outside it
  load,
  store,
  atomic,
  fence,
  hint,    ///< changes only how long things take
  branch,  ///< `bra`
  jump_table,
  call,
  leave,  ///< `ret` or `exit`
  trap,
  grid_dependency,
  unknown,
};

// A name that C++ reserves ends in an underscore, which PTX does not spell.
// clang-format off
#define PTXBIND_OPCODES(X)                                                                                  \
  X(abs, compute) X(add, compute) X(addc, compute) X(and_, compute) X(bfe, compute) X(bfi, compute)         \
  X(bfind, compute) X(bmsk, compute) X(brev, compute) X(clz, compute) X(cnot, compute) X(copysign, compute) \
  X(cos, compute) X(cvt, compute) X(cvta, compute) X(div, compute) X(dp2a, compute) X(dp4a, compute)        \
  X(ex2, compute) X(fma, compute) X(fns, compute) X(isspacep, compute) X(lg2, compute) X(lop3, compute)     \
  X(mad, compute) X(mad24, compute) X(madc, compute) X(max, compute) X(min, compute) X(mov, compute)        \
  X(mul, compute) X(mul24, compute) X(neg, compute) X(not_, compute) X(or_, compute) X(popc, compute)       \
  X(prmt, compute) X(rcp, compute) X(rem, compute) X(rsqrt, compute) X(sad, compute) X(selp, compute)       \
  X(set, compute) X(setp, compute) X(shf, compute) X(shl, compute) X(shr, compute) X(sin, compute)          \
  X(slct, compute) X(sqrt, compute) X(sub, compute) X(subc, compute) X(szext, compute) X(tanh, compute)     \
  X(testp, compute) X(xor_, compute)                                                                        \
  X(activemask, cooperative) X(bar, cooperative) X(barrier, cooperative) X(elect, cooperative)              \
  X(ldmatrix, cooperative) X(match, cooperative) X(mbarrier, cooperative) X(mma, cooperative)               \
  X(movmatrix, cooperative) X(redux, cooperative) X(shfl, cooperative) X(stmatrix, cooperative)             \
  X(vote, cooperative) X(wmma, cooperative) X(cp, cooperative)                                              \
  X(ld, load) X(ldu, load) X(st, store) X(atom, atomic) X(red, atomic) X(fence, fence) X(membar, fence)     \
  X(nanosleep, hint) X(prefetch, hint) X(prefetchu, hint) X(pragma, hint)                                   \
  X(bra, branch) X(brx, jump_table) X(call, call) X(exit, leave) X(ret, leave) X(trap, trap)                \
  X(griddepcontrol, grid_dependency) X(unknown, unknown)

#define PTXBIND_MODIFIERS(X)                                                                                \
  X(rn) X(rz) X(rm) X(rp) X(approx) X(full) X(ftz) X(sat) X(lo) X(hi) X(wide) X(cc) X(to)                   \
  X(eq) X(ne) X(lt) X(le) X(gt) X(ge) X(v2) X(v4) X(v8) X(nc) X(ca) X(cg) X(cv)                             \
  X(volatile_) X(mmio) X(relaxed) X(acquire) X(release) X(acq_rel) X(cta) X(sys) X(cluster)                 \
  X(async) X(bulk) X(proxy) X(commit_group) X(wait_group) X(wait_all) X(mbarrier) X(load) X(store) X(red)   \
  X(wait) X(launch_dependents)

#define PTXBIND_TYPES(X)                                                                                    \
  X(b32, 4, bits) X(u32, 4, unsigned_integer) X(s32, 4, signed_integer) X(f32, 4, floating)                 \
  X(b64, 8, bits) X(u64, 8, unsigned_integer) X(s64, 8, signed_integer) X(f64, 8, floating)                 \
  X(b16, 2, bits) X(u16, 2, unsigned_integer) X(s16, 2, signed_integer) X(f16, 2, floating)                 \
  X(b8, 1, bits) X(u8, 1, unsigned_integer) X(s8, 1, signed_integer) X(bf16, 2, floating)                   \
  X(f16x2, 4, floating) X(bf16x2, 4, floating) X(tf32, 4, floating) X(f32x2, 8, floating)                   \
  X(e4m3x2, 2, floating) X(e5m2x2, 2, floating) X(u16x2, 4, other) X(s16x2, 4, other) X(b128, 16, other)    \
  X(pred, 0, other) X(none, 0, other)
// clang-format on

#define PTXBIND_ENUMERATOR(name, ...) name,
enum class Opcode : std::uint8_t { PTXBIND_OPCODES(PTXBIND_ENUMERATOR) };
enum class Modifier : std::uint8_t { PTXBIND_MODIFIERS(PTXBIND_ENUMERATOR) };
enum class Type : std::uint8_t { PTXBIND_TYPES(PTXBIND_ENUMERATOR) };
#undef PTXBIND_ENUMERATOR

Opcode find_opcode(std::string_view word);  ///< or `unknown`
Type find_type(std::string_view word);      ///< or `none`
std::optional<Modifier> find_modifier(std::string_view word);

std::string_view spelling(Opcode opcode);
std::string_view spelling(Modifier modifier);
std::string_view spelling(Type type);

/// What the opcode alone says. Modifiers can change it.
Category usual_category(Opcode opcode);

bool reads_carry(Opcode opcode);

std::size_t size_of(Type type);  ///< in bytes; 0 for a predicate
bool is_floating(Type type);
bool is_integer(Type type);  ///< one signed, unsigned or untyped number of up to 64 bits
bool is_signed(Type type);

/// `b8` to `b128`; `pred` for 0 bytes.
Type bits_type(std::size_t bytes);
Type integer_type(std::size_t bytes, bool is_signed);

}  // namespace ptxbind::ir
