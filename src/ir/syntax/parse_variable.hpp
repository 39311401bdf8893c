#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/syntax/lexer.hpp"
#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

/// The part of the parser that reads the declarations of registers, parameters and variables.
class VariableParser {
 public:
  explicit VariableParser(Lexer& lexer) : lexer_(lexer) {}

  Linkage linkage();

  /// One declaration, which may have several names, up to its semicolon.
  std::vector<Variable> variables(Linkage declared);

  /// A list in parentheses, if one follows.
  std::vector<Variable> parameters();

 private:
  Variable variable_head(Linkage declared);
  std::uint32_t alignment();
  Variable declarator(Variable variable);
  void initializer(Variable& variable, std::uint64_t room);
  std::uint64_t initializer_list(Variable& variable, std::span<const std::uint64_t> extents);
  void fields(Variable& variable);

  Lexer& lexer_;
};

}  // namespace ptxbind::ir
