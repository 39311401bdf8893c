#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

/// `%r` of `%r12`: the name under which a range of registers would declare it.
std::string_view range_stem(std::string_view name);

/// Renames what nested scopes declare, wherever the function or the module has that name already.
void make_names_unique(Function& function, const std::function<bool(const std::string&)>& module_declares);

}  // namespace ptxbind::ir
