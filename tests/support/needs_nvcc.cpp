// Stands in for the tests of a program that cannot be built without a toolkit.
#include "support/test.hpp"

TEST_CASE("this program's tests of compiled kernels") { NEEDS_NVCC(); }
