#pragma once

#include <set>
#include <string>
#include <string_view>

namespace ptxbind::generator {

/// The name itself if generated C++ may declare it. Otherwise each run of other characters becomes `_`, and a
/// keyword or a common macro gains one: `delete_`.
std::string identifier(std::string_view name);

/// A name that is not yet in `taken`, which it joins: `x`, `x_`, `x_2`, `x_3`.
std::string claim(const std::string& name, std::set<std::string>& taken);

}  // namespace ptxbind::generator
