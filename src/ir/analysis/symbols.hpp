#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

/// What a function declares. The function must outlive this, and its declarations must stay as they are.
class Symbols {
 public:
  explicit Symbols(const Function& function);

  /// The register, range, parameter or variable that declares `name`: `%r7`, `v.x`. Null if none does.
  const Variable* variable(std::string_view name) const;

  /// A label's position in the body.
  std::optional<std::size_t> label(std::string_view name) const;

  /// Whether exactly one instruction of the function writes a scalar register.
  bool is_set_once(std::string_view name) const;

  /// The bytes of a scalar register; 0 for anything else.
  std::size_t register_size(std::string_view name) const;

 private:
  std::unordered_map<std::string_view, const Variable*> singles_, ranges_;
  std::unordered_map<std::string_view, std::size_t> labels_;
  std::unordered_map<std::string, std::size_t> writes_;
};

}  // namespace ptxbind::ir
