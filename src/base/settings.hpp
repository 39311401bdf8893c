#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "base/fail.hpp"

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

/// One that is a number from 1 to `most`, if it is set. Throws if it is anything else.
inline std::optional<std::size_t> count_setting(const char* name, std::size_t most = SIZE_MAX) {
  const std::string_view text = setting(name);
  if (text.empty()) return {};
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc{} || end != text.end() || count == 0 || count > most)
    fail("{} is '{}', and must be a number from 1 {}", name, text,
         most == SIZE_MAX ? "up" : fmt::format("to {}", most));
  return count;
}

}  // namespace ptxbind
