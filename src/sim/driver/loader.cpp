#include "sim/driver/loader.hpp"

#include <algorithm>
#include <cstring>

#include "ir/syntax/parse.hpp"
#include "sim/check/check.hpp"
#include "sim/isa/decoder.hpp"

namespace ptxbind::sim {
namespace {

using OperandKind = ir::Operand::Kind;

/// A driver takes text for PTX only if `.version` is the first thing in it.
bool starts_with_version(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\f"), text.size()));
    if (!text.starts_with("//") && !text.starts_with("/*")) return text.starts_with(".version");
    const std::string_view closer = text.starts_with("//") ? "\n" : "*/";
    const std::size_t end = text.find(closer, 2);
    if (end == std::string_view::npos) return false;
    text.remove_prefix(end + closer.size());
  }
}

Bits initial_value(const LoadedModule& module, const ir::Operand& operand, Literal literal) {
  if (operand.kind == OperandKind::name) {
    const auto found = module.addresses.find(operand.name);
    if (found == module.addresses.end())
      refuse(Status::invalid_ptx, "an initialiser names the unknown {}", operand.name);
    return found->second + operand.value;
  }
  if (operand.kind != OperandKind::applied) return literal_bits(operand, literal);
  const Bits value = initial_value(module, operand.elements.at(0), literal);
  if (operand.name == "generic") return value + operand.value;
  const Bits mask = std::strtoull(operand.name.c_str(), nullptr, 0);
  return mask == 0 ? 0 : (value & mask) >> std::countr_zero(mask);
}

void initialize_variable(const LoadedModule& module, const ir::Variable& variable, const Region& region) {
  std::memset(region.data, 0, region.bytes);
  const auto type = parse_type(variable.type);
  if (!type) return;
  for (std::size_t i = 0; i < std::min(variable.initializer.size(), region.bytes / type->bytes); ++i) {
    const Bits value = initial_value(module, variable.initializer[i], literal_for(*type));
    std::memcpy(region.data + i * type->bytes, &value, type->bytes);
  }
}

bool needs_device_memory(const ir::Variable& variable) {
  return (variable.space == ir::Space::global || variable.space == ir::Space::constant) &&
         variable.size() != 0;
}

void place_symbols(Driver& driver, Module& module) {
  const ir::Module& ptx = *module.loaded.ptx;
  auto& addresses = module.loaded.addresses;
  for (std::size_t i = 0; i < ptx.functions.size(); ++i)
    addresses[ptx.functions[i].name] = function_window + i;
  for (const ir::Directive& directive : ptx.directives) {
    if (directive.name == "alias" && directive.arguments.size() == 2 &&
        addresses.contains(directive.arguments[1]))
      addresses[directive.arguments[0]] = addresses[directive.arguments[1]];
  }

  std::vector<const ir::Variable*> placed;
  const auto place = [&](const ir::Variable& variable) {
    const auto kind = variable.space == ir::Space::constant                       ? Allocation::Kind::constant
                      : variable.attributes.find(".managed") != std::string::npos ? Allocation::Kind::managed
                                                                                  : Allocation::Kind::device;
    placed.push_back(&variable);
    return module.variables.emplace_back(
        driver.allocate(*module.context, kind, variable.size(), variable.name));
  };
  for (const ir::Variable& variable : ptx.variables) {
    if (needs_device_memory(variable)) addresses[variable.name] = place(variable);
  }
  for (const ir::Function& function : ptx.functions) {
    for (const ir::Statement& statement : function.body) {
      const auto* variable = std::get_if<ir::Variable>(&statement);
      if (variable != nullptr && needs_device_memory(*variable))
        module.loaded.inner_addresses[variable] = place(*variable);
    }
  }
  for (std::size_t i = 0; i < placed.size(); ++i)
    initialize_variable(module.loaded, *placed[i], driver.memory.find(module.variables[i])->region);
}

}  // namespace

std::shared_ptr<const ir::Module> check_ptx(const Driver& driver, const Context& context,
                                            std::string_view text) {
  if (!starts_with_version(text))
    refuse(Status::invalid_image, "the image is neither machine code nor PTX that starts with .version");
  if (const auto byte =
          std::ranges::find_if(text, [](char c) { return static_cast<unsigned char>(c) > 0x7f; });
      byte != text.end())
    refuse(Status::invalid_ptx, "line {}: PTX must be ASCII, even in comments",
           1 + std::count(text.begin(), byte, '\n'));
  std::shared_ptr<const ir::Module> ptx;
  try {
    ptx = std::make_shared<const ir::Module>(ir::parse(text));
  } catch (const Error& error) {
    refuse(Status::invalid_ptx, "{}", error.what());
  }
  if (const image::CudaVersion needed = image::oldest_driver(ptx->version);
      needed.value > driver.options.cuda.value) {
    refuse(Status::unsupported_ptx_version, "PTX {} needs a CUDA {} driver, and this one is {}",
           image::to_string(ptx->version), image::to_string(needed), image::to_string(driver.options.cuda));
  }
  const ir::Version version = ptx->version;
  if (version.major >= 6 && version <= ir::newest_known_version &&
      image::next_ptx_version({version.major, version.minor - 1}) != version)
    refuse(Status::unsupported_ptx_version, "there is no PTX {}", image::to_string(version));
  image::Target target;
  try {
    target = image::parse_target(ptx->target);
  } catch (const Error& error) {
    refuse(Status::invalid_ptx, "{}", error.what());
  }
  if (const auto oldest = image::oldest_ptx_version(target); oldest && ptx->version < *oldest)
    refuse(Status::invalid_ptx, "PTX {} has no target {}", image::to_string(ptx->version), ptx->target);
  if (const auto mismatch = image::device_mismatch(target, image::Format::ptx, driver.device_of(context).sm))
    refuse(Status::invalid_ptx, "PTX for {} {}", ptx->target, *mismatch);
  if (ptx->address_size != 64) refuse(Status::invalid_ptx, "the PTX must have 64-bit addresses");
  check_module(*ptx, target);
  return ptx;
}

cuda::Module load(Driver& driver, Context& context, std::shared_ptr<const ir::Module> ptx) {
  const cuda::Module handle = driver.modules.add({.context = &context, .loaded = {std::move(ptx), {}}});
  try {
    place_symbols(driver, driver.modules[handle]);
  } catch (...) {
    unload(driver, handle);
    throw;
  }
  return handle;
}

void unload(Driver& driver, cuda::Module handle) {
  const Module& module = driver.modules[handle];
  for (const Address variable : module.variables) driver.memory.free(variable);
  for (const auto& [name, function] : module.functions) driver.functions.remove(function);
  driver.modules.remove(handle);
}

}  // namespace ptxbind::sim
