// What only the simulator does: its options, its reports, its late streams and its hooks.
#include <dlfcn.h>

#include <cfenv>

#include <fmt/core.h>

#include "sample_kernels.hpp"
#include "sim/hooks.hpp"
#include "support/test.hpp"

namespace ptxbind::test {
namespace {

using cuda::Status;

const cuda::Api& simulator() {
  static const cuda::Api api = open_driver(simulator_path());
  api.cuInit(0);
  return api;
}

#define HOOK(name) reinterpret_cast<decltype(&name)>(dlsym(dlopen(simulator_path().c_str(), RTLD_NOW), #name))

/// What 64 threads of such a kernel fail with, given `argument`.
std::string report_of(const Session& session, const std::string& ptx, cuda::Address argument) {
  Status status = session.launch(session.kernel(session.load(ptx), "k"), {.threads = 64}, argument);
  if (status == Status::success) status = session.api.cuCtxSynchronize.attempt();
  return fmt::format("{}: {}", static_cast<int>(status), detail_of(session.api, status));
}

}  // namespace

TEST_CASE("options set the devices, the driver's version and the memory") {
  if (!in_child({"PTXBIND_DRIVER=sim:sm=61/8.6,cuda=11.8,memory=1"})) return;
  const cuda::Api& api = simulator();
  int value = 0;
  api.cuDeviceGetCount(&value);
  CHECK(value == 2);
  api.cuDriverGetVersion(&value);
  CHECK(value == 11080);
  api.cuDeviceGetAttribute(&value, cuda::device_major, 0);
  CHECK(value == 6);
  api.cuDeviceGetAttribute(&value, cuda::device_shared_per_block_opt_in, 1);
  CHECK(value == 99 * 1024);

  const Session older(api, 0);
  CHECK_THROWS_WITH(older.load(sample_kernels()), mentions("7.5 or later"));
  const cuda::Address foreign = older.upload<int>({0});
  const Session newer(api, 1);
  CHECK_THROWS_WITH(newer.load(".version 8.0\n.target sm_75\n"), mentions("needs a CUDA 12.0 driver"));
  unsigned long long id = 0;
  CHECK(api.cuCtxGetId.attempt(nullptr, &id) == Status::not_supported);
  CHECK(api.cuMemAlloc.attempt(&id, 2 << 20) == Status::out_of_memory);
  CHECK_THAT(report_of(newer, kernel_with("st.global.u32 [%rd], 1;"), foreign),
             mentions("700") && mentions("cross-device"));
}

TEST_CASE("an old driver lacks the calls that came later") {
  if (!in_child({"PTXBIND_DRIVER=sim:sm=75,cuda=11.2"})) return;
  const Session session(simulator());
  const cuda::Function idle = session.kernel(session.load(sample_kernels()), "idle");
  CHECK(session.launch(idle, {}) == Status::success);
  const cuda::LaunchConfig config{{1, 1, 1}, {1, 1, 1}, 0, nullptr, nullptr, 0};
  CHECK(session.api.cuLaunchKernelEx.attempt(&config, idle, nullptr, nullptr) == Status::not_supported);
}

TEST_CASE("a bad option is named") {
  const std::pair<const char*, const char*> cases[] = {{"sm=fast", "'sm=fast'"},
                                                       {"devices=-1", "whole number"},
                                                       {"colour=red", "the options are sm, cuda"},
                                                       {"sm=75/90,devices=3", "lists 2"},
                                                       {"devices=0", "no devices"}};
  for (const auto& [option, message] : cases) {
    if (!in_child({std::string("PTXBIND_DRIVER=sim:") + option})) continue;
    const cuda::Api api = open_driver(simulator_path());
    const Status status = api.cuInit.attempt(0);
    CHECK(status == (std::string_view(option) == "devices=0" ? Status::no_device : Status::invalid_value));
    CHECK_THAT(detail_of(api, status), mentions(message));
  }
}

TEST_CASE("the simulator refuses machine code, and PTX when the JIT is disabled") {
  if (!in_child({"CUDA_DISABLE_PTX_JIT=1"})) return;
  const Session session(simulator());
  cuda::Module module = nullptr;
  CHECK(session.api.cuModuleLoadData.attempt(&module, sample_kernels().c_str()) ==
        Status::jit_compilation_disabled);
  CHECK(session.api.cuModuleLoadData.attempt(&module, "\177ELF") == Status::no_binary_for_gpu);
}

TEST_CASE("each kind of bug has its report") {
  struct Bug {
    const char* body;
    const char* status;
    const char* report;
  };
  const Bug bugs[] = {
      {"mad.wide.u32 %rd, %r, 4, %rd; ld.global.u32 %r, [%rd];", "700",
       "thread (40, 0, 0): invalid read of 4 bytes"},
      {"st.global.u32 [%rd+-8], 1;", "700", "is 8 bytes before the 160-byte buffer"},
      {"ld.global.u64 %rd, [%rd+4];", "716", "misaligned read of 8 bytes"},
      {"mov.u64 %rd, 16; ld.u32 %r, [%rd];", "700", "null pointer"},
      {"mov.u64 %rd, 0x7ffc00000000; ld.u32 %r, [%rd];", "700", "may be a host pointer"},
      {".shared .b32 tile[8]; st.shared.u32 [tile+32], 1;", "700", "offset 32 of 32 bytes of shared memory"},
      {".local .b32 own[2]; st.local.u32 [own+8], 1;", "700", "offset 8 of 8 bytes of local memory"},
      {"ld.param.u32 %r, [argument+8];", "700", "offset 8 of 8 bytes of kernel parameters"},
      {"ld.const.u32 %r, [table+16];", "700", "past the end of the 16-byte variable table"},
      {"cvta.const.u64 %rd, table; st.u32 [%rd], 1;", "700", "read-only"},
      {"shr.u32 %r, %r, 5; bar.sync %r;", "702", "can never complete"},
      {"bar.sync 0, 96;", "702", "can never complete"},
      {"setp.eq.u32 %p, %r, 3; @%p bar.warp.sync -1; bar.sync 0;", "702", "of the same warp waits in"},
      {"bar.warp.sync 1;", "715", "lane 1 is not in its own member mask"},
      {"call forever;", "714", "the stack overflows"},
      {"shape: .callprototype _ (); call %rd, shape;", "718", "is not a function"},
  };
  for (const Bug& bug : bugs) {
    const Session session(simulator());
    const std::string ptx = kernel_with(bug.body, ".const .b32 table[4];\n.func forever() { call forever; }");
    CHECK_THAT(report_of(session, ptx, session.upload(std::vector(40, 0))),
               mentions(bug.status + std::string(": kernel k, block (0, 0, 0), thread")) &&
                   mentions(bug.report) && mentions("at PTX line"));
  }
}

TEST_CASE("a use after free is reported") {
  const Session session(simulator());
  const cuda::Address freed = session.upload(std::vector(40, 0));
  session.api.cuMemFree(freed);
  session.upload(std::vector(40, 0));
  CHECK_THAT(report_of(session, kernel_with("ld.global.u32 %r, [%rd];"), freed),
             mentions("is in the freed 160-byte buffer"));
}

TEST_CASE("an unsupported instruction stops its own kernel only") {
  const Session session(simulator());
  for (const char* instruction :
       {"tex.1d.v4.u32.s32 {%r, %r, %r, %r}, [%rd, {%r}];", "vadd.u32.u32.u32 %r, %r, 1;"}) {
    const std::string ptx = kernel_with(instruction, ".entry fine() { ret; }");
    CHECK_THAT(report_of(session, ptx, 0),
               mentions("801: kernel k") && mentions(std::string(instruction, 9)));
    CHECK(session.launch(session.kernel(session.load(ptx), "fine"), {}) == Status::success);
    CHECK(session.api.cuCtxSynchronize.attempt() == Status::success);
  }
}

TEST_CASE("stale and made-up handles are refused") {
  const Session session(simulator());
  const cuda::Api& api = session.api;
  const cuda::Module module = session.load(sample_kernels());
  const cuda::Function idle = session.kernel(module, "idle");
  const cuda::Stream stream = session.stream();
  api.cuStreamDestroy(stream);
  CHECK(session.launch(idle, {.stream = stream}) == Status::invalid_handle);
  api.cuModuleUnload(module);
  CHECK(session.launch(idle, {}) == Status::invalid_handle);
  CHECK(api.cuEventQuery.attempt(reinterpret_cast<cuda::Event>(0xbad)) == Status::invalid_handle);
  CHECK(api.cuCtxSetCurrent.attempt(reinterpret_cast<cuda::Context>(0xbad)) == Status::invalid_context);
  CHECK(api.cuDeviceGetCount.attempt(nullptr) == Status::invalid_value);
}

TEST_CASE("a missing wait shows as stale data, and the backlog is bounded") {
  const Session session(simulator());
  const cuda::Function append = session.kernel(session.load(sample_kernels()), "append");
  const cuda::Address number = session.upload<int>({0});
  const cuda::Stream stream = session.stream();
  session.launch(append, {.stream = stream}, number, 1);
  CHECK(session.download<int>(number, 1)[0] == 0);
  CHECK(session.download<int>(number, 1, stream)[0] == 1);
  for (int i = 0; i < 2000; ++i) session.launch(append, {.stream = stream}, number, 1);
  CHECK(session.download<int>(number, 1)[0] != 1);
}

TEST_CASE("kernels do not inherit the host's rounding mode") {
  const Session session(simulator());
  const cuda::Address sum = session.upload<float>({0});
  session.launch(
      session.kernel(
          session.load(kernel_with("add.f32 %r, 0f3F800000, 0f00800000; st.global.f32 [%rd], %r;")), "k"),
      {}, sum);
  std::fesetround(FE_UPWARD);
  const float result = session.download<float>(sum, 1)[0];
  CHECK(std::fegetround() == FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  CHECK(result == 1);
}

TEST_CASE("hooks fail a chosen call and count objects, calls and instructions") {
  const Session session(simulator());
  const std::size_t objects = HOOK(ptxbind_sim_live_objects)();
  const std::uint64_t allocations = HOOK(ptxbind_sim_call_count)("cuMemAlloc");
  cuda::Address address = 0;
  HOOK(ptxbind_sim_fail_call)(2, 2);
  CHECK(session.api.cuMemAlloc.attempt(&address, 4) == Status::success);
  CHECK(HOOK(ptxbind_sim_failed_call)() == nullptr);
  CHECK(session.api.cuMemFree.attempt(address) == Status::out_of_memory);
  CHECK(HOOK(ptxbind_sim_failed_call)() == std::string("cuMemFree"));
  CHECK(HOOK(ptxbind_sim_live_objects)() == objects + 1);
  session.api.cuMemFree(address);
  CHECK(HOOK(ptxbind_sim_live_objects)() == objects);
  CHECK(HOOK(ptxbind_sim_call_count)("cuMemAlloc") == allocations + 1);

  const std::uint64_t instructions = HOOK(ptxbind_sim_thread_instructions)();
  session.launch(session.kernel(session.load(kernel_with("add.ftz.sat.f32 %r, %r, %r; ret;")), "k"), {3, 40},
                 address);
  session.api.cuCtxSynchronize();
  CHECK(HOOK(ptxbind_sim_thread_instructions)() == instructions + 3 * 40 * 4);
}

}  // namespace ptxbind::test
