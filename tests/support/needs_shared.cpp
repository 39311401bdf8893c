// Stands in for the tests of a program that cannot be built without the reference files.
#include "support/test.hpp"

TEST_CASE("this program's tests of the reference kernels") {
  ptxbind::test::mark_skipped("needs ../shared and nvcc");
}
