#include "emit/go.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <span>

#include "base/fail.hpp"
#include "describe/types.hpp"
#include "emit/c_types.hpp"
#include "text/identifier.hpp"
#include "text/literal.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

constexpr const char* go_file_form = R"(package {package}

import (
{imports})

{wrappers}var {module} = ptxbind.NewModule([]string{{
{table}}})
)";

constexpr const char* go_wrapper_form = R"(// {function} launches {signature}.
func {function}({parameters}cfg *config) {{
	{module}.Launch({index},
		ptxbind.Dim3{{X: int(cfg.Grid.X), Y: int(cfg.Grid.Y), Z: int(cfg.Grid.Z)}},
		ptxbind.Dim3{{X: int(cfg.Block.X), Y: int(cfg.Block.Y), Z: int(cfg.Block.Z)}},
{arguments}	)
}}

)";

constexpr std::string_view go_keywords =
    "_ break case chan const continue default defer else fallthrough for func go goto if import interface "
    "map package range return select struct switch type var";

constexpr std::string_view go_numbers =
    "bool byte float32 float64 int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64";

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) != 0;
}

bool is_go_name(std::string_view name) {
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, is_word_character) &&
         !is_among(name, go_keywords);
}

/// `PointwiseDiv` for `pointwise_div`.
std::string in_camel_case(std::string_view name) {
  return join(split(name, '_'), "", [](std::string_view word) {
    std::string capitalised(word);
    if (!word.empty()) capitalised[0] = static_cast<char>(std::toupper(word[0]));
    return capitalised;
  });
}

std::string spell_go_name(const std::string& pattern, const std::string& name) {
  return replace_all(replace_all(pattern, "{name}", name), "{Name}", in_camel_case(name));
}

/// cuda2go's choice where it has one.
std::string go_type_of(const Parameter& parameter) {
  using Kind = ValueType::Kind;
  const Type& type = parameter.type;
  const std::string_view given = parameter.go_type;
  if (is_among(given.substr(given.starts_with('*') ? 1 : 0), go_numbers)) return parameter.go_type;
  if (type.kind == Type::Kind::pointer) return "unsafe.Pointer";
  if (type.value_kind == Kind::record || type.kind == Type::Kind::opaque || type.size > 8)
    return "interface{}";
  if (type.value_kind == Kind::boolean) return "bool";
  if (type.value_kind == Kind::floating) return fmt::format("float{}", 8 * type.size);
  if (type.value_kind == Kind::unsigned_integer)
    return type.size == 1 ? "byte" : fmt::format("uint{}", 8 * type.size);
  return type.size == 4 ? "int" : fmt::format("int{}", 8 * type.size);
}

std::string go_argument(const std::string& name, const std::string& type) {
  const auto as = [&](const char* maker, const char* wanted) {
    return fmt::format("ptxbind.{}({})", maker, type == wanted ? name : fmt::format("{}({})", wanted, name));
  };
  if (type == "unsafe.Pointer" || type.starts_with('*')) return as("Pointer", "unsafe.Pointer");
  if (type == "interface{}") return as("Bytes", "interface{}");
  if (type == "bool") return as("Bool", "bool");
  if (type == "float32") return as("Float32", "float32");
  if (type == "float64") return as("Float64", "float64");
  return type.starts_with("int") ? as("Int", "int64") : as("Uint", "uint64");
}

/// Go's literals are C's, but for an escaped question mark.
std::string for_go(const std::string& quoted) { return replace_all(quoted, "\\?", "?"); }

/// Writes a letter for each byte, as go/ptxbind/layout.go reads them.
void mark_layout(std::span<char> letters, const Type& type, const std::vector<Definition>& definitions) {
  using Kind = ValueType::Kind;
  letters = letters.first(type.size);
  if (type.kind == Type::Kind::array) {
    for (std::uint64_t at = 0; at < type.size; at += type.element->size)
      mark_layout(letters.subspan(at), *type.element, definitions);
  } else if (type.kind == Type::Kind::opaque) {
    std::ranges::fill(letters, '?');
  } else if (type.value_kind != Kind::record) {
    std::ranges::fill(letters, '-');
    letters[0] = type.value_kind == Kind::floating ? 'F' : type.value_kind == Kind::pointer ? 'P' : 'I';
  } else {
    const Definition record =
        type.kind == Type::Kind::builtin ? as_struct(type) : definitions[type.definition];
    for (const Member& member : record.members) {
      const std::uint64_t first = member.bit_offset / 8;
      const std::span<char> own = letters.subspan(first, (member.bit_offset + member.bits() + 7) / 8 - first);
      if (member.bit_width > 0 || record.kind == Definition::Kind::union_) {
        std::ranges::fill(own, '?');
      } else {
        mark_layout(own, member.type, definitions);
      }
    }
  }
}

std::string go_struct_argument(const std::string& name, const Type& type,
                               const std::vector<Definition>& definitions) {
  std::string layout(type.size, '.');
  mark_layout(layout, type, definitions);
  return fmt::format("ptxbind.Struct({}, {}, \"{}\")", name, for_go(quote(type.name)), layout);
}

/// Go cannot parse a sum of any length, so the lines are added up in groups.
std::string go_table(const std::string& bytes) {
  constexpr std::size_t lines_in_group = 256;
  const std::string quoted = for_go(quote_lines(bytes));
  const std::vector<std::string_view> lines = split(trim(quoted), '\n');
  std::string text;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const bool ends_group = (i + 1) % lines_in_group == 0 || i + 1 == lines.size();
    text +=
        fmt::format("{}{}{}\n", i % lines_in_group == 0 ? "\t" : "\t\t", lines[i], ends_group ? "," : " +");
  }
  return text;
}

class GoWriter {
 public:
  GoWriter(const Description& description, const std::string& stem, const std::string& pattern)
      : pattern_(pattern), definitions_(description.definitions) {
    module_ = claim(identifier(stem.substr(0, stem.rfind("_wrapper"))) + "_module", taken_);
    for (const Kernel& kernel : description.kernels) names_.insert(kernel.name.source);
    for (std::size_t i = 0; i < description.kernels.size(); ++i) {
      const Kernel& kernel = description.kernels[i];
      text_ += kernel.refusal.empty()
                   ? wrap(kernel, i)
                   : fmt::format("// {} has no wrapper: {}\n\n", kernel.name.source, kernel.refusal);
    }
  }

  const std::string& text() const { return text_; }
  const std::string& module() const { return module_; }
  bool uses_unsafe() const { return uses_unsafe_; }

 private:
  std::string function_for(const Kernel& kernel) {
    if (pattern_.empty() && !kernel.go_function.empty()) return claim(kernel.go_function, taken_);
    std::string name = kernel.name.source;
    if (names_.count(name) > 1) {
      for (const Parameter& parameter : kernel.parameters) name += ' ' + source_spelling(parameter.type);
    }
    name = c_name("k", name).substr(2);  // The prefix keeps a word that C reserves as it is.
    name = spell_go_name(pattern_.empty() ? "k_{name}_async" : pattern_, name);
    return claim(is_go_name(name) ? name : name + '_', taken_);
  }

  std::string wrap(const Kernel& kernel, std::size_t index) {
    std::set<std::string> taken{"cfg", "int", "int64", "uint64", "ptxbind", "unsafe", module_};
    for (const std::string_view keyword : split(go_keywords, ' ')) taken.emplace(keyword);
    std::string parameters;
    std::string arguments;
    for (const Parameter& parameter : kernel.parameters) {
      const std::string name =
          claim(parameter.name.empty()       ? fmt::format("param_{}", &parameter - kernel.parameters.data())
                : is_go_name(parameter.name) ? parameter.name
                                             : identifier(parameter.name),
                taken);
      const std::string type = go_type_of(parameter);
      uses_unsafe_ = uses_unsafe_ || type == "unsafe.Pointer" || type.starts_with('*');
      parameters += fmt::format("{} {}, ", name, type);
      const bool is_struct =
          parameter.type.value_kind == ValueType::Kind::record && parameter.type.kind != Type::Kind::opaque;
      arguments += fmt::format("\t\t{},\n", is_struct ? go_struct_argument(name, parameter.type, definitions_)
                                                      : go_argument(name, type));
    }
    const auto spell = [](const Parameter& parameter) { return source_spelling(parameter.type); };
    return fmt::format(
        go_wrapper_form, fmt::arg("function", function_for(kernel)), fmt::arg("module", module_),
        fmt::arg("signature",
                 fmt::format("{}({})", kernel.name.source, join(kernel.parameters, ", ", spell))),
        fmt::arg("parameters", parameters), fmt::arg("index", index), fmt::arg("arguments", arguments));
  }

  const std::string& pattern_;
  const std::vector<Definition>& definitions_;
  std::set<std::string> taken_{"config", "init", "main", "ptxbind", "unsafe"};
  std::multiset<std::string> names_;
  std::string module_;
  std::string text_;
  bool uses_unsafe_ = false;
};

}  // namespace

void validate_go(const Options& options) {
  if (!is_go_name(options.cpp_namespace))
    fail("--namespace {}: not the name of a Go package, such as cuda", options.cpp_namespace);
  const std::string& pattern = options.go_name;
  if (!pattern.empty() && (!is_go_name(spell_go_name(pattern, "a")) ||
                           spell_go_name(pattern, "a") == spell_go_name(pattern, "b")))
    fail("--go-name {}: write it like 'k_{{name}}_async' or 'k{{Name}}Async'", pattern);
  const auto is_allowed = [](char c) { return is_word_character(c) || contains("./-~+", {&c, 1}); };
  if (!std::ranges::all_of(options.go_import, is_allowed))
    fail("{} is not a Go import path; give one with --go-import", options.go_import);
  if (!options.host_includes.empty())
    fail("--host-include is for C and C++; Go cannot read a header's types");
}

std::string emit_go(const Description& description, const image::Table& table, const Options& options) {
  const GoWriter writer(description, table.name, options.go_name);
  const std::string imports =
      fmt::format("{}\tptxbind \"{}\"\n", writer.uses_unsafe() ? "\t\"unsafe\"\n\n" : "", options.go_import);
  return fmt::format(go_file_form, fmt::arg("package", options.cpp_namespace), fmt::arg("imports", imports),
                     fmt::arg("wrappers", writer.text()), fmt::arg("module", writer.module()),
                     fmt::arg("table", go_table(write_table(table, options.compression))));
}

}  // namespace ptxbind::generator
