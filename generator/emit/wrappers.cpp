#include "emit/wrappers.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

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
  std::vector<std::string> parameters{};  ///< `class T1`
  std::vector<std::string> defaulted{};   ///< the same, with a default on all but the first
  std::string condition{};
};

/// Each instance is a template that only its own arguments satisfy, because their parameter types differ.
TemplateHead template_head(const Name& name, const CppTypes& types, std::set<std::string>& taken) {
  TemplateHead head;
  std::vector<std::string> conditions;
  for (const TemplateArgument& argument : *name.arguments) {
    const bool is_type = argument.value.empty();
    const std::string parameter =
        claim(fmt::format("{}{}", is_type ? 'T' : 'V', conditions.size() + 1), taken);
    const std::string value = types.argument(argument);
    head.parameters.push_back(types.template_parameter(argument) + ' ' + parameter);
    head.defaulted.push_back(head.parameters.back() + (conditions.empty() ? "" : " = " + value));
    conditions.push_back(is_type ? fmt::format("ptxbind::detail::Names<{}, {}>", parameter, value)
                                 : fmt::format("{} == {}", parameter, value));
  }
  head.condition = join(conditions, " && ");
  return head;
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
        wrapper.is_template ? open_template(kernel.name, wrapper.later_arguments_optional, "", taken) : "";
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
    text_.header += note + head + signature + (wrapper.is_template ? body : ";\n");
    if (!wrapper.is_template) text_.source += signature + body + '\n';
  }

  /// `gives_way` is for one that has plain siblings, whose calls it must not take.
  void refuse(const Kernel& kernel, bool gives_way) {
    std::set<std::string> taken;
    const bool is_instance = kernel.name.arguments && !kernel.name.arguments->empty();
    if (!refused_.insert(is_instance ? types_.arguments(kernel.name) : "").second) return;
    const std::string pack = "class... Arguments";
    text_.header += fmt::format(
        "{}void {}(const ptxbind::Launch&, {}) {{\n  static_assert(ptxbind::detail::wrapped<Arguments...>,\n "
        "               {});\n}}\n",
        is_instance ? open_template(kernel.name, false, ", " + pack, taken)
                    : fmt::format("template <{}>\n", pack),
        identifier_, gives_way && !is_instance ? "..." : "Arguments&&...",
        quote(fmt::format("ptxbind refused the kernel {}: {}", kernel.name.source, kernel.refusal)));
  }

 private:
  std::string open_template(const Name& name, bool with_defaults, const std::string& more,
                            std::set<std::string>& taken) {
    taken.insert(identifier_);
    const TemplateHead head = template_head(name, types_, taken);
    instances_[join(head.parameters, ", ")].insert(head.condition);
    return fmt::format("template <{}{}>\nrequires({})\n",
                       join(with_defaults ? head.defaulted : head.parameters, ", "), more, head.condition);
  }

  const std::string& identifier_;
  const std::string& module_;
  const CppTypes& types_;
  std::map<std::string, std::set<std::string>> instances_;  ///< conditions, by template parameters
  std::set<std::string> refused_;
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
