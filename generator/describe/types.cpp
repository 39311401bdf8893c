#include "describe/types.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

using Kind = ValueType::Kind;

struct Number {
  const char* name;
  Kind kind;
  std::uint64_t size;
  const char* vector_name = nullptr;
};

constexpr Kind integer_kind(bool is_signed) {
  return is_signed ? Kind::signed_integer : Kind::unsigned_integer;
}

constexpr Number numbers[] = {{"signed char", Kind::signed_integer, 1, "char"},
                              {"unsigned char", Kind::unsigned_integer, 1, "uchar"},
                              {"short", Kind::signed_integer, 2, "short"},
                              {"unsigned short", Kind::unsigned_integer, 2, "ushort"},
                              {"int", Kind::signed_integer, 4, "int"},
                              {"unsigned int", Kind::unsigned_integer, 4, "uint"},
                              {"long", Kind::signed_integer, 8, "long"},
                              {"unsigned long", Kind::unsigned_integer, 8, "ulong"},
                              {"long long", Kind::signed_integer, 8, "longlong"},
                              {"unsigned long long", Kind::unsigned_integer, 8, "ulonglong"},
                              {"float", Kind::floating, 4, "float"},
                              {"double", Kind::floating, 8, "double"},
                              {"bool", Kind::boolean, 1},
                              {"char", integer_kind(std::is_signed_v<char>), 1},
                              {"wchar_t", integer_kind(std::is_signed_v<wchar_t>), 4},
                              {"char8_t", Kind::unsigned_integer, 1},
                              {"char16_t", Kind::unsigned_integer, 2},
                              {"char32_t", Kind::unsigned_integer, 4}};

std::map<std::string, Type, std::less<>> all_builtins() {
  std::map<std::string, Type, std::less<>> types;
  const auto add = [&](const std::string& name, const std::string& host_name, std::uint64_t size,
                       std::uint64_t alignment, Kind kind = Kind::record) {
    types[name] = {Type::Kind::builtin, kind, false, size, alignment, name, host_name};
  };
  for (const auto& [name, kind, size, vector_name] : numbers) {
    add(name, name, size, size, kind);
    if (vector_name == nullptr) continue;
    for (const std::uint64_t count : {1, 2, 3, 4}) {
      const std::string vector = fmt::format("{}{}", vector_name, count);
      add(vector, "ptxbind::" + vector, count * size,
          count == 3 ? size : std::min<std::uint64_t>(count * size, 16));
    }
    if (size < 8) continue;
    for (const std::uint64_t alignment : {16, 32}) {
      add(fmt::format("{}4_{}a", vector_name, alignment),
          fmt::format("ptxbind::Vector<{}, 4, {}>", name, alignment), 32, alignment);
    }
  }
  add("dim3", "ptxbind::dim3", 12, 4);
  add("__int128", "ptxbind::int128", 16, 16);
  add("unsigned __int128", "ptxbind::uint128", 16, 16);
  add("__half", "ptxbind::half", 2, 2);
  add("__half2", "ptxbind::half2", 4, 4);
  add("__nv_bfloat16", "ptxbind::bfloat16", 2, 2);
  add("__nv_bfloat162", "ptxbind::bfloat162", 4, 4);
  for (const std::string library : {"thrust", "cuda::std"}) {
    add(library + "::complex<float>", "ptxbind::Complex<float>", 8, 8);
    add(library + "::complex<double>", "ptxbind::Complex<double>", 16, 16);
  }
  add("std::complex<float>", "ptxbind::Complex<float, 4>", 8, 4);
  add("std::complex<double>", "ptxbind::Complex<double, 8>", 16, 8);
  return types;
}

std::vector<std::string> part_names(const std::string& type) {
  if (contains(type, "complex")) return {"re", "im"};
  if (contains(type, "__int128")) return {"low", "high"};
  if (type == "__half" || type == "__nv_bfloat16") return {"bits"};
  const char count = type.starts_with("__") ? '2' : *std::ranges::find_if(type, is_digit);
  std::vector<std::string> names{"x", "y", "z", "w"};
  names.resize(count - '0');
  return names;
}

}  // namespace

std::optional<Type> builtin_type(std::string_view name) {
  static const auto types = all_builtins();
  const auto found = types.find(name);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

Definition as_struct(const Type& type) {
  const std::vector<std::string> names = part_names(type.name);
  const std::uint64_t size = type.size / names.size();
  const bool is_floating = size >= 4 && (contains(type.name, "float") || contains(type.name, "double"));
  const bool is_unsigned = type.name.starts_with('u') || type.name.starts_with("__") || type.name == "dim3";
  const Type part =
      is_floating ? *builtin_type(size == 4 ? "float" : "double") : integer_type(size, !is_unsigned);
  Definition definition{.name = {type.name}, .size = type.size, .alignment = type.alignment};
  for (const std::string& name : names)
    definition.members.push_back({name, part, 8 * size * definition.members.size()});
  return definition;
}

Type integer_type(std::uint64_t size, bool is_signed) {
  for (const Number& number : numbers) {
    if (number.size == size && number.kind == integer_kind(is_signed)) return *builtin_type(number.name);
  }
  return opaque_type(size);
}

Type opaque_type(std::uint64_t size) {
  return {.size = size, .name = size == 0 ? "void" : fmt::format("{} bytes", size)};
}

Type pointer_to(Type element) {
  return {.kind = Type::Kind::pointer,
          .value_kind = Kind::pointer,
          .size = 8,
          .alignment = 8,
          .element = std::make_shared<Type>(std::move(element))};
}

Type array_of(Type element, std::uint64_t count) {
  return {.kind = Type::Kind::array,
          .value_kind = element.value_kind,
          .size = element.size * count,
          .alignment = element.alignment,
          .element = std::make_shared<Type>(std::move(element)),
          .count = count};
}

Type const_type(Type type) {
  if (type.kind == Type::Kind::array) return array_of(const_type(*type.element), type.count);
  type.is_const = true;
  return type;
}

const Type& innermost(const Type& type) {
  return type.kind == Type::Kind::array ? innermost(*type.element) : type;
}

const Type& pointee(const Type& type) { return type.element ? pointee(*type.element) : type; }

std::string source_spelling(const Type& type) {
  if (type.kind == Type::Kind::pointer)
    return source_spelling(*type.element) + (type.is_const ? "* const" : "*");
  if (type.kind != Type::Kind::array) return (type.is_const ? "const " : "") + type.name;
  std::string text = source_spelling(innermost(type));
  for (const Type* level = &type; level->kind == Type::Kind::array; level = level->element.get()) {
    text += fmt::format("[{}]", level->count);
  }
  return text;
}

}  // namespace ptxbind::generator
