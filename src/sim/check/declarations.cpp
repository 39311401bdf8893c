#include "sim/check/declarations.hpp"

#include <algorithm>

#include "sim/check/reject.hpp"
#include "sim/machine/lanes.hpp"

namespace ptxbind::sim {
namespace {

using OperandKind = ir::Operand::Kind;

constexpr std::size_t constant_bank_bytes = 64 * 1024;

void check_initial_value(const ir::Variable& variable, const ir::Operand& value, const Names& names) {
  if (value.kind == OperandKind::applied) return check_initial_value(variable, value.elements.front(), names);
  if (value.kind == OperandKind::name &&
      (value.name == variable.name || !names.find(value.name, variable.line)))
    reject(variable.line, "'{}' is not declared", value.name);
  const bool is_floating = value.kind == OperandKind::float32 || value.kind == OperandKind::float64;
  if (!variable.type.starts_with('b') &&
      (is_floating != variable.type.starts_with('f') || variable.type.starts_with("f16")))
    reject(variable.line, "an initial value of '{}' does not suit its type", variable.name);
}

bool has_directive(const ir::Function& function, std::string_view name) {
  return std::ranges::count(function.directives, name, &ir::Directive::name) != 0;
}

void check_kernel_parameters(const ir::Function& kernel, std::size_t limit) {
  std::size_t bytes = 0;
  for (const ir::Variable& parameter : kernel.parameters) {
    if (parameter.space != ir::Space::param) reject(parameter.line, "a kernel's parameter must be a .param");
    if (parameter.vector_width != 1 || std::ranges::count(parameter.dimensions, 0) != 0)
      reject(parameter.line, "a kernel's parameter cannot be a vector or an array of no size");
    bytes = align_up(bytes, parameter.alignment()) + parameter.size();
  }
  if (bytes > limit) reject(kernel.line, "{} bytes of parameters pass the limit of {}", bytes, limit);
}

}  // namespace

void check_variable(const ir::Variable& variable, const Names& names) {
  const auto require = [&](bool holds, std::string_view otherwise) {
    if (!holds) reject(variable.line, "'{}' {}", variable.name, otherwise);
  };
  require(variable.type != "pred" || (variable.space == ir::Space::reg && variable.vector_width == 1),
          "is a predicate, and so must be a single register");
  require(variable.space != ir::Space::reg || variable.dimensions.empty(),
          "is an array, and so cannot be a register");
  require(ir::type_size(variable.type) * variable.vector_width <= 16, "is a vector of more than 128 bits");
  require(variable.linkage == ir::Linkage::external || variable.space == ir::Space::param ||
              std::ranges::count(variable.dimensions, 0) == 0,
          "has no size");
  if (variable.initializer.empty() || variable.type.ends_with("ref")) return;
  require((variable.space == ir::Space::global || variable.space == ir::Space::constant) &&
              variable.linkage != ir::Linkage::external,
          "cannot have an initial value");
  for (const ir::Operand& value : variable.initializer) check_initial_value(variable, value, names);
}

void check_module_variables(const ir::Module& module, const Names& names) {
  std::size_t constant_bytes = 0;
  for (const ir::Variable& variable : module.variables) {
    check_variable(variable, names);
    if (variable.space == ir::Space::texture && module.version >= ir::Version{1, 5})
      reject(variable.line, "'{}' is in .tex, which PTX no longer has", variable.name);
    // Before PTX 3.0 there was no stack.
    const bool needs_function = variable.space == ir::Space::reg || variable.space == ir::Space::local;
    if (variable.space == ir::Space::param || (needs_function && module.version >= ir::Version{3, 0}))
      reject(variable.line, "'{}' must be declared in a function", variable.name);
    constant_bytes += variable.space == ir::Space::constant ? variable.size() : 0;
  }
  if (constant_bytes > constant_bank_bytes)
    refuse(Status::invalid_ptx, "{} bytes of constants pass the limit of {}", constant_bytes,
           constant_bank_bytes);
}

void check_function_head(const ir::Function& function, ir::Version version, int sm) {
  if (function.is_defined && function.linkage == ir::Linkage::external)
    reject(function.line, "'{}' is .extern, and so cannot have a body", function.name);
  if (has_directive(function, "maxntid") && has_directive(function, "reqntid"))
    reject(function.line, "'{}' has both .maxntid and .reqntid", function.name);
  for (const ir::Directive& directive : function.directives) {
    if (directive.name.ends_with("ntid") && std::ranges::count(directive.arguments, "0") != 0)
      reject(function.line, ".{} must be positive", directive.name);
    if (directive.name.find("cluster") != std::string::npos && sm < 90)
      reject(function.line, ".{} needs .target sm_90 or later", directive.name);
  }
  for (const ir::Variable& parameter : function.parameters) {
    if (parameter.space != ir::Space::param && parameter.space != ir::Space::reg)
      reject(parameter.line, "a parameter must be a .param or a .reg");
  }
  if (function.is_kernel)
    check_kernel_parameters(function, version >= ir::Version{8, 1} && sm >= 70 ? 32764 : 4352);
}

}  // namespace ptxbind::sim
