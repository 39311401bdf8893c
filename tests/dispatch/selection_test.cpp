// Each rule of choice, seen by running a kernel that reports the target it was compiled for.
#include <fmt/core.h>

#include "arch.hpp"
#include "basics.hpp"
#include "image/table_format.hpp"
#include "stateful.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;

namespace {

int running_arch() {
  Buffer<int> out(1);
  kernels::report_arch({}, out);
  return out.to_host()[0];
}

/// A module whose image for each target stores a number, or has `instruction` in place of that.
std::string table_of(const std::vector<std::pair<std::string, std::string>>& instructions,
                     std::string_view more_parameters = "") {
  image::Table table;
  for (const auto& [target, instruction] : instructions) {
    const std::string text = fmt::format(
        ".version 7.0 .target {} .address_size 64 .visible .entry k(.param .u64 out{}) {{\n"
        ".reg .b64 %p; ld.param.u64 %p, [out];\n{}\nret; }}",
        target, more_parameters, instruction);
    if (table.images.empty()) {
      table = image::table_from_ptx("mixed", text);
    } else {
      image::add_ptx(table, text);
      table.kernels[0].symbols.emplace_back("k");
    }
  }
  return image::write_table(table);
}

}  // namespace

// arch.cu is built for 75, 80, 86, 90, 90a, 100, 100f, 103a and 120f.
TEST_CASE("the best image for each device and driver runs") {
  const std::pair<const char*, int> cases[] = {
      {"sm=75", 750},
      {"sm=80", 800},
      {"sm=89", 860},
      {"sm=90", 902},
      {"sm=90,cuda=11.8", 900},
      {"sm=100", 1001},
      {"sm=103", 1032},
      {"sm=107", 1001},
      {"sm=110", 1000},
      {"sm=100,cuda=12.8", 1000},
      {"sm=100,cuda=12.4", 900},
      {"sm=121", 1201},
      {"sm=130", 1000},
  };
  for (const auto& [machine, expected] : cases) {
    if (test::in_child({fmt::format("PTXBIND_DRIVER=sim:{}", machine)})) CHECK(running_arch() == expected);
  }
}

TEST_CASE("with no image for the device, the error says why each lost") {
  if (!test::in_child({"PTXBIND_DRIVER=sim:sm=70,cuda=12.2"})) return;
  CHECK_THROWS_WITH(running_arch(), mentions("compute capability 7.0") && mentions("CUDA 12.2") &&
                                        mentions("sm_75 needs compute capability 7.5") &&
                                        mentions("sm_90a runs only on") && mentions("--arch 70"));
}

TEST_CASE("a target is forced by the environment, for all modules or for one") {
  if (!test::in_child({"PTXBIND_TARGET=sm_80"})) return;
  CHECK(running_arch() == 800);
  set_target("75");
  CHECK(running_arch() == 750);
  set_target(kernels::arch_module, "sm_86");
  set_target("sm_80");
  CHECK(running_arch() == 860);
  CHECK(kernels::arch_module.kernel("report_arch").image().target == "sm_86");
  set_target(kernels::arch_module, "");
  CHECK(kernels::arch_module.image().target == "sm_80");
  set_target("sm_87");
  CHECK_THROWS_WITH(running_arch(), mentions("sm_87 is not among the images"));
  set_target("sm_120f");
  CHECK_THROWS_WITH(running_arch(), mentions("sm_120f cannot run here"));
  CHECK_THROWS_WITH(set_target("hopper"), mentions("not a target"));
}

TEST_CASE("a bad PTXBIND_TARGET is named") {
  if (!test::in_child({"PTXBIND_TARGET=ampere"})) return;
  CHECK_THROWS_WITH(running_arch(), mentions("PTXBIND_TARGET") && mentions("ampere"));
  CHECK(diagnose().problems.size() == 1);
}

TEST_CASE("changing the target never loses a module's variables") {
  if (!test::in_child()) return;
  kernels::calls.set(5);
  CHECK_THROWS_WITH(set_target("sm_75"), mentions("stateful") && mentions("lose"));
  CHECK_THROWS_WITH(set_target(kernels::stateful_module, "sm_75"), mentions("lose"));
  set_target(kernels::stateful_module, kernels::stateful_module.image().target);
  set_target("sm_75");
  CHECK(kernels::calls.get() == 5);
  CHECK(running_arch() == 750);
}

TEST_CASE("an image that the driver rejects gives way to the next") {
  const std::string table = table_of({{"sm_50", "st.u32 [%p], 50;"}, {"sm_75", "st.u32 [%p], 75 75;"}});
  const Module module(table);
  Buffer<int> out(1);
  module.kernel("k")({}, out);
  CHECK(out.to_host()[0] == 50);
  CHECK(module.image().target == "sm_50");
  set_target(module, "sm_75");
  CHECK_THROWS_WITH(module.kernel("k")({}, out),
                    mentions("sm_75 was rejected") && mentions("INVALID_PTX") && mentions("line 4") &&
                        mentions("The PTX itself is at fault") && !mentions("Update the driver"));
}

TEST_CASE("a kernel baked by hand follows a change of target") {
  const auto storing = [](int number) {
    return fmt::format(
        ".reg .b64 %skip; .reg .pred %stores; ld.param.u64 %skip, [skip]; setp.eq.u64 %stores, %skip, 0; "
        "@%stores st.u32 [%p], {};",
        number);
  };
  const std::string table = table_of({{"sm_50", storing(50)}, {"sm_75", storing(75)}}, ", .param .u64 skip");
  const Module module(table);
  const Kernel kernel = module.kernel("k");
  const BakedKernel baked(kernel, {{kernel.parameters()[1].name, 0}});
  REQUIRE(baked.refusal().empty());
  set_target(module, "sm_50");
  Buffer<int> out(1);
  baked({}, out, 0);
  CHECK(out.get(0) == 50);
}

TEST_CASE("with the JIT disabled the error says what to do, and copies in a batch still work") {
  if (!test::in_child({"CUDA_DISABLE_PTX_JIT=1", "CUDA_CACHE_DISABLE=1"})) return;
  CHECK_THROWS_WITH(running_arch(), mentions("JIT_COMPILATION_DISABLED") && mentions("--cubin"));
  Batch batch;
  Buffer<double> first(3);
  Buffer<double> second(3);
  first.fill(1.5, batch);
  second.copy_from(first, batch);
  CHECK(second.to_host() == std::vector(3, 1.5));
}

TEST_CASE("a kernel that the running image lacks says which targets have it") {
  if (!test::in_child({"PTXBIND_TARGET=sm_75"})) return;
  Buffer<int> out(1);
  CHECK_THROWS_WITH(kernels::store_cluster_rank({}, out), mentions("sm_75") && mentions("exists for sm_90"));
}

TEST_CASE("two devices of different generations each run their own image") {
  if (!test::in_child({"PTXBIND_DRIVER=sim:sm=75/90,devices=2"})) return;
  for (int round = 0; round < 2; ++round) {
    CHECK(running_arch() == 750);
    const DeviceScope second(Device(1));
    CHECK(running_arch() == 902);
  }
  CHECK_THROWS_WITH(Device(2), mentions("no device 2"));
}
