#pragma once

#include <cstdlib>
#include <string_view>

namespace ptxbind {

/// A `PTXBIND_*` variable; empty if it is unset, or if the library was built to ignore them.
inline std::string_view setting([[maybe_unused]] const char* name) {
#ifndef PTXBIND_IGNORE_ENVIRONMENT
  if (const char* value = secure_getenv(name)) return value;
#endif
  return {};
}

inline bool is_turned_off(const char* name) {
  const std::string_view value = setting(name);
  return value == "0" || value == "off" || value == "false" || value == "no";
}

inline bool is_turned_on(const char* name) { return !setting(name).empty() && !is_turned_off(name); }

}  // namespace ptxbind
