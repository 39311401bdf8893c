#include "describe/inventory.hpp"

#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include "describe/names.hpp"
#include "describe/packing.hpp"
#include "describe/types.hpp"
#include "image/table.hpp"

namespace ptxbind::generator {
namespace {

/// Gathers the symbols that stand for one thing in different images.
template <class Item>
class Collector {
 public:
  Collector(std::vector<Item>& items, std::size_t image_count) : items_(items), image_count_(image_count) {}

  void add(const std::string& symbol, std::size_t image) {
    if (is_internal(symbol)) return;
    // Two templates can have instances that read the same and mangle differently.
    std::string identity = identity_of(symbol);
    while (indices_.contains(identity) && !items_[indices_[identity]].symbols[image].empty())
      identity += '\'';
    const auto [found, is_new] = indices_.emplace(identity, items_.size());
    if (is_new) items_.emplace_back().symbols.resize(image_count_);
    items_[found->second].symbols[image] = symbol;
  }

 private:
  std::vector<Item>& items_;
  std::size_t image_count_;
  std::unordered_map<std::string, std::size_t> indices_;
};

bool agrees(const Type& type, const ValueType& slot) {
  using Kind = ValueType::Kind;
  if (type.size != slot.size) return false;
  const bool is_bytes =
      type.value_kind == Kind::untyped || type.value_kind == Kind::record || slot.kind == Kind::untyped;
  return is_bytes || (type.value_kind == Kind::floating) == (slot.kind == Kind::floating);
}

std::string disagreement(const Kernel& kernel, const ir::Function& entry, image::Target target) {
  if (kernel.parameters.size() != entry.parameters.size()) {
    return fmt::format("it has {} parameters, but {} in the code for {}", kernel.parameters.size(),
                       entry.parameters.size(), to_string(target));
  }
  for (std::size_t i = 0; i < entry.parameters.size(); ++i) {
    const image::Parameter slot = image::describe_parameter(entry.parameters[i], i);
    const Type& type = kernel.parameters[i].type;
    if (!agrees(type, slot.type)) {
      return fmt::format("parameter {} is {} ({} bytes), but {} in the code for {}", i + 1,
                         source_spelling(type), type.size, slot.spelling, to_string(target));
    }
  }
  return {};
}

}  // namespace

Description take_inventory(std::span<const Code> images) {
  Description description;
  Collector kernels(description.kernels, images.size());
  Collector variables(description.variables, images.size());
  for (std::size_t i = 0; i < images.size(); ++i) {
    for (const ir::Function& function : images[i].outline.functions) {
      if (function.is_kernel && function.is_defined) kernels.add(function.name, i);
    }
    for (const ir::Variable& variable : images[i].outline.variables) {
      const bool in_memory = variable.space == ir::Space::global || variable.space == ir::Space::constant;
      if (in_memory && variable.linkage != ir::Linkage::external && variable.size() > 0)
        variables.add(variable.name, i);
    }
  }
  return description;
}

std::size_t first_image(const std::vector<std::string>& symbols) {
  return std::ranges::find_if_not(symbols, &std::string::empty) - symbols.begin();
}

void check_against_images(Description& description, std::span<const Code> images) {
  for (std::size_t i = 0; i < images.size(); ++i) {
    std::unordered_map<std::string_view, const ir::Function*> entries;
    for (const ir::Function& function : images[i].outline.functions) entries[function.name] = &function;
    const auto misaligned = misaligned_reads(images[i]);
    for (Kernel& kernel : description.kernels) {
      if (kernel.symbols[i].empty() || !kernel.refusal.empty()) continue;
      const ir::Function& entry = *entries.at(kernel.symbols[i]);
      kernel.refusal = disagreement(kernel, entry, images[i].target);
      if (const auto read = misaligned.find(entry.name); read != misaligned.end() && kernel.refusal.empty()) {
        kernel.refusal = fmt::format(
            "the compiler reads parameter {} with a misaligned load, as it may within a packed struct; give "
            "its type alignas(16)",
            read->second + 1);
      }
      if (!kernel.refusal.empty()) continue;
      for (std::size_t p = 0; p < entry.parameters.size(); ++p) {
        kernel.parameters[p].type.alignment = entry.parameters[p].alignment();
      }
    }
  }
}

}  // namespace ptxbind::generator
