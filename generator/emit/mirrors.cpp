#include "emit/mirrors.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include <fmt/core.h>

#include "describe/types.hpp"
#include "emit/layout.hpp"
#include "text/identifier.hpp"
#include "text/literal.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

const char* kind_name(ValueType::Kind kind) {
  constexpr const char* names[] = {"untyped", "boolean",  "signed_integer", "unsigned_integer",
                                   "integer", "floating", "pointer",        "record"};
  return names[static_cast<int>(kind)];
}

/// Writes each type after those that it needs.
class MirrorWriter {
 public:
  explicit MirrorWriter(const CppTypes& types) : types_(types), definitions_(types.definitions()) {
    for (std::size_t i = 0; i < definitions_.size(); ++i) {
      if (definitions_[i].outer) nested_[*definitions_[i].outer].push_back(i);
    }
    for (std::size_t i = 0; i < definitions_.size(); ++i) {
      if (!definitions_[i].is_unnamed()) define(i);
    }
  }

  const std::string& text() const { return text_; }

 private:
  void require(const Type& type, bool complete) {
    if (type.element) return require(*type.element, complete && type.kind == Type::Kind::array);
    if (type.kind != Type::Kind::defined) return;
    const Definition& definition = definitions_[type.definition];
    if (definition.is_unnamed()) {
      for (const Member& member : definition.members) require(member.type, complete);
    } else if (complete || definition.is_enum()) {
      define(type.definition);
    } else {
      declare(type.definition);
    }
  }

  void require_arguments(const Name& name) {
    if (!name.arguments) return;
    for (const TemplateArgument& argument : *name.arguments) require(argument.type, false);
  }

  /// Opens the type's namespace and begins its declaration.
  std::string opening(std::size_t index, const std::string& before, const std::string& attributes) const {
    const Name& name = types_.name_of(index);
    const std::string keyword = keyword_of(definitions_[index]);
    std::string text = "namespace " + types_.namespace_of(name);
    if (name.arguments) {
      text += fmt::format(" {{\n{}\n{} {};\n{}template <>\n", types_.class_template_head(name), keyword,
                          name.identifier, before);
    } else {
      text += fmt::format("::inline layout_{} {{\n{}", types_.fingerprint(index), before);
    }
    return text + fmt::format("{} {}{}{}", keyword, attributes, name.identifier, types_.arguments(name));
  }

  void declare(std::size_t index) {
    if (types_.is_from_host(index) || !declared_.insert(index).second) return;
    require_arguments(definitions_[index].name);
    text_ += opening(index, "", "") + ";\n}\n\n";
  }

  void define(std::size_t index) {
    const Definition& definition = definitions_[index];
    if (!defined_.insert(index).second) return;
    if (definition.kind == Definition::Kind::incomplete) return declare(index);
    if (types_.is_from_host(index)) return check_host_type(index);
    require_arguments(definition.name);
    for (const Member& member : definition.members) require(member.type, true);
    const std::string aliases = nested_aliases(index);
    declared_.insert(index);

    // Another generated header may hold the same type.
    const std::string guard =
        fmt::format("PTXBIND_TYPE_{}_{}", types_.name_of(index).identifier, types_.fingerprint(index));
    text_ += fmt::format("#ifndef {0}\n#define {0}\n", guard);
    text_ += definition.is_enum() ? enumeration(index) : record(index, aliases);
    text_ += "}\n#endif\n\n";
  }

  /// A nested type is defined outside, since a header that shares the outer type may not know it.
  std::string nested_aliases(std::size_t outer) {
    std::string text;
    for (const std::size_t index : nested_[outer]) {
      const std::string name = split_outside_brackets(definitions_[index].name.source, "::").back();
      if (identifier(name) != name ||
          std::ranges::count(definitions_[outer].members, name, &Member::name) > 0)
        continue;
      require({.kind = Type::Kind::defined, .definition = index}, false);
      text += fmt::format("  using {} = {};\n", name, types_.qualified(index));
    }
    return text;
  }

  std::string enumeration(std::size_t index) const {
    const Definition& definition = definitions_[index];
    std::string text = fmt::format("{} : {} {{\n", opening(index, "", ""), definition.underlying.host_name);
    std::set<std::string> names;
    for (const Enumerator& enumerator : definition.enumerators) {
      text += fmt::format("  {} = {},\n", claim(identifier(enumerator.name), names),
                          literal_of(enumerator, definition.underlying));
    }
    return text + "};\n";
  }

  /// What lets a launch by name tell the struct, and keeps a constructor's arguments out of the members.
  std::string guards(std::size_t index) const {
    const Definition& definition = definitions_[index];
    const std::string self = types_.qualified(index);
    std::string text =
        fmt::format("  friend constexpr const char* ptxbind_source_name(const {}*) {{ return {}; }}\n", self,
                    quote(definition.name.source));
    if (!definition.refuses_lists) return text;
    // Only one member of a union may have an initialiser.
    return text +
           fmt::format(
               "  [[no_unique_address]] ptxbind::detail::NameEachMember<{}> ptxbind_name_each_member{};\n",
               self, definition.kind == Definition::Kind::union_ ? "" : "{}");
  }

  std::string record(std::size_t index, const std::string& aliases) const {
    const Definition& definition = definitions_[index];
    const RecordBody body = lay_out(definition, types_);
    const std::string alignment =
        definition.alignment > body.alignment ? fmt::format("alignas({}) ", definition.alignment) : "";
    std::string text = opening(index, body.packed ? "#pragma pack(push, 1)\n" : "", alignment);
    text += fmt::format(" {{\n{}{}{}}};\n{}", aliases, guards(index), body.text,
                        body.packed ? "#pragma pack(pop)\n" : "");

    const std::string name = types_.name_of(index).identifier + types_.arguments(types_.name_of(index));
    text += fmt::format("static_assert(sizeof({0}) == {1} && alignof({0}) == {2});\n", name, definition.size,
                        definition.alignment);
    for (const Member& member : named_members(definition, types_)) {
      if (member.bit_width > 0) continue;
      const Type& core = innermost(member.type);
      const std::string kind = member.type.size == 0 || core.kind == Type::Kind::opaque
                                   ? ""
                                   : fmt::format(" && PTXBIND_HAS_KIND({}, {}, {}, {})", member.name,
                                                 kind_name(core.value_kind), core.size, name);
      text += fmt::format("static_assert(__builtin_offsetof({}, {}) == {}{});\n", name, member.name,
                          member.bit_offset / 8, kind);
    }
    return text;
  }

  void check_host_type(std::size_t index) {
    const Definition& definition = definitions_[index];
    const std::string name = types_.qualified(index);
    const std::string differs = " differs between the host's header and the device\");\n";
    text_ += fmt::format(
        "static_assert(sizeof({0}) == {1} && alignof({0}) == {2},\n"
        "              \"the size or alignment of {0}{3}",
        name, definition.size, definition.alignment, differs);
    for (const Enumerator& enumerator : definition.enumerators) {
      text_ += fmt::format("static_assert({0}::{1} == static_cast<{0}>({2}), \"{0}::{1}{3}", name,
                           enumerator.name, literal_of(enumerator, definition.underlying), differs);
    }
    for (const Member& member : named_members(definition, types_)) {
      const Type& core = innermost(member.type);
      if (member.hidden || member.type.size == 0 || core.kind == Type::Kind::opaque) continue;
      if (member.bit_width > 0) {
        text_ += fmt::format("PTXBIND_CHECK_BIT_FIELD({}, {}, {}, {});\n", member.name, member.bit_offset,
                             member.bit_width, name);
        continue;
      }
      text_ += fmt::format("PTXBIND_CHECK_MEMBER({}, {}, {}, {}, {});\n", member.name, member.bit_offset / 8,
                           member.type.size, kind_name(core.value_kind), name);
      // Structs, enums and vectors of one size are all of one kind.
      const bool is_vector = core.kind == Type::Kind::builtin && core.value_kind == ValueType::Kind::record &&
                             is_digit(core.name.back()) && !contains(core.name, "__") && core.name != "dim3";
      if (is_vector || (core.kind == Type::Kind::defined && types_.is_from_host(core.definition))) {
        text_ += fmt::format("PTXBIND_CHECK_MEMBER_TYPE({}, void({}), {});\n", member.name,
                             is_vector ? core.host_name : types_.qualified(core.definition), name);
      }
    }
    text_ += '\n';
  }

  const CppTypes& types_;
  const std::vector<Definition>& definitions_;
  std::map<std::size_t, std::vector<std::size_t>> nested_;
  std::set<std::size_t> declared_;
  std::set<std::size_t> defined_;
  std::string text_;
};

}  // namespace

const char* keyword_of(const Definition& definition) {
  switch (definition.kind) {
    case Definition::Kind::union_:
      return "union";
    case Definition::Kind::enumeration:
      return "enum";
    case Definition::Kind::scoped_enumeration:
      return "enum class";
    default:
      return "struct";
  }
}

std::string literal_of(const Enumerator& enumerator, const Type& underlying) {
  const int unused = static_cast<int>(64 - 8 * std::min<std::uint64_t>(underlying.size, 8));
  if (underlying.value_kind != ValueType::Kind::signed_integer) {
    return fmt::format("{}{}", enumerator.bits << unused >> unused, unused == 0 ? "u" : "");
  }
  const std::int64_t value = static_cast<std::int64_t>(enumerator.bits << unused) >> unused;
  return value == std::numeric_limits<std::int64_t>::min() ? "INT64_MIN" : std::to_string(value);
}

std::string emit_mirrors(const CppTypes& types) { return MirrorWriter(types).text(); }

}  // namespace ptxbind::generator
