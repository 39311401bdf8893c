// Seeded random ways to find a thread's elements: idioms of real kernels, with numbers that often just miss.
#pragma once

#include <functional>
#include <random>
#include <string>

#include "ir/kernel.hpp"

namespace ptxbind::test {

/// Code for the body of a `test::kernel`. It runs `use` once or several times, each with an index in `%r1`,
/// and leaves alone the registers numbered 7 to 9.
using IndexCode = std::function<std::string(const std::string& use)>;

/// One of several shapes of 128 threads, in up to three dimensions.
ir::Shape random_shape(std::mt19937& random);

/// With `is_tame`, every index lies between -512 and 1,536.
IndexCode random_index_code(std::mt19937& random, bool is_tame);

/// Puts the thread's number among all those of the launch in `%r0`.
extern const char* const thread_number;

}  // namespace ptxbind::test
