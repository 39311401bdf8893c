#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "image/table.hpp"

namespace ptxbind::detail {

/// Finds a table's kernels by a name in the source, a signature or a name in the PTX. Blanks do not count,
/// nor do the suffixes and casts that a demangler gives numbers.
class KernelNames {
 public:
  explicit KernelNames(const image::Table& table) : table_(table) {}

  std::vector<std::size_t> find_all(std::string_view name);

  /// Throws, listing the candidates, unless exactly one kernel goes by the name.
  std::size_t find(std::string_view name);

 private:
  const image::Table& table_;
  std::once_flag is_built_;
  std::multimap<std::string, std::size_t, std::less<>> kernels_;
  std::multimap<std::string, std::size_t, std::less<>> loosely_;  ///< for names that match none exactly
};

}  // namespace ptxbind::detail
