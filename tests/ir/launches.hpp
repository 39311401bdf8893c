// Runs kernels and their rewritten forms through the driver, on the same memory.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "ir/bake.hpp"
#include "ir/fuse.hpp"
#include "support/test.hpp"

namespace ptxbind::test {

struct Launch {
  ir::Module kernel{};
  ir::Shape shape{};
  std::vector<std::string> arguments{};  ///< the bytes of each
};

template <class... Values>
std::vector<std::string> arguments(const Values&... values) {
  return {std::string(reinterpret_cast<const char*>(&values), sizeof values)...};
}

inline constexpr std::size_t array_count = 12;
inline constexpr std::size_t array_words = 2048;

/// The device address of one of the arrays that `outcome` fills.
std::uint64_t array(std::size_t index);

/// Fills the arrays with the same random floats each time, runs the launches in order and reads all back.
std::vector<std::uint32_t> outcome(const std::vector<Launch>& launches);

/// Checks that `plain` changes memory, and that `rewritten` leaves the same bits.
void check_same_outcome(const std::vector<Launch>& plain, const std::vector<Launch>& rewritten);

/// The value of a result that must have one.
template <class T>
T granted(ir::Result<T> result) {
  REQUIRE(result.reason() == "");  // NOLINT(readability-container-size-empty): prints the reason
  return *std::move(result);
}

/// With all its 1-byte and 4-byte integer arguments, its null pointers and its shape baked.
Launch baked(Launch launch);

/// Launches of one kernel and block, as one.
Launch merged(const std::vector<Launch>& launches);

/// Launches of one shape as one. 8-byte arguments count as pointers, and equal arguments are bound together.
ir::Result<Launch> fused(const std::vector<Launch>& launches);

}  // namespace ptxbind::test
