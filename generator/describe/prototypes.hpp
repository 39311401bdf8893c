// What only the text tells of a kernel: how it is written, and which of its arguments have defaults.
// Types never come from here.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "text/declarations.hpp"

namespace ptxbind::generator {

struct Prototype {
  std::string text{};                              ///< on one line, without attributes
  std::vector<std::string> template_parameters{};  ///< their names; empty for one with none
  /// The first template parameter that has a default or is a pack, and that a call does not deduce.
  std::optional<std::size_t> first_optional{};
  std::size_t parameter_count = 0;
  std::size_t default_arguments = 0;
  bool has_pack = false;  ///< among the function's parameters
  int first_line = 0;
  int last_line = 0;
};

class Prototypes {
 public:
  explicit Prototypes(const Outline& outline);

  /// Of the kernel that is defined at that line, with the defaults of every declaration that may be its own.
  /// `name` is qualified, and has no template arguments.
  std::optional<Prototype> find(const std::string& name, bool is_template, std::size_t parameter_count,
                                int line) const;

 private:
  std::multimap<std::string, Prototype> by_name_;
};

}  // namespace ptxbind::generator
