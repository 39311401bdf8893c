// The namespaces of a program, and where each declaration within them lies.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokens.hpp"

namespace ptxbind::generator {

/// One declaration at namespace scope.
struct Declaration {
  std::string scope{};        ///< without inline namespaces
  std::vector<Token> head{};  ///< up to its body or semicolon
  std::string_view file{};    ///< as the preprocessor quotes it
  int first_line = 0;
  int last_line = 0;
  bool c_linkage = false;
  bool has_device_code = false;  ///< an attribute of CUDA's stands somewhere in its head or body

  bool head_has(std::string_view text) const;
};

/// Refers to the text that it was read from.
struct Outline {
  std::vector<Declaration> declarations{};
  std::set<std::string> namespaces{};
  std::set<std::string> inline_namespaces{};
  std::set<std::string_view> macros{};  ///< none in preprocessed text
};

Outline read_outline(std::string_view program_text);

/// `scope::name`, or the name alone in the global scope.
std::string within(const std::string& scope, std::string_view name);

}  // namespace ptxbind::generator
