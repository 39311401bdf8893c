#include "emit/wrappers.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "describe/types.hpp"
#include "emit/overloads.hpp"
#include "text/identifier.hpp"
#include "text/literal.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

constexpr std::size_t line_width = 110;

/// Past this many instances, the compiler's own list of candidates must do as the error.
constexpr std::size_t most_listed_instances = 200;

struct TemplateHead {
  std::string parameters{};  ///< `class T, int N = 4`
  std::string condition{};
};

/// Each instance is a template that only its own arguments satisfy, because their parameter types differ.
/// Those after the first `required` are defaults.
TemplateHead template_head(const Name& name, std::span<const std::string> own_names, std::size_t required,
                           const CppTypes& types, std::set<std::string>& taken) {
  std::vector<std::string> parameters;
  std::vector<std::string> conditions;
  for (const TemplateArgument& argument : *name.arguments) {
    const std::size_t index = parameters.size();
    const bool is_type = argument.value.empty();
    const bool is_named = index < own_names.size() && !own_names[index].empty();
    const std::string parameter = claim(
        is_named ? identifier(own_names[index]) : fmt::format("{}{}", is_type ? 'T' : 'V', index + 1), taken);
    const std::string value = types.argument(argument);
    parameters.push_back(types.template_parameter(argument) + ' ' + parameter +
                         (index < required ? "" : " = " + value));
    conditions.push_back(is_type ? fmt::format("ptxbind::detail::Names<{}, {}>", parameter, value)
                                 : fmt::format("{} == {}", parameter, value));
  }
  return {join(parameters, ", "), join(conditions, " && ")};
}

class WrapperWriter {
 public:
  WrapperWriter(const std::string& identifier, const std::string& module, const CppTypes& types)
      : identifier_(identifier), module_(module), types_(types) {}

  CppText finish() {
    for (const auto& [parameters, conditions] : instances_) {
      if (conditions.size() > most_listed_instances) continue;
      text_.header += fmt::format(
          "template <{}>\nrequires(!({}))\nvoid {}(const ptxbind::Launch&, auto&&...) = delete;  // no such "
          "instance: add it with --instantiate\n",
          parameters, join(conditions, " ||\n    ", [](const std::string& text) { return '(' + text + ')'; }),
          identifier_);
    }
    return std::move(text_);
  }

  void wrap(const Wrapper& wrapper, const Kernel& kernel, const std::string& note) {
    std::set<std::string> taken;
    const std::string head =
        wrapper.is_template ? open_template(kernel, wrapper.required_arguments, "", taken) : "";
    std::vector<std::string> parameters{""};
    std::vector<std::string> arguments{std::to_string(wrapper.kernel), ""};
    for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
      const std::string& given = kernel.parameters[i].name;
      const std::string name = claim(given.empty() ? fmt::format("param_{}", i) : identifier(given), taken);
      parameters.push_back(wrapper.parameters[i].type + ' ' + name);
      arguments.push_back(wrapper.parameters[i].is_flexible ? name + ".argument()" : name);
    }
    arguments[1] = claim("launch", taken);
    parameters[0] = "const ptxbind::Launch& " + arguments[1];

    const std::string signature = call_text("void " + identifier_, parameters);
    const std::string body =
        fmt::format(" {{\n{};\n}}\n", call_text(fmt::format("  {}.launch", module_), arguments));
    text_.header += comment_for(kernel) + note + head + signature + (wrapper.is_template ? body : ";\n");
    if (!wrapper.is_template) text_.source += signature + body + '\n';
  }

  /// `gives_way` is for one that has plain siblings, whose calls it must not take.
  void refuse(const Kernel& kernel, bool gives_way) {
    std::set<std::string> taken;
    const bool is_instance = kernel.name.arguments && !kernel.name.arguments->empty();
    if (!refused_.insert(is_instance ? types_.arguments(kernel.name) : "").second) return;
    const std::string pack = "class... Arguments";
    taken.insert("Arguments");
    text_.header +=
        comment_for(kernel) +
        fmt::format(
            "{}void {}(const ptxbind::Launch&, {}) {{\n  "
            "static_assert(ptxbind::detail::wrapped<Arguments...>,\n "
            "               {});\n}}\n",
            is_instance ? open_template(kernel, SIZE_MAX, ", " + pack, taken)
                        : fmt::format("template <{}>\n", pack),
            identifier_, gives_way && !is_instance ? "..." : "Arguments&&...",
            quote(fmt::format("ptxbind refused the kernel {}: {}", kernel.name.source, kernel.refusal)));
  }

 private:
  /// The instances of one template share a comment.
  std::string comment_for(const Kernel& kernel) {
    const std::string comment = signature_comment(kernel);
    return std::exchange(last_comment_, comment) == comment ? "" : comment;
  }

  std::string open_template(const Kernel& kernel, std::size_t required, const std::string& more,
                            std::set<std::string>& taken) {
    // Templates that differ only in their parameters' names must share the wrapper for missing instances.
    std::set<std::string> numbered{identifier_};
    const TemplateHead shared = template_head(kernel.name, {}, SIZE_MAX, types_, numbered);
    instances_[shared.parameters].insert(shared.condition);
    taken.insert(identifier_);
    const TemplateHead head = template_head(kernel.name, kernel.template_parameters, required, types_, taken);
    return fmt::format("template <{}{}>\nrequires({})\n", head.parameters, more, head.condition);
  }

  const std::string& identifier_;
  const std::string& module_;
  const CppTypes& types_;
  std::map<std::string, std::set<std::string>> instances_;  ///< conditions, by template parameters
  std::set<std::string> refused_;
  std::string last_comment_;
  CppText text_;
};

}  // namespace

std::string call_text(const std::string& start, const std::vector<std::string>& items) {
  std::string text = start + '(';
  std::size_t column = text.size();
  for (const std::string& item : items) {
    if (&item != &items.front()) {
      const bool wraps = column + item.size() + 4 > line_width;
      text += wraps ? ",\n    " : ", ";
      column = wraps ? 4 : column + 2;
    }
    text += item;
    column += item.size();
  }
  return text + ')';
}

std::string signature_comment(const Kernel& kernel) {
  if (!kernel.declaration.empty()) return fmt::format("/// {}\n", kernel.declaration);
  const auto spell = [](const Parameter& parameter) {
    return source_spelling(parameter.type) + (parameter.name.empty() ? "" : ' ' + identifier(parameter.name));
  };
  return fmt::format("/// {}({})\n", kernel.name.source, join(kernel.parameters, ", ", spell));
}

CppText emit_wrappers(const OverloadSet& set, std::span<const Kernel> kernels,
                      std::span<const std::string> notes, const std::string& module, const CppTypes& types) {
  std::vector<std::size_t> usable = set.kernels;
  std::erase_if(usable, [&](std::size_t index) { return !kernels[index].refusal.empty(); });
  WrapperWriter writer(set.identifier, module, types);
  for (const Wrapper& wrapper : plan_overloads(usable, kernels, types)) {
    writer.wrap(wrapper, kernels[wrapper.kernel], notes[wrapper.kernel]);
  }
  for (const std::size_t index : set.kernels) {
    if (!kernels[index].refusal.empty()) writer.refuse(kernels[index], !usable.empty());
  }
  return writer.finish();
}

}  // namespace ptxbind::generator
