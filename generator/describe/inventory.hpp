// The kernels and variables that the images really have, and checks of a description against them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compile/code.hpp"
#include "describe/description.hpp"

namespace ptxbind::generator {

/// The user's kernels and variables in order of first appearance, with nothing but their symbols.
Description take_inventory(std::span<const Code> images);

/// The index of the first image that has it.
std::size_t first_image(const std::vector<std::string>& symbols);

/// Refuses each kernel whose parameters differ from the `.param` list of any image, or that misreads them.
/// The others take their alignment from it.
void check_against_images(Description& description, std::span<const Code> images);

}  // namespace ptxbind::generator
