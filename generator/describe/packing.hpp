// nvcc miscompiles classes in which packing meets inheritance: its code reads members at other offsets than
// `offsetof` gives, or with loads that are too wide for their alignment.
#pragma once

#include <string>
#include <vector>

#include "describe/description.hpp"

namespace ptxbind::generator {

/// Whether the members lie closer together, or the whole is less aligned, than their types ask for.
bool is_packed(const std::vector<Member>& members, std::uint64_t alignment);

/// Why code cannot be trusted with the type, or with one that it holds or points to; empty if it can.
std::string packing_objection(const Type& type, const std::vector<Definition>& definitions);

}  // namespace ptxbind::generator
