// The DWARF that `-G` leaves in PTX as `.b8` data.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/syntax/module.hpp"

namespace ptxbind::generator::dwarf {

enum class Tag : std::uint16_t {
  array = 0x01,
  class_ = 0x02,
  enumeration = 0x04,
  parameter = 0x05,
  member = 0x0d,
  pointer = 0x0f,
  reference = 0x10,
  structure = 0x13,
  typedef_ = 0x16,
  union_ = 0x17,
  inheritance = 0x1c,
  subrange = 0x21,
  base = 0x24,
  const_ = 0x26,
  function = 0x2e,
  variable = 0x34,
  volatile_ = 0x35,
  restrict_ = 0x37,
  rvalue_reference = 0x42,
};

/// A debugging information entry, with the attributes that we use.
struct Entry {
  Tag tag{};
  std::string name{};
  std::string symbol{};
  const Entry* type = nullptr;
  int file = 0;
  int line = 0;
  std::uint64_t size = 0;
  std::uint64_t value = 0;                   ///< of an enumerator; the count of a subrange
  std::uint64_t bit_offset = 0;              ///< of a member, from the start of its record
  std::optional<std::uint64_t> bit_width{};  ///< of a bit-field
  std::vector<const Entry*> children{};

  std::vector<const Entry*> children_with(Tag wanted) const;
};

/// What is left of a type without typedefs and qualifiers.
const Entry* unqualified(const Entry* type);

class DebugInfo {
 public:
  explicit DebugInfo(const ir::Module& module);
  DebugInfo(const DebugInfo&) = delete;
  DebugInfo& operator=(const DebugInfo&) = delete;

  /// A function or a variable; null if there is none.
  const Entry* find(const std::string& symbol) const;

  /// The file that declares it; empty if unknown.
  std::string file_of(const Entry& entry) const;

 private:
  std::deque<Entry> entries_;
  std::unordered_map<std::string, const Entry*> by_symbol_;
  std::map<int, std::string> files_;
};

}  // namespace ptxbind::generator::dwarf
