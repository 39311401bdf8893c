// What each name means at a point in a module.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/syntax/module.hpp"

namespace ptxbind::sim {

struct Meaning {
  enum class Kind : std::uint8_t { reg, special_register, variable, function, label };

  Kind kind;
  std::string_view type{};
  std::size_t vector_width = 1;
  const ir::Variable* variable = nullptr;
  const ir::Function* function = nullptr;
};

/// Each of its operations refuses a name that is declared twice.
class Names {
 public:
  explicit Names(const ir::Module& module);

  /// Forgets the last function's names, and declares this one's parameters and labels.
  void enter(const ir::Function& function);
  void declare(const ir::Variable& variable);
  void change_scope(ir::Scope scope);

  /// `line` is where the name is used: a module's variable must be declared before it.
  std::optional<Meaning> find(std::string_view name, int line) const;

 private:
  using Variables = std::unordered_map<std::string_view, const ir::Variable*>;

  const ir::Variable* find_local(std::string_view name) const;
  std::optional<Meaning> find_whole(std::string_view name, int line) const;

  Variables module_variables_;
  std::unordered_map<std::string_view, const ir::Function*> functions_;
  Variables variables_, ranges_;
  std::unordered_set<std::string_view> labels_;
  std::vector<std::vector<const ir::Variable*>> scopes_;
};

}  // namespace ptxbind::sim
