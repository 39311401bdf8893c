#include "emit/initializers.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include "describe/types.hpp"
#include "emit/mirrors.hpp"
#include "text/literal.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

using Kind = ValueType::Kind;
using Start = Definition::Start;

std::uint64_t bits_at(std::string_view bytes, std::uint64_t offset, std::uint64_t count) {
  std::uint64_t bits = 0;
  for (std::uint64_t i = offset; i < offset + std::min<std::uint64_t>(count, 64); ++i)
    bits |= std::uint64_t{(static_cast<unsigned char>(bytes[i / 8]) >> (i % 8)) & 1U} << (i - offset);
  return bits;
}

std::string integer_literal(const Type& type, const std::string& spelling, std::uint64_t bits,
                            std::uint64_t count) {
  if (type.host_name == "bool") return bits != 0 ? "true" : "false";
  const std::uint64_t unused = 64 - std::min<std::uint64_t>(count, 64);
  if (type.value_kind == Kind::signed_integer) bits = static_cast<std::int64_t>(bits << unused) >> unused;
  const std::string number = literal_of({"", bits}, type);
  return type.kind == Type::Kind::builtin ? number : fmt::format("static_cast<{}>({})", spelling, number);
}

/// Empty for an infinity or a NaN, which have no literal.
template <class Float>
std::string floating_literal(std::string_view bytes, const char* suffix) {
  Float value{};
  std::memcpy(&value, bytes.data(), sizeof value);
  if (!std::isfinite(value)) return {};
  const std::string text = fmt::format("{}", value);
  return text + (text.find_first_of(".e") == std::string::npos ? ".0" : "") + suffix;
}

/// Whether `{}` gives these bytes.
bool is_default(const Type& type, std::string_view bytes, const CppTypes& types) {
  if (type.kind == Type::Kind::defined && !types.is_from_host(type.definition)) {
    const Definition& definition = types.definitions()[type.definition];
    if (definition.start == Start::known) return bytes == definition.initial_bytes;
  }
  return !has_initializers(type, types) && bytes.find_first_not_of('\0') == std::string_view::npos;
}

/// `spelling` names the type, or an array's innermost element.
std::string value_of(const Type& type, const std::string& spelling, std::string_view bytes,
                     const CppTypes& types) {
  if (type.kind == Type::Kind::array) {
    std::vector<std::string> elements;
    const std::uint64_t size = type.element->size;
    for (std::uint64_t i = 0; i < type.count; ++i)
      elements.push_back(value_of(*type.element, spelling, bytes.substr(i * size, size), types));
    while (!elements.empty() && elements.back() == "{}") elements.pop_back();
    return '{' + join(elements, ", ") + '}';
  }
  if (is_default(type, bytes, types)) return "{}";
  std::string literal;
  if (type.value_kind == Kind::floating) {
    literal = type.size == 4 ? floating_literal<float>(bytes, "F") : floating_literal<double>(bytes, "");
  } else if (type.value_kind == Kind::signed_integer || type.value_kind == Kind::unsigned_integer ||
             type.value_kind == Kind::boolean) {
    literal = integer_literal(type, spelling, bits_at(bytes, 0, 8 * type.size), 8 * type.size);
  }
  return literal.empty()
             ? fmt::format("ptxbind::detail::from_bytes<{}>({})", spelling, quote_without_zeros(bytes))
             : literal;
}

}  // namespace

std::string initializer(const Member& member, const std::string& name, std::uint64_t bit_offset,
                        const Definition& record, const CppTypes& types) {
  if (record.start == Start::uninitialized) return "{}";
  const Type& core = innermost(member.type);
  const bool is_unnamed =
      core.kind == Type::Kind::defined && types.definitions()[core.definition].is_unnamed();
  Type plain = core;
  plain.is_const = false;
  const std::string spelling =
      is_unnamed ? fmt::format("std::remove_all_extents_t<decltype({})>", name) : types.stored(plain);
  if (record.start == Start::unknown) {
    const std::string value = fmt::format("ptxbind::detail::must_be_given<{}>()",
                                          core.kind == Type::Kind::opaque ? "unsigned char" : spelling);
    const auto depth =
        std::ranges::count(extents_of(member.type), '[') + (core.kind == Type::Kind::opaque ? 1 : 0);
    return std::string(depth, '{') + value + std::string(depth, '}');
  }
  if (member.bit_width > 0) {
    return integer_literal(core, spelling, bits_at(record.initial_bytes, bit_offset, member.bit_width),
                           member.bit_width);
  }
  const std::string_view bytes =
      std::string_view(record.initial_bytes).substr(bit_offset / 8, member.type.size);
  if (core.kind != Type::Kind::opaque) return value_of(member.type, spelling, bytes, types);
  // The mirror has an array of bytes in its place.
  Type shape = array_of(integer_type(1, false), core.size);
  std::vector<std::uint64_t> extents;
  for (const Type* level = &member.type; level != &core; level = level->element.get())
    extents.insert(extents.begin(), level->count);
  for (const std::uint64_t extent : extents) shape = array_of(shape, extent);
  return value_of(shape, "unsigned char", bytes, types);
}

bool has_initializers(const Type& type, const CppTypes& types) {
  const Type& core = innermost(type);
  if (core.kind != Type::Kind::defined) return core.name == "dim3";
  return has_initializers(types.definitions()[core.definition], types);
}

bool has_initializers(const Definition& record, const CppTypes& types) {
  return record.start != Start::uninitialized || record.refuses_lists ||
         std::ranges::any_of(record.members,
                             [&](const Member& member) { return has_initializers(member.type, types); });
}

std::string quote_without_zeros(std::string_view bytes) {
  return quote(bytes.substr(0, bytes.find_last_not_of('\0') + 1));
}

}  // namespace ptxbind::generator
