// Includes point down the list of folders in docs/architecture.md, with no cycle inside a folder either.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "support/test.hpp"

namespace {

namespace fs = std::filesystem;

/// A unit is a header and its source, named by their path in `src/` without the extension.
using Includes = std::map<std::string, std::set<std::string>>;

Includes read_includes() {
  const fs::path root = ptxbind::test::source_path("src");
  Includes includes;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    if (entry.path().extension() != ".cpp" && entry.path().extension() != ".hpp") continue;
    const std::string unit = entry.path().lexically_relative(root).replace_extension();
    std::ifstream file(entry.path());
    constexpr std::string_view directive = "#include \"";
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with(directive)) continue;
      const std::string included = line.substr(directive.size(), line.rfind(".hpp") - directive.size());
      if (included != unit) includes[unit].insert(included);
    }
  }
  return includes;
}

std::ptrdiff_t layer_of(const std::string& unit) {
  static const std::vector<std::string> upwards{"base/",      "ir/syntax/", "ir/result",    "ir/kernel",
                                                "ir/index",   "ir/ssa/",    "ir/analysis/", "ir/passes/",
                                                "ir/extract", "image/",     "sim/",         "driver/",
                                                "dispatch/",  "opt/",       "batch/",       "capi/"};
  return std::ranges::find_if(upwards, [&](const std::string& folder) { return unit.starts_with(folder); }) -
         upwards.begin();
}

}  // namespace

TEST_CASE("no unit includes itself, however indirectly") {
  Includes remaining = read_includes();
  REQUIRE(remaining.size() > 50);
  // The simulator models things that refer to each other, such as a warp and its block.
  std::erase_if(remaining, [](const auto& entry) { return entry.first.starts_with("sim/"); });
  const auto is_leaf = [&](const auto& entry) {
    return std::ranges::none_of(entry.second,
                                [&](const std::string& unit) { return remaining.contains(unit); });
  };
  const auto is_root = [&](const auto& entry) {
    return std::ranges::none_of(remaining,
                                [&](const auto& other) { return other.second.contains(entry.first); });
  };
  while (std::erase_if(remaining, is_leaf) + std::erase_if(remaining, is_root) != 0) continue;
  std::string in_a_cycle;
  for (const auto& entry : remaining) in_a_cycle += entry.first + " ";
  INFO(in_a_cycle);
  CHECK(remaining.empty());
}

TEST_CASE("includes point down") {
  for (const auto& [unit, included] : read_includes()) {
    for (const std::string& other : included) {
      INFO(unit << " includes " << other);
      CHECK(layer_of(other) <= layer_of(unit));
      // The simulator is the passes' independent judge.
      if (unit.starts_with("sim/") && other.starts_with("ir/")) CHECK(other.starts_with("ir/syntax/"));
      // The optimiser works on plain values.
      if (unit.starts_with("opt/"))
        CHECK_FALSE((other.starts_with("driver/") || other.starts_with("dispatch/")));
    }
  }
}
