#include "compile/host_errors.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include <fmt/core.h>

#include "text/declarations.hpp"
#include "text/literal.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

constexpr std::size_t most_missing_headers = 32;

/// From `file:1:2: fatal error: NAME: No such file or directory`, or clang's `'NAME' file not found`.
std::string missing_header(std::string_view log) {
  constexpr std::string_view marker = "fatal error: ";
  const auto at = log.find(marker);
  if (at == std::string_view::npos) return {};
  log.remove_prefix(at + marker.size());
  const auto end = std::min(log.find(": No such file"), log.find(" file not found"));
  const std::string name = end < log.find('\n') ? replace_all(log.substr(0, end), "'", "") : "";
  // Its stand-in must lie within the workspace.
  return name.starts_with('/') || contains(name, "..") ? "" : name;
}

/// Device code may rely on any type or constant, so an error in one of those is not the host's alone.
bool is_host_only(const Declaration& declaration) {
  if (declaration.has_device_code || declaration.head_has("constexpr") || declaration.head_has("typedef") ||
      declaration.head_has("using"))
    return false;
  const bool is_function = declaration.head_has("(") && !declaration.head_has("=");
  return is_function ||
         std::ranges::none_of(std::initializer_list<const char*>{"struct", "class", "union", "enum", "const"},
                              [&](const char* word) { return declaration.head_has(word); });
}

/// The declarations that hold the errors; none if one is not the host's alone.
std::optional<std::vector<std::string>> host_places(const Compilation& failed, const PathMap& paths) {
  const Outline outline = read_outline(failed.program_text);
  std::vector<std::string> places;
  for (const std::string_view message : split(failed.log, '\n')) {
    const auto end = message.find("): error");
    if (end == std::string_view::npos) continue;
    const auto open = message.rfind('(', end);
    const std::string_view file = message.substr(0, open);
    int line = 0;
    std::from_chars(message.data() + open + 1, message.data() + end, line);
    bool found = false;
    for (const Declaration& declaration : outline.declarations) {
      if (line < declaration.first_line || line > declaration.last_line ||
          paths.to_user(unquote(declaration.file)) != file)
        continue;
      if (!is_host_only(declaration)) return {};
      found = true;
      const std::string place =
          fmt::format("{}, lines {} to {}", file, declaration.first_line, declaration.last_line);
      if (std::ranges::count(places, place) == 0) places.push_back(place);
    }
    if (!found) return {};
  }
  return places.empty() ? std::nullopt : std::optional(places);
}

}  // namespace

std::string advice_on_host_errors(const CompileWithout& compile, const PathMap& paths) {
  std::vector<std::string> missing;
  Compilation result = compile(missing);
  for (std::string name = missing_header(result.log); !name.empty(); name = missing_header(result.log)) {
    if (missing.size() == most_missing_headers) return {};
    missing.push_back(name);
    result = compile(missing);
  }
  auto places = result.ptx.empty() ? host_places(result, paths) : std::vector<std::string>();
  if (!places || (places->empty() && missing.empty())) return {};
  for (const std::string& header : missing)
    places->push_back(fmt::format("the #include of {}, unless the kernels test a macro of it", header));
  return fmt::format(
      "\n\nEvery error lies in host code, which ptxbind does not use but nvcc must parse:\n  {}\n"
      "Put that code, and any that uses it, between `#ifndef PTXBIND_GENERATING` and `#endif`, or move the "
      "kernels to a file of their own. If it launches templates, name their instances with --instantiate.",
      join(*places, "\n  "));
}

}  // namespace ptxbind::generator
