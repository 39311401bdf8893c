#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/syntax/module.hpp"
#include "sim/machine/program.hpp"

namespace ptxbind::sim {

/// PTX whose functions and whose global and constant variables have addresses.
struct LoadedModule {
  std::shared_ptr<const ir::Module> ptx;
  std::unordered_map<std::string, Address> addresses;
  std::unordered_map<const ir::Variable*, Address> inner_addresses{};  ///< of those declared in a function

  /// Null unless the address is a pointer to one of the module's functions.
  const ir::Function* function_at(Address address) const {
    const Address index = address - function_window;
    return index < ptx->functions.size() ? &ptx->functions[index] : nullptr;
  }
};

/// Decodes a kernel and all that it may call. A problem is kept as the program's refusal, not thrown.
std::shared_ptr<const Program> compile(const LoadedModule& module, const ir::Function& kernel);

}  // namespace ptxbind::sim
