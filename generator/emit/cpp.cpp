#include "emit/cpp.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/hash.hpp"
#include "describe/types.hpp"
#include "emit/mirrors.hpp"
#include "emit/overloads.hpp"
#include "text/identifier.hpp"
#include "text/literal.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

/// What one namespace of the source declares.
struct Scope {
  std::set<std::string> taken{};
  std::vector<OverloadSet> functions{};
  std::vector<std::pair<std::string, const Variable*>> variables{};
};

/// Gives every kernel and variable a name of its own. Types and namespaces keep theirs.
class Declarations {
 public:
  Declarations(const Description& description, const CppTypes& types) : types_(types) {
    for (std::size_t i = 0; i < description.definitions.size(); ++i) {
      if (!types.is_from_host(i)) enter(types.name_of(i)).taken.insert(types.name_of(i).identifier);
    }
    for (const Kernel& kernel : description.kernels) enter(kernel.name);
    for (const Variable& variable : description.variables) enter(variable.name);

    for (std::size_t i = 0; i < description.kernels.size(); ++i) add(description.kernels[i], i);
    for (const Variable& variable : description.variables) {
      Scope& scope = enter(variable.name);
      const std::string arguments =
          variable.name.arguments ? variable.name.source.substr(variable.name.source.find('<')) : "";
      scope.variables.emplace_back(claim(identifier(variable.name.identifier + arguments), scope.taken),
                                   &variable);
    }
  }

  const std::map<std::string, Scope>& all() const { return scopes_; }
  Scope& root() { return enter({}); }

  /// A name that no namespace uses.
  std::string claim_everywhere(const std::string& name) const {
    std::set<std::string> taken;
    for (const auto& [path, scope] : scopes_) taken.insert(scope.taken.begin(), scope.taken.end());
    return claim(name, taken);
  }

 private:
  Scope& enter(const Name& name) {
    Name outer;
    for (const std::string& inner : name.namespaces) {
      scopes_[types_.namespace_of(outer)].taken.insert(inner);
      outer.namespaces.push_back(inner);
    }
    return scopes_[types_.namespace_of(name)];
  }

  void add(const Kernel& kernel, std::size_t index) {
    Scope& scope = enter(kernel.name);
    std::string key = types_.namespace_of(kernel.name) + "::" + kernel.name.identifier;
    while (kernel.refusal.empty() && !signatures_.insert(key + overload_key(kernel, types_)).second)
      key += '\'';
    const auto [set, is_new] = sets_.emplace(key, scope.functions.size());
    if (is_new) scope.functions.push_back({claim(kernel.name.identifier, scope.taken)});
    scope.functions[set->second].kernels.push_back(index);
  }

  const CppTypes& types_;
  std::map<std::string, Scope> scopes_;
  std::map<std::string, std::size_t> sets_;
  std::set<std::string> signatures_;
};

/// CUDA's vectors are structs that kernels take, so they too are found as `kernels::float4`.
std::string vector_aliases(const Description& description, std::set<std::string>& taken) {
  std::string text;
  const auto add = [&](const Type& type) {
    const Type* core = &pointee(type);
    const bool is_vector = core->host_name.starts_with("ptxbind::") && identifier(core->name) == core->name &&
                           core->name != "__int128";
    if (is_vector && taken.insert(core->name).second)
      text += fmt::format("using {} = {};\n", core->name, core->host_name);
  };
  for (const Kernel& kernel : description.kernels) {
    for (const Parameter& parameter : kernel.parameters) add(parameter.type);
  }
  for (const Definition& definition : description.definitions) {
    for (const Member& member : definition.members) add(member.type);
  }
  for (const Variable& variable : description.variables) add(variable.type);
  return text;
}

std::string in_namespace(const std::string& name, const std::string& text) {
  return trim(text).empty() ? "" : fmt::format("namespace {} {{\n\n{}\n\n}}\n\n", name, trim(text));
}

}  // namespace

std::vector<std::string> availability_notes(const image::Table& table) {
  std::vector<std::string> notes;
  for (const image::Kernel& kernel : table.kernels) {
    std::vector<std::string> targets;
    for (std::size_t i = 0; i < table.images.size(); ++i) {
      if (!kernel.symbols[i].empty()) targets.push_back(to_string(table.images[i]));
    }
    notes.push_back(
        targets.size() == table.images.size() ? "" : fmt::format("/// Only in {}.\n", join(targets, ", ")));
  }
  return notes;
}

CppText emit_cpp(const Description& description, const image::Table& table, const CppSettings& settings) {
  const std::string& root = settings.root_namespace;
  const CppTypes types(description, root, settings.host.words);
  Declarations declarations(description, types);
  // With the user's own headers, `float4` within their types' names must stay CUDA's.
  const std::string aliases =
      settings.host.includes.empty() ? vector_aliases(description, declarations.root().taken) : "";

  // The checksum keeps the linker from taking one module's wrapper for that of another with the same names.
  const std::string bytes = write_table(table, settings.compression);
  const std::string outer = declarations.claim_everywhere(identifier(table.name + "_kernels"));
  const std::string inner = fmt::format("v{:08x}", stable_hash(bytes) >> 32);
  const std::string module_name = claim(identifier(table.name + "_module"), declarations.root().taken);
  const std::string module = fmt::format("::{}::{}::{}::{}", root, outer, inner, module_name);
  const std::vector<std::string> notes = availability_notes(table);

  CppText all;
  for (const auto& [path, scope] : declarations.all()) {
    CppText text;
    if (path == root) {
      text.header = fmt::format("extern ptxbind::Module {};\n\n", module_name);
      text.source = fmt::format(
          "constinit ptxbind::Module {}{{std::string_view(::ptxbind_table, sizeof ::ptxbind_table - 1)}};\n"
          "static const ptxbind::detail::Registration ptxbind_registration({});\n\n",
          module_name, module_name);
    }
    for (const auto& [name, variable] : scope.variables) {
      const std::string declaration =
          fmt::format("const ptxbind::Variable<{}> {}", types.stored(variable->type), name);
      text.header += fmt::format("extern {};\n", declaration);
      text.source +=
          fmt::format("constinit {}{{{}, {}}};\n\n", declaration, module, quote(variable->name.source));
    }
    if (!scope.variables.empty()) text.header += '\n';
    for (const OverloadSet& set : scope.functions) {
      const CppText wrappers = emit_wrappers(set, description.kernels, notes, module, types);
      text.header += wrappers.header + '\n';
      text.source += wrappers.source;
    }
    const std::string name = fmt::format("{}::inline {}::inline {}", path, outer, inner);
    all.header += in_namespace(name, text.header);
    all.source += in_namespace(name, text.source);
  }

  std::string includes = "#include <ptxbind/generated.hpp>\n";
  for (const std::string& header : settings.host.includes) includes += fmt::format("#include {}\n", header);
  return {fmt::format(
              "#pragma once\n\n{}\nPTXBIND_BEGIN_GENERATED\n\n{}{}#pragma GCC visibility push(hidden)\n\n{}"
              "#pragma GCC visibility pop\nPTXBIND_END_GENERATED\n",
              includes, in_namespace(root, aliases), emit_mirrors(types), all.header),
          fmt::format("#include \"{}.hpp\"\n\nPTXBIND_BEGIN_GENERATED\n\n"
                      "static constexpr char ptxbind_table[] =\n{};\n\n{}PTXBIND_END_GENERATED\n",
                      table.name, trim(quote_lines(bytes)), all.source)};
}

}  // namespace ptxbind::generator
