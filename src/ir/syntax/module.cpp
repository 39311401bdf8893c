#include "ir/syntax/module.hpp"

#include <algorithm>
#include <utility>

namespace ptxbind::ir {
namespace {

template <class Named>
const Named* find_named(const std::vector<Named>& all, std::string_view name) {
  const auto found = std::find_if(all.begin(), all.end(), [&](const Named& one) { return one.name == name; });
  return found == all.end() ? nullptr : &*found;
}

}  // namespace

bool Instruction::has(std::string_view modifier) const {
  return std::find(modifiers.begin(), modifiers.end(), modifier) != modifiers.end();
}

std::size_t Variable::size() const {
  std::size_t bytes = type_size(type) * vector_width;
  for (const std::uint64_t extent : dimensions) bytes *= extent;
  return bytes;
}

std::size_t Variable::alignment() const {
  return std::max<std::size_t>({declared_alignment, type_size(type) * vector_width, 1});
}

const Function* Module::find_function(std::string_view name) const { return find_named(functions, name); }

const Variable* Module::find_variable(std::string_view name) const { return find_named(variables, name); }

std::size_t type_size(std::string_view type) {
  static constexpr std::pair<std::string_view, std::size_t> sizes[] = {
      {"b32", 4},   {"u32", 4},   {"s32", 4},    {"f32", 4},    {"b64", 8},   {"u64", 8},   {"s64", 8},
      {"f64", 8},   {"b16", 2},   {"u16", 2},    {"s16", 2},    {"f16", 2},   {"b8", 1},    {"u8", 1},
      {"s8", 1},    {"bf16", 2},  {"f16x2", 4},  {"bf16x2", 4}, {"u16x2", 4}, {"s16x2", 4}, {"tf32", 4},
      {"f32x2", 8}, {"b128", 16}, {"e4m3x2", 2}, {"e5m2x2", 2}};
  for (const auto& [name, size] : sizes) {
    if (name == type) return size;
  }
  return 0;
}

std::string_view space_name(Space space) {
  static constexpr std::string_view names[] = {"reg", "param", "local", "shared", "global", "const", "tex"};
  return names[static_cast<std::size_t>(space)];
}

std::string_view linkage_name(Linkage linkage) {
  static constexpr std::string_view names[] = {"", "visible", "weak", "common", "extern"};
  return names[static_cast<std::size_t>(linkage)];
}

}  // namespace ptxbind::ir
