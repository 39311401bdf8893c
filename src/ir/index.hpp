#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

/// The part of a module that a kernel names, itself or through its callees.
/// Both lists are in the module's order.
struct Closure {
  std::vector<const Function*> functions{};  ///< the kernel too, and callees that are only declared
  std::vector<const Variable*> variables{};
};

/// Finds a module's names in constant time, so that work on one kernel does not grow with the module.
/// Build it once. The module must outlive it and not change; any number of threads may then share it.
class Index {
 public:
  explicit Index(const Module& module);
  explicit Index(Module&&) = delete;

  const Module& module() const { return *module_; }
  const Function* function(std::string_view name) const;
  const Variable* variable(std::string_view name) const;

  /// Throws if the module defines no such kernel.
  const Function& kernel(std::string_view name) const;

  Closure closure(const Function& kernel) const;

 private:
  const Module* module_;
  std::unordered_map<std::string_view, const Function*> functions_;
  std::unordered_map<std::string_view, const Variable*> variables_;
};

/// Whether a kernel or the host may change a module's variable, so that a copy of it would go stale.
/// Not so for shared memory, or for the strings and tables that the compiler emits under its reserved names.
bool has_state(const Variable& variable);

/// Whether any of its variables has state.
bool has_state(const Module& module);

}  // namespace ptxbind::ir
