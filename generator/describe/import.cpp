#include "describe/import.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/fail.hpp"
#include "describe/inventory.hpp"
#include "describe/names.hpp"
#include "describe/types.hpp"
#include "image/table.hpp"
#include "ir/syntax/parse.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

Code read_ptx(std::string_view text) {
  ir::Module outline = ir::parse(text, ir::Bodies::skip);
  if (outline.address_size != 64) fail("its PTX for {} has 32-bit addresses", outline.target);
  const image::Target target = image::parse_target(outline.target);
  return {.target = target, .bytes = image::ascii_only(text), .outline = std::move(outline)};
}

std::optional<Type> no_type(const std::string& /*spelling*/) { return {}; }

Name plain_name(const std::string& qualified) {
  const auto parts = split_outside_brackets(qualified, "::");
  return make_name(parts, parts.size() - 1, no_type);
}

/// All that PTX tells: a float, an integer of unknown sign that may be a pointer, or bytes.
Type type_of_slot(const ir::Variable& slot) {
  const image::Parameter parameter = image::describe_parameter(slot, 0);
  const std::uint64_t size = parameter.type.size;
  if (parameter.type.kind == ValueType::Kind::floating) return *builtin_type(size == 4 ? "float" : "double");
  Type type = parameter.type.kind == ValueType::Kind::integer && size < 8 ? integer_type(size, true)
                                                                          : opaque_type(size);
  type.value_kind = parameter.type.kind;
  type.name = parameter.spelling;
  return type;
}

Type type_of_variable(const ir::Variable& variable) {
  const std::uint64_t width = ir::type_size(variable.type);
  const bool floating = variable.type == "f32" || variable.type == "f64";
  const Type element = floating ? *builtin_type(width == 4 ? "float" : "double")
                                : integer_type(width, variable.type.starts_with('s'));
  return variable.size() == width ? element : array_of(element, variable.size() / width);
}

Type type_from_go(std::string_view go, const ir::Variable& slot) {
  if (go == "unsafe.Pointer") return pointer_to(const_type(opaque_type()));
  if (go == "float32" || go == "float64") return *builtin_type(go == "float32" ? "float" : "double");
  if (go.starts_with("int") || go.starts_with("uint") || go == "byte")
    return integer_type(slot.size(), go.starts_with("int"));
  return type_of_slot(slot);
}

/// From `func k_NAME_async(dst unsafe.Pointer, N int, cfg *config)`; none if there is no such function.
std::optional<std::vector<Parameter>> go_parameters(std::string_view go, const ir::Function& entry) {
  const auto function = go.find(fmt::format("func k_{}_async", entry.name));
  if (function == std::string_view::npos) return {};
  const auto open = go.find('(', function) + 1;
  std::vector<Parameter> parameters;
  for (const std::string& declaration :
       split_outside_brackets(go.substr(open, go.find(')', open) - open), ",")) {
    const auto blank = std::min(declaration.find_first_of(" \t"), declaration.size());
    const std::string_view type = trim(std::string_view(declaration).substr(blank));
    if (type.ends_with("config")) break;
    // One too many is left for the check against the images to refuse.
    const bool extra = parameters.size() >= entry.parameters.size();
    parameters.push_back({declaration.substr(0, blank),
                          extra ? opaque_type() : type_from_go(type, entry.parameters[parameters.size()])});
  }
  return parameters;
}

std::vector<Parameter> ptx_parameters(const ir::Function& entry) {
  const auto spellings = demangle(entry.name).parameters;
  const bool spelled = spellings && spellings->size() == entry.parameters.size();
  std::vector<Parameter> parameters;
  for (const ir::Variable& slot : entry.parameters) {
    const auto type = spelled ? spelled_type((*spellings)[parameters.size()], no_type) : std::nullopt;
    // nvcc's names tell only the position.
    parameters.push_back(
        {contains(slot.name, "_param_") ? "" : slot.name, type.value_or(type_of_slot(slot))});
  }
  return parameters;
}

}  // namespace

std::vector<Code> import_images(const Source& source) {
  if (source.kind == Source::Kind::ptx) return {read_ptx(source.text)};
  std::vector<Code> images;
  for (const std::string_view piece : split(source.text, '`')) {
    if (!contains(piece, ".version") || !contains(piece, ".target")) continue;
    Code code = read_ptx(piece);
    if (std::ranges::count(images, code.target, &Code::target) == 0) images.push_back(std::move(code));
  }
  if (images.empty()) fail("not a cuda2go wrapper: it holds no PTX");
  std::ranges::sort(images, {}, &Code::target);
  return images;
}

Description describe_import(const Source& source, std::span<const Code> images) {
  Description description = take_inventory(images);
  std::unordered_map<std::string_view, const ir::Function*> entries;
  std::unordered_map<std::string_view, const ir::Variable*> variables;
  for (const Code& code : images) {
    for (const ir::Function& function : code.outline.functions) entries.emplace(function.name, &function);
    for (const ir::Variable& variable : code.outline.variables) variables.emplace(variable.name, &variable);
  }
  for (Kernel& kernel : description.kernels) {
    const ir::Function& entry = *entries.at(kernel.symbols[first_image(kernel.symbols)]);
    kernel.name = plain_name(demangle(entry.name).name);
    const auto from_go =
        source.kind == Source::Kind::cuda2go ? go_parameters(source.text, entry) : std::nullopt;
    kernel.parameters = from_go ? *from_go : ptx_parameters(entry);
    kernel.required_template_arguments = undeduced_arguments(kernel);
  }
  for (Variable& variable : description.variables) {
    const ir::Variable& declared = *variables.at(variable.symbols[first_image(variable.symbols)]);
    variable.name = plain_name(demangle(declared.name).name);
    variable.type = type_of_variable(declared);
  }
  return description;
}

}  // namespace ptxbind::generator
