#pragma once

#include <string>

#include "image/target.hpp"
#include "ir/syntax/module.hpp"

namespace ptxbind::generator {

/// A source compiled for one target.
struct Code {
  image::Target target{};
  image::Format format = image::Format::ptx;
  std::string bytes{};
  ir::Module outline{};        ///< the PTX without its bodies; for a cubin, the PTX that it was made from
  std::string why_no_older{};  ///< from ptxas, if its instructions need a later version than its target does
  std::string assembled_from{};  ///< of a cubin: the text of its PTX

  const std::string& ptx() const { return format == image::Format::ptx ? bytes : assembled_from; }
};

}  // namespace ptxbind::generator
