#include "ir/kernel.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"

namespace ptxbind::ir {

ArgumentLayout argument_layout(const Function& kernel) {
  ArgumentLayout layout;
  for (const Variable& parameter : kernel.parameters) {
    const std::size_t alignment = parameter.alignment();
    layout.offsets.push_back((layout.size + alignment - 1) / alignment * alignment);
    layout.size = layout.offsets.back() + parameter.size();
    layout.alignment = std::max(layout.alignment, alignment);
  }
  return layout;
}

const Function& entry(const Module& module) {
  const auto is_entry = [](const Function& function) { return function.is_kernel && function.is_defined; };
  const auto count = std::count_if(module.functions.begin(), module.functions.end(), is_entry);
  if (count != 1) fail("a rewrite takes a module of one kernel, but this one has {}", count);
  return *std::find_if(module.functions.begin(), module.functions.end(), is_entry);
}

Function& entry(Module& module) { return const_cast<Function&>(entry(std::as_const(module))); }

}  // namespace ptxbind::ir
