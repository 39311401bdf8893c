// A missing or unusable driver.
#include <filesystem>

#include "basics.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;

namespace {

void check_unavailable(const std::string& cause, const std::string& remedy) {
  CHECK_FALSE(available());
  CHECK_THROWS_WITH(Buffer<int>(1), mentions(cause) && mentions(remedy));
  CHECK_THROWS_AS(kernels::increment(linear(1), nullptr, 0), Error);
  const Diagnosis diagnosis = diagnose();
  REQUIRE(diagnosis.problems.size() == 1);
  CHECK_THAT(diagnosis.problems[0].cause, mentions(cause));
  CHECK(kernels::basics_module.images().size() == 2);
}

}  // namespace

TEST_CASE("a working driver is diagnosed as such") {
  CHECK(available());
  const Diagnosis diagnosis = diagnose();
  CHECK(diagnosis.problems.empty());
  CHECK(diagnosis.devices.at(0).name == Device(0).name());
}

TEST_CASE("no driver, a wrong library and no device each have their message") {
  if (test::in_child({"PTXBIND_DRIVER=/nowhere/libcuda.so.1"}))
    check_unavailable("no CUDA driver", "PTXBIND_DRIVER");
  if (test::in_child({"PTXBIND_DRIVER=libm.so.6"})) check_unavailable("not a CUDA driver", "PTXBIND_DRIVER");
  if (test::in_child({"PTXBIND_DRIVER=sim:devices=0"}))
    check_unavailable("no device", "CUDA_VISIBLE_DEVICES");
  if (test::in_child({"PTXBIND_DRIVER=sim:colour=red"})) check_unavailable("colour", "PTXBIND_DRIVER");
}

TEST_CASE("the toolkit's stub driver is recognised") {
  const auto stub = std::filesystem::path(test::nvcc_path()).parent_path() / "../lib64/stubs/libcuda.so";
  SKIP_UNLESS(std::filesystem::exists(stub), "needs the toolkit's stub driver");
  if (test::in_child({"PTXBIND_DRIVER=" + stub.string()})) check_unavailable("stub", "library path");
  if (test::in_child({"PTXBIND_DRIVER=libcuda.so", "LD_LIBRARY_PATH=" + stub.parent_path().string()}))
    check_unavailable(canonical(stub).string(), "library path");
}

TEST_CASE("the oldest driver that an image names runs it, and an older one is refused") {
  REQUIRE(kernels::basics_module.images().front().oldest_driver == "11.8");
  if (test::in_child({"PTXBIND_DRIVER=sim:sm=75,cuda=11.8"})) {
    Buffer<int> number{1};
    kernels::increment(linear(1), number, 1);
    CHECK(number.to_host()[0] == 2);
  }
  if (test::in_child({"PTXBIND_DRIVER=sim:sm=75,cuda=11.7"})) check_unavailable("CUDA 11.7", "11.8 or later");
}

TEST_CASE("the simulator is never chosen silently") {
  if (test::in_child({"PTXBIND_DRIVER="})) CHECK(diagnose().driver == "libcuda.so.1");
}

TEST_CASE("C++ can tell that there is no GPU") {
  if (!test::in_child({"PTXBIND_DRIVER=sim:devices=0"})) return;
  try {
    const Buffer<int> buffer(1);
    FAIL("it was allocated");
  } catch (const Error& error) {
    CHECK(error.kind() == Error::Kind::unavailable);
  }
}
