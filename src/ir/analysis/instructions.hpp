// The instructions whose behaviour the analyses know. Whatever is not listed here is `unknown`.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ir/syntax/module.hpp"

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

/// An instruction that lacks the operands of its category is `unknown` too.
Category category(const Instruction& instruction);

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool has_any(const Instruction& instruction, std::initializer_list<std::string_view> modifiers);

/// The operand that an instruction writes, if any.
std::span<const Operand> results(const Instruction& instruction);

/// A vector's or a list's elements; any other operand alone.
std::span<const Operand> elements(const Operand& operand);

/// The last fundamental type among the modifiers: of the source, where the result's differs. Empty if none.
std::string_view source_type(const Instruction& instruction);

bool is_floating(std::string_view type);

/// The address that a load, a store or an atomic uses. A copy to shared memory counts as a load.
const Operand& address_of(const Instruction& access);

/// The space of that address; empty if it is generic.
std::optional<Space> space_of(const Instruction& access);

/// A load that the assembler may move across stores, because it takes its memory to be read-only.
bool is_incoherent(const Instruction& instruction);

/// The operand that names what a call calls.
const Operand& callee_of(const Instruction& call);

/// For the reason of a refusal: "ld.volatile.u32 (line 12)".
std::string describe(const Instruction& instruction);

}  // namespace ptxbind::ir
