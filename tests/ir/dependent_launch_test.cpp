#include "ir/dependent_launch.hpp"

#include "ir/kernels.hpp"
#include "ir/launches.hpp"
#include "ir/syntax/print.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;
using namespace ptxbind::test;

namespace {

std::string refusal(const KernelParts& parts) {
  return allow_dependent_launch(kernel(parts), Signal::early).reason();
}

}  // namespace

TEST_CASE("a dependent kernel waits before it branches or touches memory") {
  const std::string first =
      GENERATE("@%past bra done;", "@%past ret;", "ld.global.f32 %f1, [%bi];", "loop:", "call f, ();");
  const std::string text =
      print(granted(allow_dependent_launch(kernel({first, ".func f() { ret; }"}), Signal::at_exit)));
  CHECK(text.find("add.s64 %ci") < text.find("griddepcontrol.wait;"));
  CHECK(text.find("griddepcontrol.wait;") < text.find(first));
  CHECK_THAT(text, !mentions("launch_dependents"));
}

TEST_CASE("a dependent kernel gives the same bits, with no read-only loads") {
  const Module plain = kernel(
      {.body =
           "ld.global.nc.f32 %f1, [%bi]; call (%f2), load, (%c); add.f32 %f3, %f1, %f2; st.f32 [%ai], %f3;",
       .before = ".func (.reg .f32 x) load(.reg .b64 p) { ldu.global.f32 x, [p]; ret; }",
       .target = "sm_50"});
  const Module dependent = granted(allow_dependent_launch(plain, Signal::early));
  CHECK(occurrences(dependent, ".nc") + occurrences(dependent, "ldu") == 0);
  CHECK(occurrences(dependent, "griddepcontrol.launch_dependents") == 1);
  CHECK(dependent.target == "sm_90");
  CHECK(dependent.version == Version{7, 8});
  const Shape shape{{2, 1, 1}, {32, 1, 1}};
  const auto values = arguments(array(0), array(1), array(2), 0, 0.0F);
  check_same_outcome({{plain, shape, values}}, {{dependent, shape, values}});
}

TEST_CASE("a newer target is kept") {
  const std::string target = GENERATE("sm_90a", "sm_120");
  CHECK(allow_dependent_launch(kernel({.target = target}), Signal::early)->target == target);
}

TEST_CASE("dependent launch refuses a kernel that the wait might not govern") {
  CHECK_THAT(refusal({"griddepcontrol.launch_dependents;"}), mentions("its own griddepcontrol"));
  CHECK_THAT(refusal({"tex.1d.v4.f32.s32 {%f1, %f2, %f3, %f4}, [%a, {%i}];"}), mentions("tex.1d"));
  CHECK_THAT(refusal({"mov.u64 %d1, %globaltimer;"}), mentions("%globaltimer"));
}

TEST_CASE("threads that talk keep an old target's scheduling") {
  const std::string talk =
      GENERATE("shfl.down.b32 %r1, %n, 1, 31;", "st.shared.u32 [%r1], 0;", "ld.volatile.u32 %r1, [%a];");
  CHECK_THAT(refusal({.body = talk, .target = "sm_61"}), mentions("running in step"));
  CHECK(refusal({.body = "st.shared.u32 [%r1], 0; bar.sync 0;", .target = "sm_70"}).empty());
}
