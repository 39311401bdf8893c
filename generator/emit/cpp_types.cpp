#include "emit/cpp_types.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/hash.hpp"
#include "describe/types.hpp"
#include "text/identifier.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

const std::vector<TemplateArgument>& arguments_of(const Name& name) {
  static const std::vector<TemplateArgument> none;
  return name.arguments ? *name.arguments : none;
}

Type defined_type(std::size_t definition) { return {.kind = Type::Kind::defined, .definition = definition}; }

}  // namespace

std::string extents_of(const Type& type) {
  return type.kind == Type::Kind::array ? fmt::format("[{}]{}", type.count, extents_of(*type.element)) : "";
}

CppTypes::CppTypes(const Description& description, std::string root, const std::set<std::string>& host_words)
    : definitions_(description.definitions), root_(std::move(root)), places_(definitions_.size()) {
  for (std::size_t i = 0; i < places_.size(); ++i) {
    places_[i].name = definitions_[i].name;
    places_[i].from_host = is_in_host_header(defined_type(i), host_words);
  }
  for (std::size_t i = 0; i < places_.size(); ++i) {
    std::set<std::size_t> seen;
    std::string text = root_;
    serialize(defined_type(i), seen, text);
    places_[i].fingerprint = fmt::format("{:08x}", stable_hash(text) >> 32);
  }
  std::map<std::string, std::string> heads;
  for (Place& place : places_) {
    Name& name = place.name;
    if (!name.arguments) continue;
    const std::string head = class_template_head(name);
    if (heads.emplace(namespace_of(name) + "::" + name.identifier, head).first->second == head) continue;
    name.identifier = identifier(split_outside_brackets(name.source, "::").back());
    name.arguments.reset();
  }
}

bool CppTypes::is_in_host_header(const Type& type, const std::set<std::string>& host_words) const {
  if (type.element) return is_in_host_header(*type.element, host_words);
  if (type.kind != Type::Kind::defined) return true;
  const Definition& definition = definitions_[type.definition];
  // No buffer or argument could hold the user's own, so plain data stands in for it.
  if (!definition.trivially_copyable && definition.kind != Definition::Kind::incomplete) return false;
  const Name& name = definition.name;
  const auto is_named = [&](const std::string& part) {
    return host_words.contains(part.substr(0, part.find('<')));
  };
  const auto is_there = [&](const TemplateArgument& argument) {
    return is_in_host_header(argument.type, host_words);
  };
  return !name.source.empty() && std::ranges::all_of(split_outside_brackets(name.source, "::"), is_named) &&
         std::ranges::all_of(arguments_of(name), is_there);
}

void CppTypes::serialize(const Type& type, std::set<std::size_t>& seen, std::string& text) const {
  if (type.kind != Type::Kind::defined) {
    text +=
        fmt::format("({} {} {} {})", static_cast<int>(type.kind), type.host_name, type.is_const, type.count);
    if (type.element) serialize(*type.element, seen, text);
    return;
  }
  const Definition& definition = definitions_[type.definition];
  text +=
      fmt::format("{{{} {} {}", definition.name.source, type.is_const, places_[type.definition].from_host);
  if (seen.insert(type.definition).second) {
    text += fmt::format(" {} {} {} {}", static_cast<int>(definition.kind), definition.size,
                        definition.alignment, definition.underlying.host_name);
    if (definition.start != Definition::Start::uninitialized) text += " starts " + definition.initial_bytes;
    if (definition.refuses_lists) text += " constructed";
    for (const TemplateArgument& argument : arguments_of(definition.name))
      serialize(argument.type, seen, text);
    for (const Enumerator& item : definition.enumerators) text += fmt::format(" {}={}", item.name, item.bits);
    for (const Member& member : definition.members) {
      text += fmt::format(" {}@{}:{}", member.name, member.bit_offset, member.bit_width);
      serialize(member.type, seen, text);
    }
  }
  text += '}';
}

std::string CppTypes::namespace_of(const Name& name) const {
  return name.namespaces.empty() ? root_ : root_ + "::" + join(name.namespaces, "::");
}

std::string CppTypes::qualified(std::size_t definition) const {
  const auto& [name, from_host, fingerprint] = places_[definition];
  if (from_host) return "::" + name.source;
  const std::string layout = name.arguments ? "" : "::layout_" + fingerprint;
  return fmt::format("::{}{}::{}{}", namespace_of(name), layout, name.identifier, arguments(name));
}

std::string CppTypes::stored(const Type& type, const std::string& name) const {
  const Type& core = innermost(type);
  std::string text = core.host_name;
  std::string extents = extents_of(type);
  if (core.kind == Type::Kind::pointer) {
    text = fmt::format("ptxbind::DevicePointer<{}>", stored(*core.element));
  } else if (core.kind == Type::Kind::defined && !definitions_[core.definition].is_unnamed()) {
    text = qualified(core.definition);
  } else if (core.kind != Type::Kind::builtin) {
    const bool is_void = core.size == 0 && name.empty();
    text = is_void ? "void" : "unsigned char";
    if (!is_void) extents += fmt::format("[{}]", core.size);
  }
  // A constant member would keep its struct from being assigned.
  return (core.is_const && name.empty() ? "const " : "") + text + (name.empty() ? "" : " " + name) + extents;
}

std::string CppTypes::argument(const TemplateArgument& argument) const {
  const Type& type = argument.type;
  if (type.kind == Type::Kind::pointer)
    return this->argument({*type.element}) + (type.is_const ? "* const" : "*");
  if (argument.value.empty()) return stored(type);
  const bool plain = type.kind == Type::Kind::builtin && (type.size >= 4 || type.name == "bool");
  return plain ? argument.value : fmt::format("static_cast<{}>({})", stored(type), argument.value);
}

std::string CppTypes::arguments(const Name& name) const {
  if (!name.arguments) return {};
  return '<' + join(*name.arguments, ", ", [this](const TemplateArgument& item) { return argument(item); }) +
         '>';
}

std::string CppTypes::template_parameter(const TemplateArgument& argument) const {
  return argument.value.empty() ? "class" : stored(argument.type);
}

std::string CppTypes::class_template_head(const Name& name) const {
  std::vector<std::string> parameters;
  for (const TemplateArgument& argument : *name.arguments) parameters.push_back(template_parameter(argument));
  while (parameters.size() > 1 && parameters.back() == parameters[parameters.size() - 2])
    parameters.pop_back();
  return fmt::format("template <{}...>", parameters.empty() ? "class" : join(parameters, ", "));
}

}  // namespace ptxbind::generator
