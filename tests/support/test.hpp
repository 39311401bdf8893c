// The one header that tests include for Catch2, version 2 or 3.
#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_approx.hpp>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
using Catch::Approx;
inline auto mentions(const std::string& text) { return Catch::Matchers::ContainsSubstring(text); }
#else
#include <catch2/catch.hpp>
inline auto mentions(const std::string& text) { return Catch::Matchers::Contains(text); }
#endif

#include <string>
#include <vector>

namespace ptxbind::test {

/// Counts the running test as skipped and prints why.
void mark_skipped(const std::string& reason);

std::string source_path(const std::string& relative);  ///< in the checkout
std::string build_path(const std::string& relative);   ///< in the build directory

/// A file in `../shared` (or `$PTXBIND_TEST_SHARED`); empty where it is absent.
std::string shared_path(const std::string& relative);

/// Empty without a toolkit.
std::string nvcc_path();

/// Tests run on the simulator unless PTXBIND_DRIVER names a real driver.
bool on_real_gpu();

/// For tests that need a process or a driver of their own. In the parent, runs the current test case in a
/// child with `environment`, checks that it passed and returns false. In that child returns true. A test case
/// may call it with several environments: `if (in_child({"PTXBIND_DRIVER=sim:sm=75"})) { ... }`.
bool in_child(const std::vector<std::string>& environment = {});

}  // namespace ptxbind::test

#define SKIP_UNLESS(condition, reason)     \
  do {                                     \
    if (!(condition)) {                    \
      ptxbind::test::mark_skipped(reason); \
      return;                              \
    }                                      \
  } while (false)

#define NEEDS_NVCC() SKIP_UNLESS(!ptxbind::test::nvcc_path().empty(), "needs nvcc 13")
#define NEEDS_SHARED() SKIP_UNLESS(!ptxbind::test::shared_path("reference").empty(), "needs ../shared")
#define NEEDS_GPU() SKIP_UNLESS(ptxbind::test::on_real_gpu(), "needs a GPU")
