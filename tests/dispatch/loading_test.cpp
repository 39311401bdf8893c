// What is compiled, and when.
#include <fmt/core.h>

#include "arch.hpp"
#include "basics.hpp"
#include "stateful.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;

namespace {

std::uint64_t calls_of(const char* name) { return SIMULATOR(ptxbind_sim_call_count)(name); }

/// Kernel i adds i to its argument's target, and to a variable if there is one.
Module many_kernels(int count, bool with_variable) {
  std::string text = ".version 6.0 .target sm_50 .address_size 64\n.global .u32 total;\n";
  for (int i = 0; i < count; ++i) {
    text += fmt::format(
        "// {2:400}\n.visible .entry k{0}(.param .u64 out) {{ .reg .b64 %p; ld.param.u64 %p, [out]; "
        "red.add.u32 [%p], {0}; {1} ret; }}\n",
        i, with_variable ? fmt::format("red.global.add.u32 [total], {};", i) : "", "");
  }
  return Module::from_ptx(text);
}

}  // namespace

TEST_CASE("a module is loaded once for each context, at first use") {
  if (!test::in_child({"PTXBIND_DRIVER=sim:devices=2"})) return;
  Buffer<float> values(4);
  CHECK(calls_of("cuModuleLoadDataEx") == 0);
  for (int i = 0; i < 3; ++i) kernels::weigh({}, values);
  CHECK(kernels::calls.get() == 3);
  CHECK(calls_of("cuModuleLoadDataEx") == 1);
  Device(1).make_current();
  CHECK(kernels::calls.get() == 0);
  CHECK(calls_of("cuModuleLoadDataEx") == 2);
}

TEST_CASE("a warm launch makes two driver calls") {
  if (!test::in_child({"PTXBIND_DRIVER=sim"})) return;
  const auto call_count = SIMULATOR(ptxbind_sim_call_count);
  const Stream stream;
  Buffer<int> value(1);
  for (const Queue queue : {Queue(), Queue(stream)}) {
    kernels::increment(linear(1).on(queue), value, 1);
    const std::uint64_t before = call_count(nullptr);
    kernels::increment(linear(1).on(queue), value, 1);
    CHECK(call_count(nullptr) - before == 2);
  }
}

TEST_CASE("a big module's first kernels are compiled alone, unless they share a variable") {
  const bool with_variable = GENERATE(false, true);
  const Module module = many_kernels(88, with_variable);
  const std::uint64_t loads_before = test::on_real_gpu() ? 0 : calls_of("cuModuleLoadDataEx");
  Buffer<int> sum(1);
  for (const Kernel& kernel : module.kernels()) kernel({}, sum);
  CHECK(sum.to_host()[0] == 87 * 88 / 2);
  CHECK(Variable<int>(module, "total").get() == (with_variable ? 87 * 88 / 2 : 0));
  if (!test::on_real_gpu()) CHECK(calls_of("cuModuleLoadDataEx") - loads_before == (with_variable ? 1 : 9));
}

TEST_CASE("preload compiles every generated module, and launches then compile nothing") {
  if (!test::in_child()) return;
  preload();
  Buffer<int> out(1);
  kernels::report_arch({}, out);
  kernels::increment(linear(1), out, 1);
  CHECK(out.to_host()[0] > 750);
  if (test::on_real_gpu()) return;
  CHECK(calls_of("cuLinkComplete") == 4);  // The fourth is the kernel for small reads.
  CHECK(calls_of("cuModuleLoadDataEx") == 0);
}

TEST_CASE("launches may race with a preload in the background") {
  if (!test::in_child()) return;
  preload(Preload::in_background);
  kernels::calls.set(4);
  kernels::weigh({}, Buffer<float>(4));
  preload();
  CHECK(kernels::calls.get() == 5);
}

TEST_CASE("preload leaves a module that cannot run to say so when used") {
  if (!test::in_child({"PTXBIND_DRIVER=sim:sm=60"})) return;
  preload();
  CHECK_THROWS_WITH(kernels::calls.get(), mentions("no image of module stateful"));
}
