#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "basics.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;

namespace {

void launch_some() {
  Buffer<int> values(4);
  Buffer<unsigned> out(1);
  Batch batch;
  for (int i = 0; i < 600; ++i)
    kernels::increment(linear(4).on(i % 2 == 0 ? Queue(batch) : Queue()), values, 4);
  kernels::slow_store({}, out, 1, test::slow_rounds());
  synchronize();
}

}  // namespace

TEST_CASE("each kernel's launches are counted and timed") {
  if (!test::in_child({"PTXBIND_PROFILE=1"}) && !test::in_child({"PTXBIND_SYNC=1"})) return;
  launch_some();
  const std::vector<KernelTime> times = kernel_times();
  REQUIRE(times.size() == 2);
  for (const KernelTime& time : times) {
    CHECK(time.launches == (time.name == "increment" ? 600 : 1));
    CHECK(time.timed_launches == time.launches);
    CHECK(time.milliseconds > 0);
  }
}

TEST_CASE("PTXBIND_SYNC blames a fault on the kernel that made it") {
  if (!test::in_child({"PTXBIND_SYNC=1"})) return;
  Buffer<int> values(1);
  kernels::increment(linear(1), values, 1);
  CHECK_THROWS_WITH(kernels::store_far({}, values),
                    mentions("kernel store_far failed") && mentions("ILLEGAL_ADDRESS"));
}

TEST_CASE("PTXBIND_PROFILE writes a trace at exit") {
  const TemporaryDirectory directory;
  const char* given = std::getenv("PTXBIND_PROFILE");
  const std::string path = given != nullptr ? given : (directory.path() / "the trace.json").string();
  if (test::in_child({"PTXBIND_PROFILE=" + path})) {
    CHECK_NOTHROW(launch_some());
    return;
  }
  const auto trace = nlohmann::json::parse(read_file(path));
  REQUIRE(trace.size() == 601);
  CHECK(trace.back()["name"] == "slow_store");
  CHECK(trace.back()["dur"].get<double>() > 0);
}
