#include "dispatch/kernel_names.hpp"

#include <algorithm>
#include <set>

#include "base/fail.hpp"

namespace ptxbind::detail {
namespace {

std::string without_blanks(std::string_view name) {
  std::string compact(name);
  std::erase(compact, ' ');
  return compact;
}

/// The names that share the longest beginning with a misspelt one.
std::string nearest_names(const image::Table& table, std::string_view name) {
  constexpr std::size_t most_shown = 8;
  std::vector<std::string_view> names;
  for (const image::Kernel& kernel : table.kernels) names.push_back(kernel.name);
  std::ranges::stable_sort(names, std::greater{}, [&](std::string_view known) {
    return std::ranges::mismatch(known, name).in1 - known.begin();
  });
  std::string list;
  for (std::size_t i = 0; i < std::min(names.size(), most_shown); ++i)
    list += fmt::format("{}{}", i == 0 ? "" : ", ", names[i]);
  return names.size() > most_shown ? fmt::format("{} and {} more", list, names.size() - most_shown) : list;
}

}  // namespace

std::vector<std::size_t> KernelNames::find_all(std::string_view name) {
  std::call_once(is_built_, [this] {
    for (std::size_t i = 0; i < table_.kernels.size(); ++i) {
      const image::Kernel& kernel = table_.kernels[i];
      std::set<std::string> names(kernel.symbols.begin(), kernel.symbols.end());
      names.insert({without_blanks(kernel.name), without_blanks(image::signature_of(kernel))});
      names.erase("");
      for (const std::string& known : names) kernels_.emplace(known, i);
    }
  });
  std::vector<std::size_t> found;
  for (auto [entry, end] = kernels_.equal_range(without_blanks(name)); entry != end; ++entry)
    found.push_back(entry->second);
  return found;
}

std::size_t KernelNames::find(std::string_view name) {
  const std::vector<std::size_t> found = find_all(name);
  if (found.size() == 1) return found.front();
  if (found.empty())
    fail("module {} has no kernel {}. It has: {}", table_.name, name, nearest_names(table_, name));
  std::string overloads;
  for (const std::size_t index : found) overloads += "\n  " + image::signature_of(table_.kernels[index]);
  fail("{} is overloaded in module {}. Name one of:{}", name, table_.name, overloads);
}

}  // namespace ptxbind::detail
