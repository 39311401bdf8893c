#include "emit/layout.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "describe/types.hpp"
#include "emit/initializers.hpp"
#include "text/identifier.hpp"

namespace ptxbind::generator {
namespace {

std::uint64_t round_up(std::uint64_t value, std::uint64_t step) { return (value + step - 1) / step * step; }

const Definition* unnamed_record(const Type& type, const CppTypes& types) {
  const Type& core = innermost(type);
  const bool unnamed = core.kind == Type::Kind::defined && types.definitions()[core.definition].is_unnamed();
  return unnamed ? &types.definitions()[core.definition] : nullptr;
}

/// g++ allows no such member in an anonymous struct.
bool has_constructor(const Type& type, const CppTypes& types) {
  const Type& core = innermost(type);
  if (core.kind != Type::Kind::defined)
    return core.kind == Type::Kind::pointer || core.host_name.starts_with("ptxbind::");
  return types.is_from_host(core.definition) || has_initializers(core, types) ||
         std::ranges::any_of(types.definitions()[core.definition].members,
                             [&](const Member& member) { return has_constructor(member.type, types); });
}

/// A union that holds a constructor's type, or is one, can only be left alone if a member has an initialiser.
bool holds_union_to_start(const Definition& record, const CppTypes& types) {
  if (record.kind == Definition::Kind::union_) return has_initializers(record, types);
  return std::ranges::any_of(record.members, [&](const Member& member) {
    const Definition* inner = unnamed_record(member.type, types);
    return inner != nullptr && holds_union_to_start(*inner, types);
  });
}

/// One attempt at a record's body, packed or not.
class Writer {
 public:
  Writer(const CppTypes& types, bool packed, std::uint64_t most_alignment)
      : types_(types), packed_(packed), most_alignment_(most_alignment) {}

  /// Whether everything written so far lands where it should. Packed, it always does.
  bool fits() const { return fits_; }
  const std::vector<Member>& named() const { return named_; }

  RecordBody write(const Definition& record) {
    whole_ = &record;
    const bool initialized =
        record.start != Definition::Start::uninitialized || holds_union_to_start(record, types_);
    return write(record, "  ", {.names = names_, .bit_offset = 0, .initialized = initialized});
  }

 private:
  /// The record whose scope the members' names are in. That is an outer one for an anonymous record.
  struct Owner {
    std::set<std::string>& names;
    std::optional<std::uint64_t> bit_offset;  ///< within the outermost record, if that is the owner
    bool initialized = false;                 ///< whether the members have initialisers
  };

  RecordBody write(const Definition& record, const std::string& indent, const Owner& owner) {
    const bool is_union = record.kind == Definition::Kind::union_;
    RecordBody body{.packed = packed_};
    std::uint64_t end = 0;
    // Only one member of a union may have an initialiser, and the largest covers the others.
    // Among equals, compilers want it on a type that has some, and clang not within an anonymous struct.
    const auto largest = std::ranges::max_element(record.members, {}, [&](const Member& member) {
      return std::tuple(member.bits(), has_initializers(member.type, types_),
                        whole_->start == Definition::Start::uninitialized && !member.name.empty());
    });
    for (const Member& member : record.members) {
      const Owner own{owner.names, owner.bit_offset,
                      owner.initialized && member.bits() > 0 && (!is_union || &member == &*largest)};
      const std::uint64_t cursor = is_union ? 0 : end;
      if (packed_) body.text += padding(member.bit_offset - cursor, indent);
      body.text += indent + declare(member, cursor, indent, own, body.alignment) + ";\n";
      end = std::max(end, member.bit_offset + member.bits());
    }
    const std::uint64_t alignment = record.is_unnamed() ? body.alignment : record.alignment;
    if (round_up(std::max<std::uint64_t>(end, 1), 8 * alignment) == 8 * record.size) return body;
    fits_ = fits_ && packed_;
    body.text += is_union ? fmt::format("{}unsigned char {}[{}];\n", indent, claim("padding", owner.names),
                                        record.size)
                          : padding(8 * record.size - end, indent);
    return body;
  }

  /// Unnamed bit-fields take no part in aggregate initialisation.
  static std::string padding(std::uint64_t bits, const std::string& indent) {
    std::string text;
    for (; bits > 0; bits -= std::min<std::uint64_t>(bits, 64)) {
      text += fmt::format("{}unsigned long long : {};\n", indent, std::min<std::uint64_t>(bits, 64));
    }
    return text;
  }

  std::string declare(const Member& member, std::uint64_t cursor, const std::string& indent,
                      const Owner& owner, std::uint64_t& record_alignment) {
    const Definition* inner = unnamed_record(member.type, types_);
    const bool anonymous = inner != nullptr && member.name.empty() &&
                           (inner->kind == Definition::Kind::union_ || !has_constructor(member.type, types_));
    const std::string name =
        anonymous ? "" : claim(identifier((member.hidden ? "base_" : "") + member.name), owner.names);
    std::optional<std::uint64_t> position = owner.bit_offset;
    if (position) *position += member.bit_offset;
    if (position && !anonymous) {
      named_.push_back({name, member.type, *position, member.bit_width, name != member.name});
    }

    std::uint64_t alignment = packed_ ? 1 : member.type.alignment;
    std::string text;
    if (inner == nullptr) {
      text = types_.stored(member.type, name);
    } else {
      std::set<std::string> own_names;
      const RecordBody body =
          write(*inner, indent + "  ",
                anonymous ? Owner{owner.names, position, owner.initialized} : Owner{own_names, {}});
      alignment = body.alignment;
      text = fmt::format("{} {{\n{}{}}}{}{}{}", inner->kind == Definition::Kind::union_ ? "union" : "struct",
                         body.text, indent, anonymous ? "" : " ", name, extents_of(member.type));
    }
    if (member.bit_width > 0) text += fmt::format(" : {}", member.bit_width);
    if (owner.initialized && !anonymous)
      text += " = " + initializer(member, name, *position, *whole_, types_);
    if (!packed_) text = place(member, cursor, inner == nullptr, alignment) + text;
    record_alignment = std::max(record_alignment, alignment);
    return text;
  }

  /// The `alignas` that takes an unpacked member from the cursor to its place, if it needs one.
  std::string place(const Member& member, std::uint64_t cursor, bool may_align, std::uint64_t& alignment) {
    const std::uint64_t natural = alignment;
    std::uint64_t lands = round_up(cursor, 8 * alignment);
    if (member.bit_width > 0) {
      if (cursor % (8 * alignment) + member.bit_width <= 8 * member.type.size) lands = cursor;
    } else {
      while (may_align && lands < member.bit_offset && alignment < most_alignment_) {
        lands = round_up(cursor, 8 * (alignment *= 2));
      }
    }
    fits_ = fits_ && lands == member.bit_offset && alignment <= most_alignment_;
    return alignment == natural ? "" : fmt::format("alignas({}) ", alignment);
  }

  const CppTypes& types_;
  bool packed_;
  std::uint64_t most_alignment_;
  const Definition* whole_ = nullptr;
  bool fits_ = true;
  std::set<std::string> names_;
  std::vector<Member> named_;
};

}  // namespace

RecordBody lay_out(const Definition& record, const CppTypes& types) {
  Writer plain(types, false, record.alignment);
  const RecordBody body = plain.write(record);
  return plain.fits() ? body : Writer(types, true, record.alignment).write(record);
}

std::vector<Member> named_members(const Definition& record, const CppTypes& types) {
  Writer writer(types, true, record.alignment);
  writer.write(record);
  return writer.named();
}

}  // namespace ptxbind::generator
