#include "describe/packing.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "describe/types.hpp"

namespace ptxbind::generator {
namespace {

/// Whether the record, or one within it, has the property.
bool holds(const Definition& record, bool Definition::*property, const std::vector<Definition>& definitions) {
  return record.*property || std::ranges::any_of(record.members, [&](const Member& member) {
           const Type& core = innermost(member.type);
           return core.kind == Type::Kind::defined &&
                  holds(definitions[core.definition], property, definitions);
         });
}

const Definition* find_miscompiled(const Type& type, const std::vector<Definition>& definitions,
                                   std::set<std::size_t>& seen) {
  if (type.element) return find_miscompiled(*type.element, definitions, seen);
  if (type.kind != Type::Kind::defined || !seen.insert(type.definition).second) return nullptr;
  const Definition& record = definitions[type.definition];
  if ((record.has_base && holds(record, &Definition::is_packed, definitions)) ||
      (record.is_packed && holds(record, &Definition::has_base, definitions)))
    return &record;
  for (const Member& member : record.members) {
    if (const Definition* found = find_miscompiled(member.type, definitions, seen)) return found;
  }
  return nullptr;
}

}  // namespace

bool is_packed(const std::vector<Member>& members, std::uint64_t alignment) {
  return std::ranges::any_of(members, [&](const Member& member) {
    const std::uint64_t into_unit = member.bit_offset % (8 * member.type.alignment);
    return member.type.alignment > alignment ||
           (member.bit_width > 0 ? into_unit + member.bit_width > 8 * member.type.size : into_unit != 0);
  });
}

std::string packing_objection(const Type& type, const std::vector<Definition>& definitions) {
  std::set<std::size_t> seen;
  const Definition* record = find_miscompiled(type, definitions, seen);
  if (record == nullptr) return {};
  return fmt::format(
      "uses {}, in which packing meets inheritance; nvcc miscompiles that, so make the base a member",
      record->is_unnamed() ? "an unnamed struct" : record->name.source);
}

}  // namespace ptxbind::generator
