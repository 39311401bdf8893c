#include "emit/c.hpp"

#include <set>

#include <fmt/core.h>

#include "base/hash.hpp"
#include "describe/types.hpp"
#include "emit/c_types.hpp"
#include "text/identifier.hpp"
#include "text/literal.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

using Kind = ValueType::Kind;

constexpr const char* header_form = R"(#pragma once

#include <ptxbind/generated.h>
{includes}
PTXBIND_BEGIN_GENERATED_C

{mirrors}PTXBIND_WRAPPER extern ptxbind_module {module};

{wrappers}// Links this module in, so that another with a kernel of the same name is an error and never runs in its place.
PTXBIND_WRAPPER extern const char {anchor};
__attribute__((used)) static const char* const {anchor}_use = &{anchor};

PTXBIND_END_GENERATED_C
)";

constexpr const char* source_form = R"(#include "{stem}.h"

PTXBIND_BEGIN_GENERATED_C

static const char ptxbind_table[] =
{table};

const char {anchor} = 0;
ptxbind_module {module} = {{ptxbind_table, sizeof ptxbind_table - 1, NULL}};

__attribute__((constructor)) static void ptxbind_enter(void) {{
  ptxbind_module_enter(&{module});
{structs}}}
__attribute__((destructor)) static void ptxbind_leave(void) {{ ptxbind_module_leave(&{module}); }}

{wrappers}PTXBIND_END_GENERATED_C
)";

/// A wrapper's parameter, and the ptxbind_argument that it becomes.
struct CParameter {
  std::string declaration;
  std::string argument;
  std::string unconverted{};  ///< for an integer, its declaration as a ptxbind_number
};

class CWrapperWriter {
 public:
  CWrapperWriter(const Description& description, const image::Table& table, const CppSettings& settings)
      : root_(settings.root_namespace),
        types_(description, root_, settings.host, taken_),
        module_(claim(c_name(root_, table.name + "_module"), taken_)) {
    const std::vector<std::string> notes = availability_notes(table);
    std::multiset<std::string> names;
    for (const Kernel& kernel : description.kernels) names.insert(kernel.name.source);
    for (std::size_t i = 0; i < description.kernels.size(); ++i) {
      const Kernel& kernel = description.kernels[i];
      text_.header += signature_comment(kernel) + notes[i];
      if (kernel.refusal.empty()) {
        wrap(kernel, i, names.count(kernel.name.source) > 1);
      } else {
        text_.header += fmt::format("// It has no wrapper: {}\n\n", kernel.refusal);
      }
    }
    for (const Variable& variable : description.variables) wrap(variable);
  }

  const CppText& text() const { return text_; }
  const std::string& module() const { return module_; }
  const std::string& mirrors() const { return types_.mirrors(); }

  std::string struct_declarations() const {
    return join(types_.structs(), "", [](const auto& names) {
      return fmt::format("  ptxbind_struct_declare({}, {});\n", quote(names.first), quote(names.second));
    });
  }

 private:
  std::string claim_function(const std::string& name) { return claim(c_name(root_, name), taken_); }

  void define(const std::string& function, const std::vector<std::string>& parameters,
              const std::string& body) {
    text_.header += call_text("PTXBIND_WRAPPER_CHECKED " + function, parameters) + ";\n";
    // The parentheses keep a macro of that name out.
    text_.source += fmt::format("{} {{\n{}}}\n\n",
                                call_text(fmt::format("ptxbind_status ({})", function), parameters), body);
  }

  CParameter parameter_for(const Type& type, const std::string& name, std::size_t index) {
    const auto by_value = [&](const char* spelling, const char* kind) {
      return CParameter{fmt::format("{} {}", spelling, name),
                        fmt::format("{{{0}, sizeof {1}, &{1}}}", kind, name)};
    };
    if (type.kind == Type::Kind::pointer) {
      const Type& element = innermost(*type.element);
      types_.spell(element);  // The caller needs its mirror to fill the buffer.
      return {fmt::format("{}ptxbind_buffer* {}", element.is_const ? "const " : "", name),
              fmt::format("{{PTXBIND_POINTER, 0, {}}}", name)};
    }
    if (type.kind == Type::Kind::opaque && type.value_kind == Kind::integer)
      return {"ptxbind_argument " + name, name};
    if (type.kind == Type::Kind::opaque || type.value_kind == Kind::record) {
      const std::string spelling = types_.spell(type);
      return {fmt::format("{} const* {}", spelling, name),
              fmt::format("{{PTXBIND_RECORD, {}, {}}}", type.size, name)};
    }
    if (type.value_kind == Kind::floating)
      return by_value(type.size == 4 ? "float" : "double", "PTXBIND_FLOATING");
    if (type.value_kind == Kind::boolean) return by_value("bool", "PTXBIND_BOOL");
    const bool needs_top_bit = type.value_kind == Kind::unsigned_integer && type.size == 8;
    return {(needs_top_bit ? "uint64_t " : "int64_t ") + name,
            fmt::format("ptxbind_integer_argument({}, &ptxbind_bits[{}])", name, index),
            "ptxbind_number " + name};
  }

  void wrap(const Kernel& kernel, std::size_t index, bool is_overloaded) {
    std::set<std::string> taken{"ptxbind_arguments", "ptxbind_argument", "ptxbind_bits", "ptxbind_buffer",
                                "ptxbind_number",    "int64_t",          "uint64_t"};
    std::string name = kernel.name.source;
    std::vector<std::string> names{""};
    std::vector<std::string> parameters{""};
    std::vector<std::string> unconverted{""};
    std::string body;
    std::string arguments;
    for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
      const std::string& given = kernel.parameters[i].name;
      const Type& type = kernel.parameters[i].type;
      names.push_back(claim(given.empty() ? fmt::format("param_{}", i) : identifier(given), taken));
      const CParameter converted = parameter_for(type, names.back(), i);
      parameters.push_back(converted.declaration);
      unconverted.push_back(converted.unconverted.empty() ? converted.declaration : converted.unconverted);
      arguments += fmt::format("      {},\n", converted.argument);
      if (is_overloaded) name += ' ' + source_spelling(type);
    }
    names[0] = claim("launch", taken);
    unconverted[0] = parameters[0] = "ptxbind_launch " + names[0];
    const bool has_integers = unconverted != parameters;
    if (has_integers)
      body += fmt::format("  ptxbind_number_bits ptxbind_bits[{}];\n", kernel.parameters.size());
    if (!arguments.empty())
      body += fmt::format("  const ptxbind_argument ptxbind_arguments[] = {{\n{}  }};\n", arguments);
    body += fmt::format("  return ptxbind_module_launch(&{}, {}, &{}, {}, {});\n", module_, index, names[0],
                        arguments.empty() ? "NULL" : "ptxbind_arguments", kernel.parameters.size());

    const std::string function = claim_function(name);
    if (has_integers) {
      // Other languages link to the plain function. In C a macro leads past it, before any conversion.
      const std::string exact = claim("ptxbind_exact_" + function, taken_);
      define(function, parameters, call_text("  return " + exact, names) + ";\n");
      define(exact, unconverted, body);
      text_.header += fmt::format("#define {}(...) {}(__VA_ARGS__)\n", function, exact);
    } else {
      define(function, parameters, body);
    }
    text_.header += '\n';
  }

  /// An array's accessors take the number of its innermost elements, which the library checks.
  void wrap(const Variable& variable) {
    const Type& element = innermost(variable.type);
    const bool is_array = variable.type.kind == Type::Kind::array;
    const auto accessor = [&](const char* verb, const char* qualifier) {
      std::vector<std::string> parameters{
          fmt::format("{}{}* {}", types_.spell(element), qualifier, is_array ? "values" : "value")};
      if (is_array) parameters.emplace_back("size_t count");
      define(claim_function(fmt::format("{} {}", variable.name.source, verb)), parameters,
             fmt::format("  return ptxbind_module_{}(&{}, {}, {}, {}, {});\n", verb, module_,
                         quote(variable.name.source), is_array ? "values" : "value", element.size,
                         is_array ? "count" : "1"));
    };
    text_.header += fmt::format("/// {} {}\n", source_spelling(variable.type), variable.name.source);
    accessor("get", "");
    if (!element.is_const) accessor("set", " const");
    text_.header += '\n';
  }

  const std::string& root_;
  std::set<std::string> taken_;
  CTypes types_;
  std::string module_;
  CppText text_;
};

}  // namespace

CppText emit_c(const Description& description, const image::Table& table, const CppSettings& settings) {
  const CWrapperWriter writer(description, table, settings);
  const std::string bytes = write_table(table, settings.compression);
  const std::string anchor = fmt::format("{}_v{:08x}", writer.module(), stable_hash(bytes) >> 32);
  std::string includes;
  for (const std::string& header : settings.host.includes) includes += fmt::format("#include {}\n", header);
  return {fmt::format(header_form, fmt::arg("includes", includes), fmt::arg("mirrors", writer.mirrors()),
                      fmt::arg("module", writer.module()), fmt::arg("wrappers", writer.text().header),
                      fmt::arg("anchor", anchor)),
          fmt::format(
              source_form, fmt::arg("stem", table.name), fmt::arg("structs", writer.struct_declarations()),
              fmt::arg("table", std::string(trim(quote_lines(bytes)))), fmt::arg("module", writer.module()),
              fmt::arg("wrappers", writer.text().source), fmt::arg("anchor", anchor))};
}

}  // namespace ptxbind::generator
