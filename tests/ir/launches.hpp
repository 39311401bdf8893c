// Runs kernels and their rewritten forms through the driver, on the same memory.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "ir/passes/pipeline.hpp"
#include "support/test.hpp"

namespace ptxbind::test {

struct Launch {
  ir::Module kernel{};
  ir::Shape shape{};
  std::vector<std::string> arguments{};  ///< the bytes of each
  std::vector<ir::Constant> constants{};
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

/// Checks that the driver takes this PTX.
void check_loads(const std::string& text);

/// Checks that `plain` changes memory, and that `rewritten` leaves the same bits.
void check_same_outcome(const std::vector<Launch>& plain, const std::vector<Launch>& rewritten);

/// The value of a result that must have one.
template <class T>
T granted(ir::Result<T> result) {
  REQUIRE(result.reason() == "");  // NOLINT(readability-container-size-empty): prints the reason
  return *std::move(result);
}

/// With all its 1-byte and 4-byte integer arguments and its null pointers among the constants.
Launch steady(Launch launch);

/// Its pointers are the 8-byte words of its arguments that are null or point into the arrays.
ir::Stage stage_of(const Launch& launch);

/// One launch that does the work of all, or the first refusal of any pass.
ir::Result<Launch> rewritten(const std::vector<std::vector<Launch>>& chains,
                             const std::vector<std::string>& passes = {},
                             ir::Signal signal = ir::Signal::early, const ir::Tuning& tuning = {});

inline Launch baked(const Launch& launch) { return granted(rewritten({{steady(launch)}}, {"bake"})); }
inline ir::Result<Launch> fused(const std::vector<Launch>& launches) {
  return rewritten({launches}, {"bake"});
}

/// How many seeds a random test tries: `usual`, unless PTXBIND_TEST_SEEDS says otherwise.
unsigned rounds(unsigned usual);

/// A launch of `kernel` on the arrays from `first` on, for 100 of 128 threads.
Launch usual_launch(ir::Module kernel, std::size_t first = 0);

}  // namespace ptxbind::test
