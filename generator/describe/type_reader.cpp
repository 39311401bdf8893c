#include "describe/type_reader.hpp"

#include <algorithm>
#include <filesystem>
#include <span>

#include "base/fail.hpp"
#include "describe/names.hpp"
#include "describe/packing.hpp"
#include "describe/types.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

using dwarf::Entry;
using dwarf::Tag;

constexpr int deepest_nesting = 256;

bool is_cuda_header(const std::string& path) {
  const std::string stem = std::filesystem::path(path).stem();
  return stem == "vector_types" || stem == "cuda_fp16" || stem == "cuda_bf16" ||
         stem == "__nv_nvrtc_builtin_header";
}

/// The compiler calls such a type `__C12`, or `Outer::{unnamed type#1}` in mangled form.
bool is_unnamed(const Entry& type) {
  const bool numbered = type.name.size() > 3 && type.name.starts_with("__C") && is_digit(type.name[3]);
  return type.name.empty() || numbered || demangle(type.name).name.ends_with('}');
}

/// The compiler lowers a base class to a member, named after the mangled class.
std::optional<std::string> base_name(const Entry& member) {
  if (!member.name.starts_with("__b_") && !member.name.starts_with("__v_")) return {};
  return demangle("_Z" + member.name.substr(4)).name;
}

/// An expression for the base. Newer compilers describe it as DWARF has it, under its unqualified name.
std::string base_of(const Entry& member, const std::string& derived) {
  if (const auto name = base_name(member)) return *name;
  const std::string& name = unqualified(member.type)->name;
  return name.starts_with("_Z") ? demangle(name).name
                                : Probe::base_of(derived, name.substr(0, name.find('<')));
}

/// The most alignment that a type of this size can have.
std::uint64_t lowest_bit(std::uint64_t size) { return size & -size; }

Definition::Kind kind_of(const Facts& facts) {
  using Kind = Definition::Kind;
  if (facts.size == 0) return Kind::incomplete;
  if (facts.underlying != "void") return facts.converts_to_int ? Kind::enumeration : Kind::scoped_enumeration;
  return facts.entry->tag == Tag::union_ ? Kind::union_ : Kind::structure;
}

std::vector<Enumerator> read_enumerators(const Entry& enumeration) {
  std::vector<Enumerator> enumerators;
  for (const Entry* child : enumeration.children) {
    enumerators.push_back({split_outside_brackets(demangle(child->name).name, "::").back(), child->value});
  }
  return enumerators;
}

}  // namespace

TypeReader::TypeReader(const dwarf::DebugInfo& debug, const Scopes& scopes, Probe& probe,
                       std::vector<Definition>& definitions)
    : debug_(debug), scopes_(scopes), probe_(probe), definitions_(definitions) {
  for (std::size_t i = 0; i < definitions.size(); ++i) by_name_.emplace(definitions[i].name.source, i);
}

Type TypeReader::read(const Entry* entry, const std::string& expression) {
  if (entry == nullptr) return opaque_type();
  switch (entry->tag) {
    case Tag::typedef_:
    case Tag::volatile_:
    case Tag::restrict_:
      return read(entry->type, expression);
    case Tag::const_:
      return const_type(read(entry->type, expression));
    case Tag::base:
      return builtin_type(entry->name).value_or(opaque_type(entry->size));
    case Tag::array:
      return read_array(*entry, expression);
    case Tag::class_:
    case Tag::structure:
    case Tag::union_:
    case Tag::enumeration:
      return read_defined(*entry, expression);
    case Tag::pointer:
    case Tag::reference:
    case Tag::rvalue_reference:
      break;
    default:
      return opaque_type();
  }
  // What the host cannot name, any buffer may hold.
  Type element = read(entry->type, expression);
  const Type& core = innermost(element);
  const bool unnamed = core.kind == Type::Kind::defined && definitions_[core.definition].is_unnamed();
  if (core.kind != Type::Kind::opaque && !unnamed && element.size > 0) return pointer_to(element);
  return pointer_to(core.is_const ? const_type(opaque_type()) : opaque_type());
}

Type TypeReader::read_array(const Entry& entry, const std::string& expression) {
  Type type = read(entry.type, expression);
  auto extents = entry.children_with(Tag::subrange);
  std::ranges::reverse(extents);
  for (const Entry* extent : extents) type = array_of(type, extent->value);
  return type;
}

Type TypeReader::read_defined(const Entry& entry, const std::string& expression) {
  if (const auto builtin = builtin_type(entry.name); builtin && is_cuda_header(debug_.file_of(entry)))
    return *builtin;
  const Facts* facts = is_unnamed(entry) ? nullptr : probe_.ask(expression);
  // The expression can mean another type, as where a member is hidden. The debug information then decides.
  if (facts != nullptr && facts->size > 0 && entry.size > 0 && facts->entry->name != entry.name)
    facts = nullptr;
  return facts != nullptr ? define(*facts, expression) : read_unnamed(entry, expression);
}

Type TypeReader::read_unnamed(const Entry& entry, const std::string& expression) {
  if (entry.tag == Tag::enumeration) {
    const auto negative = [](const Entry* child) { return static_cast<std::int64_t>(child->value) < 0; };
    return integer_type(entry.size, std::ranges::any_of(entry.children, negative));
  }
  // With no facts yet, one visit is enough to ask about the members.
  // Later it must only not be its own member.
  if (entry.size == 0 || !entered_.insert(&entry).second) return opaque_type(entry.size);
  Definition definition{
      .kind = entry.tag == Tag::union_ ? Definition::Kind::union_ : Definition::Kind::structure,
      .size = entry.size};
  definition.members = read_members(entry, expression, definition);
  definition.is_packed = definition.is_packed || is_packed(definition.members, lowest_bit(entry.size));
  definition.refuses_lists = false;  // Only a mirror with a name can refuse a list.
  if (!probe_.has_open_questions()) entered_.erase(&entry);
  definitions_.push_back(std::move(definition));
  return type_of(definitions_.size() - 1);
}

Type TypeReader::define(const Facts& facts, const std::string& expression) {
  const std::string source = portable_name(join(scopes_.split(facts.name), "::"));
  if (const auto builtin = builtin_type(source)) return *builtin;
  if (const auto known = by_name_.find(source); known != by_name_.end()) return type_of(known->second);

  // Entered before its members, which may point back to it. Reading those moves the definitions.
  const std::size_t index = by_name_[source] = definitions_.size();
  Definition definition{.kind = kind_of(facts),
                        .name = {.source = source},
                        .size = facts.size,
                        .alignment = facts.alignment,
                        .trivially_copyable = facts.trivially_copyable};
  if (definition.is_enum()) {
    definition.underlying = builtin_type(facts.underlying).value_or(integer_type(facts.size, true));
    definition.enumerators = read_enumerators(*facts.entry);
  }
  definitions_.push_back(definition);
  definition.name = read_name(facts.name, definition.outer);
  if (facts.size > 0 && !definition.is_enum()) {
    definition.members = read_members(*facts.entry, expression, definition);
    definition.is_packed = definition.is_packed || is_packed(definition.members, facts.alignment);
    definition.refuses_lists =
        definition.refuses_lists || (!facts.is_aggregate && !definition.members.empty());
    if (!facts.trivially_constructible && !definition.members.empty())
      definition.start = Definition::Start::unknown;
  }
  definitions_[index] = std::move(definition);
  return type_of(index);
}

std::optional<Type> TypeReader::find(const std::string& spelling) {
  const Facts* facts = probe_.ask(spelling);
  if (facts == nullptr || (facts->size > 0 && facts->entry->tag == Tag::base)) return {};
  return define(*facts, spelling);
}

std::vector<Member> TypeReader::read_members(const Entry& record, const std::string& expression,
                                             Definition& whole) {
  if (++depth_ > deepest_nesting) fail("types are nested more than {} deep", deepest_nesting);
  std::vector<Member> members;
  std::vector<std::size_t> inherited;
  for (const Entry* child : record.children) {
    const bool padding = child->name.empty() && child->bit_width;
    if ((child->tag != Tag::member && child->tag != Tag::inheritance) || padding) continue;
    const Entry* type = unqualified(child->type);
    const bool anonymous_struct =
        child->name.empty() && type->tag != Tag::union_ && record.tag != Tag::union_;
    if (child->tag == Tag::inheritance || base_name(*child) || anonymous_struct) {
      const bool is_base = child->tag == Tag::inheritance || base_name(*child);
      const std::string path = is_base ? base_of(*child, expression) : expression;
      std::vector<Member> inner = read_members(*type, path, whole);
      if (is_base && !inner.empty()) {
        const Facts* base = probe_.ask(path);
        whole.has_base = true;
        whole.refuses_lists = whole.refuses_lists || (base != nullptr && !base->is_aggregate);
        whole.is_packed = whole.is_packed || (base != nullptr && is_packed(inner, base->alignment));
      }
      for (Member& member : inner) {
        member.bit_offset += child->bit_offset;
        inherited.push_back(members.size());
        members.push_back(std::move(member));
      }
    } else {
      const std::string path = child->name.empty() ? expression : Probe::member_of(expression, child->name);
      members.push_back(
          {child->name, read(child->type, path), child->bit_offset, child->bit_width.value_or(0)});
    }
  }
  --depth_;
  for (const std::size_t index : inherited) {
    if (std::ranges::count(members, members[index].name, &Member::name) > 1) members[index].hidden = true;
  }
  std::ranges::stable_sort(members, {}, &Member::bit_offset);
  if (record.tag != Tag::union_) remove_overlaps(members);
  return members;
}

/// [[no_unique_address]] lets an empty member lie anywhere, and the next member lie in a struct's padding.
void TypeReader::remove_overlaps(std::vector<Member>& members) {
  const std::vector<Member> all = members;
  std::erase_if(members, [&](const Member& member) {
    const bool is_record =
        member.type.kind == Type::Kind::defined && member.type.value_kind == ValueType::Kind::record;
    const auto covers = [&](const Member& other) {
      return other.name != member.name && member.bit_offset - other.bit_offset < other.bits();
    };
    return is_record && definitions_[member.type.definition].members.empty() &&
           (member.name.empty() || std::ranges::any_of(all, covers));
  });
  for (std::size_t i = 1; i < members.size(); ++i) {
    Member& before = members[i - 1];
    const std::uint64_t room = members[i].bit_offset - before.bit_offset;
    if (room >= before.bits()) continue;
    if (before.type.kind != Type::Kind::defined)
      fail("the members {} and {} overlap", before.name, members[i].name);
    definitions_.push_back({.size = room / 8, .members = definitions_[before.type.definition].members});
    before.type = type_of(definitions_.size() - 1);
  }
}

Name TypeReader::read_name(const std::string& qualified) {
  std::optional<std::size_t> outer;
  return read_name(qualified, outer);
}

Name TypeReader::read_name(const std::string& qualified, std::optional<std::size_t>& outer) {
  const std::vector<std::string> parts = scopes_.split(qualified);
  std::size_t namespace_count = parts.size() - 1;
  const std::string scope = join(std::span(parts).first(namespace_count), "::");
  if (namespace_count > 0 && !scopes_.is_namespace(scope)) {
    if (const auto type = find(scope); type && type->kind == Type::Kind::defined) outer = type->definition;
  }
  // Classes follow namespaces, so count back while the scope is a class.
  while (namespace_count > 0) {
    const std::string prefix = join(std::span(parts).first(namespace_count), "::");
    if (scopes_.is_namespace(prefix) || (!contains(prefix, "<") && probe_.ask(prefix) == nullptr)) break;
    --namespace_count;
  }
  return make_name(parts, namespace_count, [this](const std::string& spelling) { return find(spelling); });
}

Type TypeReader::type_of(std::size_t index) const {
  const Definition& definition = definitions_[index];
  return {.kind = Type::Kind::defined,
          .value_kind = definition.is_enum() ? definition.underlying.value_kind : ValueType::Kind::record,
          .size = definition.size,
          .alignment = definition.alignment,
          .name = definition.name.source,
          .definition = index};
}

}  // namespace ptxbind::generator
