#include "describe/import.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/fail.hpp"
#include "compile/ptx_edits.hpp"
#include "describe/go_functions.hpp"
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
  return {.target = target,
          .bytes = without_wide_inserts(image::ascii_only(text)),
          .outline = std::move(outline)};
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
  if (size == 8 && contains(slot.attributes, ".ptr")) return pointer_to(const_type(opaque_type()));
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

std::optional<Type> type_from_go(std::string_view go, const ir::Variable& slot) {
  if (go == "unsafe.Pointer" || go.starts_with('*')) return pointer_to(const_type(opaque_type()));
  if (go == "float32" || go == "float64") return builtin_type(go == "float32" ? "float" : "double");
  if (go == "bool") return builtin_type("bool");
  const std::string_view stem = go.substr(0, go.find_first_of("0123456789"));
  if (stem == "int" || stem == "uint" || go == "byte") return integer_type(slot.size(), stem == "int");
  return {};
}

/// Describes one kernel, and says what the input does not tell.
class KernelReader {
 public:
  KernelReader(Kernel& kernel, const ir::Function& entry, std::vector<std::string>& warnings)
      : kernel_(kernel), entry_(entry), warnings_(warnings) {}

  void read_go(const GoFunction& declared) {
    kernel_.go_function = declared.name;
    for (const auto& [name, go_type] : declared.parameters) {
      // One too many is left for the check against the images to refuse.
      const std::size_t index = kernel_.parameters.size();
      const auto type =
          index < entry_.parameters.size() ? type_from_go(go_type, entry_.parameters[index]) : opaque_type();
      if (!type)
        warn(fmt::format("the Go type {} of `{}` is not understood, so only its width is checked", go_type,
                         name));
      kernel_.parameters.push_back({name, type ? *type : type_of_slot(entry_.parameters[index]), go_type});
    }
  }

  void read_ptx() {
    const Demangled demangled = demangle(entry_.name);
    const auto& spellings = demangled.parameters;
    const bool spelled = spellings && spellings->size() == entry_.parameters.size();
    if (entry_.name.starts_with("_Z") && demangled.name == entry_.name) {
      warn("its name cannot be demangled within 64 KiB, so only the widths of its parameters are checked");
    } else if (spellings && !spelled) {
      warn(fmt::format("its name has {} parameters and its code {}, so only their widths are checked",
                       spellings->size(), entry_.parameters.size()));
    }
    for (const ir::Variable& slot : entry_.parameters) {
      const auto type = spelled ? type_from_name((*spellings)[kernel_.parameters.size()]) : std::nullopt;
      // nvcc's names tell only the position.
      kernel_.parameters.push_back(
          {contains(slot.name, "_param_") ? "" : slot.name, type.value_or(type_of_slot(slot))});
    }
  }

  void warn(const std::string& what) {
    constexpr std::size_t longest_shown = 200;
    warnings_.push_back(fmt::format("the kernel {}: {}", kernel_.name.source.substr(0, longest_shown), what));
  }

 private:
  std::optional<Type> type_from_name(const std::string& spelling) {
    if (spelling.ends_with('&') && kernel_.refusal.empty()) {
      kernel_.refusal = fmt::format("parameter {} is a reference; take a pointer or a value",
                                    kernel_.parameters.size() + 1);
    }
    if (auto known = spelled_type(spelling, no_type)) return known;
    // A pointer to what we have no definition of takes any device memory, but still no integer.
    if (spelling.ends_with('*'))
      return pointer_to(spelling.ends_with(" const*") ? const_type(opaque_type()) : opaque_type());
    return {};
  }

  Kernel& kernel_;
  const ir::Function& entry_;
  std::vector<std::string>& warnings_;
};

}  // namespace

std::vector<Code> import_images(const Source& source, std::vector<std::string>& warnings) {
  if (source.kind == Source::Kind::ptx) return {read_ptx(source.text)};
  std::vector<Code> images;
  for (const std::string_view piece : split(source.text, '`')) {
    if (!contains(piece, ".version") || !contains(piece, ".target")) continue;
    Code code = read_ptx(piece);
    const auto earlier = std::ranges::find(images, code.target, &Code::target);
    if (earlier == images.end()) {
      images.push_back(std::move(code));
    } else if (earlier->bytes != code.bytes) {
      warnings.push_back(fmt::format("{}: it has different PTX for {} twice; the first is kept",
                                     source.path.string(), to_string(code.target)));
    }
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
    KernelReader reader(kernel, entry, description.warnings);
    const bool is_go = source.kind == Source::Kind::cuda2go;
    if (const auto declared = is_go
                                  ? find_go_function(source.text, entry.name, description.kernels.size() == 1)
                                  : std::nullopt) {
      reader.read_go(*declared);
    } else {
      if (is_go) reader.warn("no Go function is named for it, so its parameters come from the PTX alone");
      reader.read_ptx();
    }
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
