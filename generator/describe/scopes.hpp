// The namespaces of a program. Neither DWARF nor PTX has those of `extern "C"` kernels, and mangled names do
// not tell a namespace from a class.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "text/declarations.hpp"

namespace ptxbind::generator {

class Scopes {
 public:
  explicit Scopes(const Outline& outline);

  /// The pieces of a qualified name, without inline namespaces.
  std::vector<std::string> split(std::string_view name) const;

  bool is_namespace(const std::string& name) const { return namespaces_.contains(name); }

  /// The name of an `extern "C"` kernel or variable, with its namespaces.
  std::string qualify(const std::string& symbol) const;

 private:
  std::set<std::string> namespaces_;
  std::set<std::string> inline_namespaces_;
  std::map<std::string, std::string, std::less<>> c_names_;
};

}  // namespace ptxbind::generator
