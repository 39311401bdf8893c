#include "sim/isa/symbols.hpp"

#include <algorithm>
#include <charconv>

#include "sim/machine/refuse.hpp"

namespace ptxbind::sim {
namespace {

constexpr std::size_t largest_variable = 512 * 1024;  // CUDA's limit on a thread's local memory

/// Appends a variable to a layout of `end` bytes and returns its offset.
std::uint32_t append(std::size_t& end, const ir::Variable& variable) {
  const std::size_t offset = align_up(end, std::max<std::size_t>(variable.alignment(), 1));
  if (variable.size() > largest_variable || offset + variable.size() > largest_variable) {
    refuse(Status::invalid_ptx, "line {}: {} does not fit in {} bytes", variable.line, variable.name,
           largest_variable);
  }
  end = offset + variable.size();
  return static_cast<std::uint32_t>(offset);
}

}  // namespace

Symbols::Symbols(const LoadedModule& module, Program& program)
    : module_(module), program_(program), dynamic_shared_{0, true} {
  program_.constants.emplace_back();
  program_.register_count = first_named_register;
}

Routine Symbols::enter(const ir::Function& function) {
  function_ = &function;
  declared_.clear();
  register_ranges_.clear();
  registers_.clear();
  locations_.clear();
  labels_.clear();
  target_lists_.clear();

  Routine routine{.entry = static_cast<std::uint32_t>(program_.code.size()),
                  .first_register = program_.register_count};
  routine.frame = function.is_kernel ? constant(local_window) : Slot{program_.register_count++};
  const auto pass = [&](const ir::Variable& variable) {
    declare(variable, routine);
    return find_place(variable.name).value_or(Place{});
  };
  for (const ir::Variable& parameter : function.parameters) {
    if (function.is_kernel) {
      declare_kernel_parameter(parameter);
    } else {
      routine.signature.parameters.push_back(pass(parameter));
    }
  }
  for (const ir::Variable& result : function.results) routine.signature.results.push_back(pass(result));

  for (const ir::Statement& statement : function.body) {
    if (const auto* variable = std::get_if<ir::Variable>(&statement)) {
      declare(*variable, routine);
    } else if (const auto* label = std::get_if<ir::Label>(&statement)) {
      labels_[label->name] = static_cast<std::uint32_t>(program_.labels.size());
      program_.labels.push_back(0);
    } else if (const auto* directive = std::get_if<ir::Directive>(&statement)) {
      if (directive->name == "branchtargets") target_lists_[directive->label] = directive;
    }
  }
  return routine;
}

void Symbols::declare(const ir::Variable& variable, Routine& routine) {
  if (variable.register_count != 0) {
    register_ranges_[variable.name] = &variable;
    return;
  }
  declared_[variable.name] = &variable;
  if (variable.space != ir::Space::local && variable.space != ir::Space::param) return;
  std::size_t end = routine.frame_bytes;
  const std::uint32_t offset = append(end, variable);
  routine.frame_bytes = static_cast<std::uint32_t>(end);
  routine.frame_alignment =
      std::max(routine.frame_alignment, static_cast<std::uint32_t>(variable.alignment()));
  locations_[variable.name] = {Space::local, routine.frame, offset,
                               static_cast<std::uint32_t>(variable.size())};
}

void Symbols::declare_kernel_parameter(const ir::Variable& parameter) {
  const std::uint32_t offset = append(program_.parameter_bytes, parameter);
  program_.parameters.push_back({offset, parameter.size()});
  locations_[parameter.name] = {Space::parameter, constant(parameter_window), offset,
                                static_cast<std::uint32_t>(parameter.size())};
}

Location Symbols::place_shared(const ir::Variable& variable) {
  if (variable.linkage == ir::Linkage::external) {
    dynamic_alignment_ = std::max(dynamic_alignment_, variable.alignment());
    return {Space::shared, dynamic_shared_};
  }
  const auto [entry, is_new] = shared_.try_emplace(&variable);
  if (is_new) {
    entry->second = {Space::shared, constant(shared_window + first_shared_address),
                     append(program_.static_shared_bytes, variable)};
  }
  return entry->second;
}

void Symbols::finish() {
  program_.dynamic_shared_offset = align_up(program_.static_shared_bytes, dynamic_alignment_);
  program_.constants[dynamic_shared_.index].fill(shared_window + first_shared_address +
                                                 program_.dynamic_shared_offset);
}

Slot Symbols::constant(Bits value) {
  const auto [entry, is_new] =
      constants_.try_emplace(value, Slot{static_cast<std::uint32_t>(program_.constants.size()), true});
  if (is_new) program_.constants.emplace_back().fill(value);
  return entry->second;
}

const ir::Variable* Symbols::register_declaration(const std::string& name) const {
  if (const auto found = declared_.find(name); found != declared_.end())
    return found->second->space == ir::Space::reg ? found->second : nullptr;
  // The range's own name may end in digits too.
  for (std::size_t digits = name.find_last_not_of("0123456789") + 1; digits < name.size(); ++digits) {
    std::uint32_t number = 0;
    const auto range = register_ranges_.find(name.substr(0, digits));
    const bool is_number =
        std::from_chars(name.data() + digits, name.data() + name.size(), number).ec == std::errc{};
    if (range != register_ranges_.end() && is_number && number < range->second->register_count)
      return range->second;
  }
  return nullptr;
}

bool Symbols::is_predicate(const std::string& name) const {
  const ir::Variable* declaration = register_declaration(name);
  return declaration != nullptr && declaration->type == "pred";
}

std::optional<Slot> Symbols::find_register(const std::string& name) {
  if (const auto found = registers_.find(name); found != registers_.end()) return found->second;
  // Each element of a vector is a register, and `v.r` is another name for `v.x`.
  const std::size_t dot = name.find('.');
  const ir::Variable* declaration = register_declaration(name.substr(0, dot));
  const bool is_element = dot != std::string::npos;
  if (declaration == nullptr || (declaration->vector_width != 1) != is_element || declaration->type == "b128")
    return {};
  if (const std::size_t colour = std::string_view("rgba").find(name.back());
      is_element && colour != std::string_view::npos)
    return find_register(name.substr(0, dot + 1) + "xyzw"[colour]);
  return registers_[name] = Slot{program_.register_count++};
}

std::uint32_t Symbols::vector_width(const std::string& name) const {
  const ir::Variable* declaration = register_declaration(name);
  return declaration != nullptr ? declaration->vector_width : 1;
}

std::optional<Location> Symbols::find_location(const std::string& name) {
  if (const auto found = locations_.find(name); found != locations_.end()) return found->second;
  const auto declared = declared_.find(name);
  if (const auto found = module_.addresses.find(name);
      declared == declared_.end() && found != module_.addresses.end())
    return Location{Space::global, constant(found->second)};
  const ir::Variable* variable =
      declared != declared_.end() ? declared->second : module_.ptx->find_variable(name);
  if (const auto found = module_.inner_addresses.find(variable); found != module_.inner_addresses.end())
    return Location{Space::global, constant(found->second)};
  if (variable == nullptr || variable->space != ir::Space::shared) return {};
  return locations_[name] = place_shared(*variable);
}

const ir::Function* Symbols::find_function(const std::string& name) const {
  const auto found = module_.addresses.find(name);
  return found == module_.addresses.end() || register_declaration(name) != nullptr
             ? nullptr
             : module_.function_at(found->second);
}

std::optional<Place> Symbols::find_place(const std::string& name) {
  if (const auto slot = find_register(name)) return Place{*slot, {}, sizeof(Bits)};
  const auto location = find_location(name);
  if (!location || location->space != Space::local) return {};
  return Place{location->base, static_cast<std::uint32_t>(location->offset), location->bytes};
}

std::uint32_t Symbols::label(const std::string& name) const {
  const auto found = labels_.find(name);
  if (found == labels_.end()) refuse(Status::invalid_ptx, "there is no label {}", name);
  return found->second;
}

const std::vector<std::string>& Symbols::branch_targets(const std::string& name) const {
  const auto found = target_lists_.find(name);
  if (found == target_lists_.end())
    refuse(Status::invalid_ptx, "there is no list of branch targets {}", name);
  return found->second->arguments;
}

}  // namespace ptxbind::sim
