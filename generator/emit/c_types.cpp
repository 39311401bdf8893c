#include "emit/c_types.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "describe/types.hpp"
#include "emit/initializers.hpp"
#include "emit/layout.hpp"
#include "emit/mirrors.hpp"
#include "text/identifier.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

using Kind = ValueType::Kind;

std::string number_name(const Type& type) {
  const bool needs_header = type.host_name.ends_with("_t");  // wchar_t, char16_t
  return needs_header ? integer_type(type.size, type.value_kind == Kind::signed_integer).host_name
                      : type.host_name;
}

/// Empty for a member whose kind is not known, as in our own mirrors, which spell each type outright.
std::string kind_check(const std::string& record, const Member& member) {
  const Type& core = innermost(member.type);
  if (core.value_kind == Kind::untyped || member.type.size == 0 || contains(core.name, "__int128")) return {};
  std::string element = fmt::format("(({}*)0)->{}", record, member.name);
  for (const Type* level = &member.type; level != &core; level = level->element.get()) element += "[0]";
  const char* test = core.value_kind == Kind::floating                                      ? "FLOATING"
                     : core.value_kind == Kind::pointer                                     ? "POINTER"
                     : core.value_kind == Kind::record                                      ? "RECORD"
                     : core.kind != Type::Kind::builtin || core.value_kind == Kind::boolean ? "INTEGER"
                     : core.value_kind == Kind::signed_integer                              ? "SIGNED"
                                                                                            : "UNSIGNED";
  return fmt::format("PTXBIND_CHECK_LAYOUT(PTXBIND_IS_{}({}));\n", test, element);
}

std::string layout_checks(const std::string& name, const Definition& definition,
                          const std::vector<Member>& members) {
  std::string text = fmt::format("PTXBIND_CHECK_LAYOUT(sizeof({0}) == {1} && __alignof__({0}) == {2});\n",
                                 name, definition.size, definition.alignment);
  for (const Member& member : members) {
    if (member.bit_width > 0 || member.name.empty()) continue;
    text += fmt::format("PTXBIND_CHECK_LAYOUT(offsetof({}, {}) == {});\n", name, member.name,
                        member.bit_offset / 8);
    if (member.type.size > 0)
      text += fmt::format("PTXBIND_CHECK_LAYOUT(sizeof((({}*)0)->{}) == {});\n", name, member.name,
                          member.type.size);
    text += kind_check(name, member);
  }
  return text;
}

}  // namespace

std::string c_name(const std::string& root, const std::string& source_name) {
  return identifier(root + ' ' + replace_all(replace_all(source_name, "*", " ptr "), "-", " minus "));
}

CTypes::CTypes(const Description& description, std::string root, const HostHeaders& host,
               std::set<std::string>& taken)
    : source_(description, root, host.words), root_(std::move(root)), host_(host), taken_(taken) {
  for (std::size_t i = 0; i < description.definitions.size(); ++i) {
    const Definition& definition = description.definitions[i];
    const std::string name = defined(i);
    if (name != "void" && !definition.is_enum()) structs_.emplace(name, definition.name.source);
  }
}

std::string CTypes::spell(const Type& type) {
  const Type& core = innermost(type);
  switch (core.kind) {
    case Type::Kind::pointer:
      return "void*";
    case Type::Kind::defined:
      return defined(core.definition);
    case Type::Kind::builtin:
      if (core.value_kind != Kind::record) return number_name(core);
      return structs_.emplace(mirror(as_struct(core), identifier(core.name)), core.name).first->first;
    default:
      return "void";
  }
}

std::string CTypes::defined(std::size_t index) {
  const Definition& definition = source_.definitions()[index];
  if (definition.kind == Definition::Kind::incomplete || definition.is_unnamed()) return "void";
  const bool is_c_name = std::ranges::all_of(definition.name.source, is_word_character);
  return source_.is_from_host(index) && is_c_name ? from_host(index)
                                                  : mirror(definition, source_.fingerprint(index));
}

/// The user's own type, with checks that the host sees it as the device does.
std::string CTypes::from_host(std::size_t index) {
  const auto [known, is_new] = names_.try_emplace(source_.fingerprint(index));
  if (!is_new) return known->second;
  const Definition& definition = source_.definitions()[index];
  const std::string tagged = fmt::format("{} {}", keyword_of(definition), definition.name.source);
  const std::string& name = known->second = host_.tags.contains(tagged) ? tagged : definition.name.source;
  mirrors_ += layout_checks(name, definition, definition.members);
  for (const Enumerator& enumerator : definition.enumerators) {
    mirrors_ += fmt::format("PTXBIND_CHECK_LAYOUT({} == {});\n", enumerator.name,
                            literal_of(enumerator, definition.underlying));
  }
  mirrors_ += '\n';
  return name;
}

std::string CTypes::mirror(const Definition& definition, const std::string& fingerprint) {
  const auto [known, is_new] = names_.try_emplace(fingerprint);
  if (!is_new) return known->second;
  const std::string& name = known->second = claim(c_name(root_, definition.name.source), taken_);
  const std::string text = definition.is_enum() ? enumeration(definition, name) : record(definition, name);
  // Another generated header may hold the same type.
  mirrors_ += fmt::format("#ifndef PTXBIND_C_{0}_{1}\n#define PTXBIND_C_{0}_{1}\n{2}#endif\n\n", name,
                          fingerprint, text);
  return name;
}

/// A C enum is always an int, so the type is a typedef and the enumerators are macros.
std::string CTypes::enumeration(const Definition& definition, const std::string& name) {
  std::string text = fmt::format("typedef {} {};\n", number_name(definition.underlying), name);
  for (const Enumerator& enumerator : definition.enumerators) {
    text += fmt::format("#define {} (({}){})\n", claim(c_name(name, enumerator.name), taken_), name,
                        literal_of(enumerator, definition.underlying));
  }
  return text;
}

std::string CTypes::record(const Definition& definition, const std::string& name) {
  Description unnamed;
  Definition own = respelled(definition, unnamed);
  own.start = Definition::Start::uninitialized;
  own.refuses_lists = false;
  const CppTypes types(unnamed, root_, {});
  const RecordBody body = lay_out(own, types);
  std::string text = fmt::format(
      "typedef {0} {1}{2} {{\n{3}}} {2};\n", keyword_of(own),
      own.alignment > body.alignment ? fmt::format("__attribute__((aligned({}))) ", own.alignment) : "", name,
      body.text);
  if (body.packed) text = fmt::format("#pragma pack(push, 1)\n{}#pragma pack(pop)\n", text);
  text += layout_checks(name, own, named_members(own, types));
  if (definition.start != Definition::Start::known) return text;
  return text + fmt::format(
                    "/// With the values that the source gives its members by default.\n"
                    "static inline {0} {1}(void) {{\n"
                    "  const union {{ char bytes[{2}]; {0} value; }} defaults = {{{3}}};\n"
                    "  return defaults.value;\n}}\n",
                    name, claim(name + "_defaults", taken_), definition.size + 1,
                    quote_without_zeros(definition.initial_bytes));
}

/// The record with members that are builtins under their C names, which lay_out() then writes as C.
Definition CTypes::respelled(Definition record, Description& unnamed) {
  // An empty struct takes a byte in C++ and none in C.
  std::erase_if(record.members, [&](const Member& member) {
    return member.type.kind == Type::Kind::defined && member.type.value_kind == Kind::record &&
           source_.definitions()[member.type.definition].members.empty();
  });
  for (Member& member : record.members) member.type = respelled(member.type, unnamed);
  if (record.members.empty()) record.members.push_back({"unused", integer_type(1, false)});
  return record;
}

Type CTypes::respelled(Type type, Description& unnamed) {
  if (type.kind == Type::Kind::array) return array_of(respelled(*type.element, unnamed), type.count);
  if (type.kind == Type::Kind::defined && source_.definitions()[type.definition].is_unnamed()) {
    Definition inner = respelled(source_.definitions()[type.definition], unnamed);
    type.definition = unnamed.definitions.size();
    unnamed.definitions.push_back(std::move(inner));
    return type;
  }
  const std::string name = spell(type);
  return {.kind = name == "void" ? Type::Kind::opaque : Type::Kind::builtin,
          .size = type.size,
          .alignment = type.alignment,
          .host_name = name};
}

}  // namespace ptxbind::generator
