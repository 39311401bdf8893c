#include "emit/overloads.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

using Kind = ValueType::Kind;

bool is_integer(const Type& type) {
  return type.kind == Type::Kind::builtin &&
         (type.value_kind == Kind::signed_integer || type.value_kind == Kind::unsigned_integer ||
          type.value_kind == Kind::integer);
}

WrapperParameter parameter_for(const Type& type, const CppTypes& types) {
  if (type.kind == Type::Kind::pointer) return {fmt::format("ptxbind::Ptr<{}>", types.stored(*type.element))};
  if (type.kind == Type::Kind::opaque) {
    return {type.value_kind == Kind::integer ? "ptxbind::Word" : fmt::format("ptxbind::Bytes<{}>", type.size),
            true};
  }
  if (is_integer(type)) return {fmt::format("ptxbind::Int<{}>", type.host_name)};
  if (type.kind == Type::Kind::builtin &&
      (type.value_kind == Kind::floating || type.value_kind == Kind::boolean)) {
    return {fmt::format("ptxbind::Number<{}>", types.stored(type))};
  }
  return {type.value_kind == Kind::record ? fmt::format("const {}&", types.stored(type))
                                          : types.stored(type)};
}

std::string parameter_list(const Kernel& kernel, const CppTypes& types) {
  return join(kernel.parameters, ", ",
              [&](const Parameter& parameter) { return parameter_for(parameter.type, types).type; });
}

/// As ptxbind::Overloaded names it.
std::string plain_type(const Type& type, const CppTypes& types) {
  if (type.kind != Type::Kind::pointer) return types.stored(type);
  const std::string element = types.stored(*type.element);
  return type.element->kind == Type::Kind::array ? fmt::format("std::add_pointer_t<{}>", element)
                                                 : element + '*';
}

/// Enums and 16-bit floats too: they convert to and from numbers.
bool is_number(const Type& type) {
  if (type.kind == Type::Kind::defined) return type.value_kind != Kind::record;
  return type.kind == Type::Kind::builtin &&
         (type.value_kind != Kind::record || type.name == "__half" || type.name == "__nv_bfloat16" ||
          type.name.ends_with("__int128"));
}

/// Whether one argument could convert to both.
bool are_close(const Type& a, const Type& b) {
  if (a.kind != Type::Kind::pointer || b.kind != Type::Kind::pointer) {
    return (is_number(a) && is_number(b)) || (a.kind == b.kind && a.name == b.name);
  }
  const Type& x = *a.element;
  const Type& y = *b.element;
  if (x.kind == Type::Kind::opaque || y.kind == Type::Kind::opaque) return true;
  if (is_integer(x) && is_integer(y)) return x.size == y.size && x.value_kind == y.value_kind;
  return x.kind == y.kind && x.name == y.name;
}

/// Whether a call of `a` could fit `b` in the source, where `b` has its default arguments.
bool are_close(const Kernel& a, const Kernel& b) {
  const std::size_t count = a.parameters.size();
  if (count > b.parameters.size() || count + b.default_arguments < b.parameters.size()) return false;
  return std::ranges::equal(a.parameters, std::span(b.parameters).first(count),
                            [](const Parameter& x, const Parameter& y) { return are_close(x.type, y.type); });
}

/// Ptr and Int convert alike from whatever fits,
/// so where overloads are close each parameter names its rivals.
Wrapper wrap_among(std::size_t index, std::span<const std::size_t> siblings, std::span<const Kernel> kernels,
                   const CppTypes& types) {
  const Kernel& kernel = kernels[index];
  std::vector<std::set<std::string>> rivals(kernel.parameters.size());
  for (const std::size_t other : siblings) {
    if (other == index || !are_close(kernel, kernels[other])) continue;
    for (std::size_t i = 0; i < rivals.size(); ++i)
      rivals[i].insert(plain_type(kernels[other].parameters[i].type, types));
  }
  Wrapper wrapper{.kernel = index};
  for (std::size_t i = 0; i < rivals.size(); ++i) {
    const Type& type = kernel.parameters[i].type;
    const std::string own = plain_type(type, types);
    rivals[i].erase(own);
    wrapper.parameters.push_back(
        rivals[i].empty()
            ? parameter_for(type, types)
            : WrapperParameter{fmt::format("ptxbind::Overloaded<{}, {}>", own, join(rivals[i], ", ")), true});
  }
  return wrapper;
}

bool is_instance(const Kernel& kernel) { return kernel.name.arguments && !kernel.name.arguments->empty(); }

/// The kernels that a call with no template arguments may mean. Instances count only if their parameters tell
/// them all apart and they follow their template's defaults, and give way to a plain kernel.
std::vector<std::size_t> callable_plainly(std::span<const std::size_t> indices,
                                          std::span<const Kernel> kernels, const CppTypes& types) {
  std::map<std::string, std::size_t> plain;
  std::map<std::string, std::size_t> deduced;
  bool deducible = true;
  for (const std::size_t index : indices) {
    if (kernels[index].required_template_arguments > 0) continue;
    const bool is_new = (is_instance(kernels[index]) ? deduced : plain)
                            .emplace(parameter_list(kernels[index], types), index)
                            .second;
    deducible = deducible && is_new;
  }
  if (deducible) plain.merge(deduced);
  std::vector<std::size_t> callable;
  callable.reserve(plain.size());
  for (const auto& [list, index] : plain) callable.push_back(index);
  return callable;
}

/// Leaving the later template arguments out must not let a conversion choose between instances.
bool may_omit_arguments(const Kernel& kernel, const std::map<std::string, std::size_t>& siblings_by_list,
                        std::span<const Kernel> kernels, const CppTypes& types) {
  const std::string own = parameter_list(kernel, types);
  return std::ranges::none_of(siblings_by_list, [&](const auto& sibling) {
    const Kernel& other = kernels[sibling.second];
    return are_close(kernel, other) && (!sibling.first.starts_with(own + ';') ||
                                        other.name.arguments->size() < kernel.name.arguments->size());
  });
}

}  // namespace

std::string overload_key(const Kernel& kernel, const CppTypes& types) {
  return fmt::format("{}({})", is_instance(kernel) ? types.arguments(kernel.name) : "",
                     parameter_list(kernel, types));
}

std::vector<Wrapper> plan_overloads(std::span<const std::size_t> indices, std::span<const Kernel> kernels,
                                    const CppTypes& types) {
  std::vector<Wrapper> wrappers;
  const std::vector<std::size_t> plain = callable_plainly(indices, kernels, types);
  wrappers.reserve(plain.size() + indices.size());
  for (const std::size_t index : plain) wrappers.push_back(wrap_among(index, plain, kernels, types));

  std::map<std::string, std::vector<std::size_t>> by_arguments;
  std::map<std::string, std::map<std::string, std::size_t>> by_first_argument;
  for (const std::size_t index : indices) {
    const Kernel& kernel = kernels[index];
    if (!is_instance(kernel)) continue;
    by_arguments[types.arguments(kernel.name)].push_back(index);
    const std::string shape =
        fmt::format("{};{}", parameter_list(kernel, types), kernel.name.arguments->size());
    by_first_argument[types.argument(kernel.name.arguments->front())].emplace(shape, index);
  }
  for (const auto& [arguments, siblings] : by_arguments) {
    for (const std::size_t index : siblings) {
      const Kernel& kernel = kernels[index];
      Wrapper& wrapper = wrappers.emplace_back(wrap_among(index, siblings, kernels, types));
      wrapper.is_template = true;
      const bool may_omit = may_omit_arguments(
          kernel, by_first_argument[types.argument(kernel.name.arguments->front())], kernels, types);
      wrapper.required_arguments = may_omit ? std::max<std::size_t>(kernel.required_template_arguments, 1)
                                            : kernel.name.arguments->size();
    }
  }
  std::ranges::stable_sort(wrappers, {}, &Wrapper::kernel);
  return wrappers;
}

}  // namespace ptxbind::generator
