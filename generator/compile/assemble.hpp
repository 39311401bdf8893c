// What ptxas is asked: how old a PTX version will do, and machine code.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compile/toolkit.hpp"
#include "compile/workspace.hpp"

namespace ptxbind::generator {

struct Assembly {
  std::string cubin{};  ///< empty on failure
  std::string log{};
};

struct Lowering {
  std::optional<ir::Version> version{};  ///< none if the PTX does not assemble at all
  std::string cause{};                   ///< what ptxas says against the version before
};

/// The oldest `.version`, from the target's first up to the one stated, under which the PTX assembles.
Lowering lower_version(std::string_view ptx, image::Target target, ir::Version stated, const Toolkit& toolkit,
                       Workspace& workspace);

/// Throws with the assembler's message.
Assembly make_cubin(std::string_view ptx, image::Target target, const Toolkit& toolkit,
                    const Options& options, Workspace& workspace);

}  // namespace ptxbind::generator
