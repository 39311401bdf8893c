#include "ir/syntax/opcodes.hpp"

#include <algorithm>

namespace ptxbind::ir {
namespace {

enum class Kind : std::uint8_t { bits, unsigned_integer, signed_integer, floating, other };

constexpr std::string_view unreserved(std::string_view name) {
  return name.ends_with('_') ? name.substr(0, name.size() - 1) : name;
}

constexpr struct {
  std::string_view name;
  Category category;
} opcodes[] = {
#define ROW(name, category) {unreserved(#name), Category::category},
    PTXBIND_OPCODES(ROW)
#undef ROW
};

constexpr struct {
  std::string_view name;
} modifiers[] = {
#define ROW(name) {unreserved(#name)},
    PTXBIND_MODIFIERS(ROW)
#undef ROW
};
static_assert(std::size(modifiers) <= 64, "a set of modifiers is one word");

constexpr struct {
  std::string_view name;
  std::size_t size;
  Kind kind;
} types[] = {
#define ROW(name, size, kind) {#name, size, Kind::kind},
    PTXBIND_TYPES(ROW)
#undef ROW
};

template <class Enum, class Table, class Matches>
std::optional<Enum> find_row(const Table& table, const Matches& matches) {
  const auto* found = std::find_if(std::begin(table), std::end(table), matches);
  return found == std::end(table) ? std::nullopt : std::optional(static_cast<Enum>(found - table));
}

auto is_named(std::string_view word) {
  return [word](const auto& row) { return row.name == word; };
}

Kind kind_of(Type type) { return types[static_cast<std::size_t>(type)].kind; }

Type type_with(std::size_t bytes, Kind kind) {
  const auto matches = [&](const auto& row) { return row.size == bytes && row.kind == kind; };
  return find_row<Type>(types, matches).value_or(bytes == 0 ? Type::pred : Type::b128);
}

}  // namespace

Opcode find_opcode(std::string_view word) {
  return find_row<Opcode>(opcodes, is_named(word)).value_or(Opcode::unknown);
}

Type find_type(std::string_view word) { return find_row<Type>(types, is_named(word)).value_or(Type::none); }

std::optional<Modifier> find_modifier(std::string_view word) {
  return find_row<Modifier>(modifiers, is_named(word));
}

std::string_view spelling(Opcode opcode) { return opcodes[static_cast<std::size_t>(opcode)].name; }
std::string_view spelling(Modifier modifier) { return modifiers[static_cast<std::size_t>(modifier)].name; }
std::string_view spelling(Type type) { return types[static_cast<std::size_t>(type)].name; }

Category usual_category(Opcode opcode) { return opcodes[static_cast<std::size_t>(opcode)].category; }

bool reads_carry(Opcode opcode) {
  return opcode == Opcode::addc || opcode == Opcode::subc || opcode == Opcode::madc;
}

std::size_t size_of(Type type) { return types[static_cast<std::size_t>(type)].size; }
bool is_floating(Type type) { return kind_of(type) == Kind::floating; }
bool is_integer(Type type) { return kind_of(type) < Kind::floating; }
bool is_signed(Type type) { return kind_of(type) == Kind::signed_integer; }

Type bits_type(std::size_t bytes) { return type_with(bytes, Kind::bits); }

Type integer_type(std::size_t bytes, bool is_signed) {
  return type_with(bytes, is_signed ? Kind::signed_integer : Kind::unsigned_integer);
}

}  // namespace ptxbind::ir
