#include "compile/stable_ptx.hpp"

#include <charconv>

#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

/// Within a mangled name, replaces each `<length><prefix><hash>_<file>_<suffix>` by `stable`.
std::string replace_scope(std::string_view ptx, std::string_view prefix, std::string_view stable) {
  // Digits before the length belong to the previous name. These names are too long for 1 and too short for 4.
  const std::size_t shortest = prefix.size() + 14;
  std::string result;
  for (auto at = ptx.find(prefix); at != std::string_view::npos; at = ptx.find(prefix)) {
    std::size_t digits = 0;
    std::size_t length = 0;
    while (length < shortest && digits < 3 && digits < at && is_digit(ptx[at - digits - 1])) {
      std::from_chars(ptx.data() + at - ++digits, ptx.data() + at, length);
    }
    const bool mangled = length >= shortest && at + length <= ptx.size();
    result.append(ptx.substr(0, mangled ? at - digits : at)).append(mangled ? stable : prefix);
    ptx.remove_prefix(at + (mangled ? length : prefix.size()));
  }
  return result.append(ptx);
}

}  // namespace

std::string stabilize_symbols(std::string_view text) {
  return replace_scope(replace_scope(text, "_GLOBAL__N__", "12_GLOBAL__N_1"), "_INTERNAL_", "9_INTERNAL");
}

std::string stabilize(std::string_view ptx, const std::filesystem::path& workspace, const PathMap& paths) {
  std::string text = replace_all(stabilize_symbols(ptx), '"' + workspace.string() + '/', "\"");
  text = replace_all(text, "\"./", "\"");
  return replace_all(text, '"' + paths.links().front().name + '/', "\"");
}

}  // namespace ptxbind::generator
