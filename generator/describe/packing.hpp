// nvcc miscompiles some packed structs. It can read a member with a load that is too wide for its alignment
// and, where packing meets inheritance, at another offset than `offsetof` gives.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compile/code.hpp"
#include "describe/description.hpp"

namespace ptxbind::generator {

/// Whether the members lie closer together, or the whole is less aligned, than their types ask for.
bool is_packed(const std::vector<Member>& members, std::uint64_t alignment);

/// Why code cannot be trusted with the type, or with one that it holds or points to; empty if it can.
std::string packing_objection(const Type& type, const std::vector<Definition>& definitions);

/// The symbol of each kernel that reads a parameter with a misaligned load, and that parameter's index.
std::map<std::string, std::size_t> misaligned_reads(const Code& code);

}  // namespace ptxbind::generator
