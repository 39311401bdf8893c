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

 private:
  std::unordered_map<std::string_view, const Variable*> singles_, ranges_;
  std::unordered_map<std::string_view, std::size_t> labels_;
};

}  // namespace ptxbind::ir
