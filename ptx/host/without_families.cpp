// Takes the place of the kernel families that only the CUDA toolkit can build.
#include <ptxbind/kernels.hpp>

#include "base/fail.hpp"
#include "reduction.hpp"

namespace ptxbind::bundled {
namespace {

[[noreturn]] void fail_left_out(const char* function) {
  fail(
      "{} is not in this ptxbind-kernels, which was built without the CUDA toolkit; install the toolkit and "
      "build ptxbind again with -Dtoolkit=enabled",
      function);
}

}  // namespace

bool has_families() { return false; }

void binary(Operation, Span<float>, const Operand<float>&, const Operand<float>&, Queue) {
  fail_left_out("binary");
}

void binary(Operation, Span<double>, const Operand<double>&, const Operand<double>&, Queue) {
  fail_left_out("binary");
}

void untyped::mulsum(Element, Nans, Result, const Sequence&, const Sequence&, const Sequence&, Queue) {
  fail_left_out("mulsum");
}

void untyped::sum(Element, Nans, const Sequence&, const Sequence&, Queue) { fail_left_out("sum"); }

void untyped::find_extreme(const Extreme& extreme, const Sequence&, const Sequence&, Queue) {
  fail_left_out(name_of(extreme));
}

}  // namespace ptxbind::bundled
