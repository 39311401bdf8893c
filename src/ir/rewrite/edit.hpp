// Changes that several rewrites make.
#pragma once

#include <string_view>
#include <vector>

#include <fmt/core.h>

#include "ir/kernel.hpp"
#include "ir/syntax/parse.hpp"

namespace ptxbind::ir {

/// Appends statements, written as PTX.
template <class... Args>
void emit(std::vector<Statement>& body, fmt::format_string<Args...> format, Args&&... args) {
  for (Statement& statement : parse_statements(fmt::format(format, std::forward<Args>(args)...))) {
    body.push_back(std::move(statement));
  }
}

/// Turns an instruction into a move to its first operand, under the same guard.
void replace_with_move(Instruction& instruction, std::size_t bytes, std::uint64_t bits);

/// Ends each name that a module of one kernel defines, but the kernel's, with `$<number>_`.
/// They then differ from those with another number, and from any name without a `$`.
void set_names_apart(Module& module, std::size_t number);

/// Makes every load of the module see the stores before it.
void make_loads_coherent(Module& module);

/// Tells the assembler the one block that the kernel is launched with. A rewritten kernel might otherwise
/// take more registers than such a block may have. Refuses a block that the kernel forbids, and kernels that
/// run in clusters.
void fix_block(Function& kernel, const Extents& block);

/// 90 for `sm_90a`. Refuses targets before `sm_30`, whose arithmetic had other defaults.
int target_number(const Module& module);

}  // namespace ptxbind::ir
