#include "ir/syntax/module.hpp"

#include <algorithm>

#include "ir/syntax/opcodes.hpp"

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

std::size_t type_size(std::string_view type) { return size_of(find_type(type)); }

std::string_view space_name(Space space) {
  static constexpr std::string_view names[] = {"reg", "param", "local", "shared", "global", "const", "tex"};
  return names[static_cast<std::size_t>(space)];
}

std::string_view linkage_name(Linkage linkage) {
  static constexpr std::string_view names[] = {"", "visible", "weak", "common", "extern"};
  return names[static_cast<std::size_t>(linkage)];
}

}  // namespace ptxbind::ir
