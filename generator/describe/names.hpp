// From mangled symbols to names.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "describe/description.hpp"

namespace ptxbind::generator {

struct Demangled {
  std::string name{};  ///< as code at the end of the source file could write it
  std::optional<std::vector<std::string>> parameters{};  ///< none unless the symbol is a C++ function's
};

/// A symbol that is not mangled is its own name.
Demangled demangle(const std::string& symbol);

/// Without the libraries' version namespaces. Thrust's and CUB's differ from target to target.
std::string portable_name(std::string_view name);

/// What stays the same about a symbol across targets.
std::string identity_of(const std::string& symbol);

/// Whether it is a kernel or a variable that Thrust, CUB, libcu++ or the compiler made for itself.
bool is_internal(const std::string& symbol);

/// The template arguments of a name with no scope; none if it is not a template's.
std::optional<std::vector<std::string>> template_arguments(std::string_view name);

/// Finds a struct, union or enum by its spelling.
using TypeFinder = std::function<std::optional<Type>(const std::string&)>;

/// A demangled type, if it is made of built-in types and those that `find` knows.
std::optional<Type> spelled_type(std::string_view spelling, const TypeFinder& find);

/// `parts` are the pieces between `::`, of which the first `namespace_count` are namespaces.
Name make_name(const std::vector<std::string>& parts, std::size_t namespace_count, const TypeFinder& find);

/// For an instance whose template cannot be seen: the number of its arguments, less the last ones that are
/// types of its parameters. Any other may differ from a default.
std::size_t undeduced_arguments(const Kernel& kernel);

}  // namespace ptxbind::generator
