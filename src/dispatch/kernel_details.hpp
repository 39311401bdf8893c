// What the optimiser needs to know of a loaded kernel besides its PTX.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "dispatch/context.hpp"
#include "dispatch/parsed_images.hpp"
#include "dispatch/signature.hpp"
#include "ir/analysis/arguments.hpp"

namespace ptxbind::detail {

struct KernelDetails {
  /// The addresses of the module's variables that it names.
  std::map<std::string, std::uint64_t> variables{};

  /// The integers in its struct parameters that lead to an address or a branch.
  std::vector<ir::Constant> struct_sizes{};

  /// `ir::settle_rounding` with the driver's compiler. Only the first call does the work. It may be made on
  /// any thread, and after the module has gone.
  std::function<ir::Result<ir::Program>(const ir::Program&)> settle_rounding{};
};

std::vector<ir::Constant> sizes_in_structs(const ir::Program& program, const Signature& signature);

/// `known` has the `struct_sizes`, unless it is null. Finding them again would hold up a submit.
KernelDetails find_details(const ParsedPtx& ptx, const std::string& symbol, const Signature& signature,
                           Context& context, cuda::Module module, const KernelDetails* known);

}  // namespace ptxbind::detail
