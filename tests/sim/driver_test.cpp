// The statuses and the behaviour that the simulator shares with a real driver. These tests run on both.
#include <array>
#include <future>
#include <thread>

#include <fmt/core.h>

#include "raw_driver.hpp"
#include "sample_kernels.hpp"
#include "support/test.hpp"

namespace ptxbind::test {

using cuda::Status;

TEST_CASE("the simulator exports every driver call") {
  const cuda::Api api = open_driver(simulator_path());
#define PTXBIND_X(name, symbol, since, parameters) CHECK(api.name.function != nullptr);
  PTXBIND_CUDA_CALLS(PTXBIND_X)
#undef PTXBIND_X
}

TEST_CASE("bad images are refused with a driver's statuses") {
  const Session session;
  const auto module = [](const char* version, const char* target, const char* body) {
    return fmt::format(".version {}\n.target {}\n.address_size 64\n.entry k() {{ .reg .b32 r; {} }}\n",
                       version, target, body);
  };
  const std::pair<std::string, Status> images[] = {
      {module("6.5", "sm_30", "ret;"), Status::success},
      {"// comment\r\n.version 6.5\r\n.target sm_75\r\n.address_size 64\r\n", Status::success},
      {"", Status::invalid_image},
      {"not an image", Status::invalid_image},
      {"\xef\xbb\xbf" + ptx_with(""), Status::invalid_image},
      {module("9.9", "sm_75", "ret;"), Status::unsupported_ptx_version},
      {module("7.9", "sm_75", "ret;"), Status::unsupported_ptx_version},
      {module("7.0", "sm_71", "ret;"), Status::invalid_ptx},
      {module("6.5", "sm_80", "ret;"), Status::invalid_ptx},
      {module("8.8", "sm_121a", "ret;"), Status::invalid_ptx},
      {module("6.5", "sm_75", "frobnicate r;"), Status::invalid_ptx},
      {module("6.5", "sm_75", "mov.b32 r, [;"), Status::invalid_ptx},
      {module("6.5", "sm_75", "shfl.idx.b32 r, r, 0, 31;"), Status::invalid_ptx},
      {module("7.8", "sm_80", "griddepcontrol.wait;"), Status::invalid_ptx},
      {ptx_with(".extern .func missing();\n.entry k() { call missing; }"), Status::invalid_ptx},
      {ptx_with(".const .b8 table[65537];"), Status::invalid_ptx},
  };
  for (const auto& [image, status] : images) {
    INFO(image);
    cuda::Module loaded = nullptr;
    CHECK(session.api.cuModuleLoadData.attempt(&loaded, image.c_str()) == status);
  }
}

TEST_CASE("the JIT log names the line of an error") {
  const Session session;
  std::string log(256, '\0');
  int options[] = {cuda::jit_error_log, cuda::jit_error_log_bytes};
  void* values[] = {log.data(), reinterpret_cast<void*>(log.size())};
  cuda::Module module = nullptr;
  CHECK(session.api.cuModuleLoadDataEx.attempt(&module, ptx_with(".entry k() {\nfrobnicate;\n}").c_str(), 2,
                                               options, values) == Status::invalid_ptx);
  CHECK_THAT(log, mentions("line 5"));
}

TEST_CASE("a linked image loads and runs") {
  const Session session;
  std::string ptx = sample_kernels();
  cuda::Linker linker = nullptr;
  void* image = nullptr;
  std::size_t bytes = 0;
  session.api.cuLinkCreate(0, nullptr, nullptr, &linker);
  session.api.cuLinkAddData(linker, cuda::jit_input_ptx, ptx.data(), ptx.size() + 1, "sample", 0, nullptr,
                            nullptr);
  session.api.cuLinkComplete(linker, &image, &bytes);
  const cuda::Module module = session.load({static_cast<const char*>(image), bytes});
  session.api.cuLinkDestroy(linker);

  const cuda::Address number = session.upload<int>({1});
  CHECK(session.launch(session.kernel(module, "append"), {}, number, 2) == Status::success);
  CHECK(session.download<int>(number, 1)[0] == 12);
  cuda::Function missing = nullptr;
  CHECK(session.api.cuModuleGetFunction.attempt(&missing, module, "missing") == Status::not_found);
}

TEST_CASE("launches past a limit are refused") {
  const Session session;
  const cuda::Module module = session.load(sample_kernels());
  const cuda::Function idle = session.kernel(module, "idle");
  CHECK(session.launch(idle, {.blocks = 0}) == Status::invalid_value);
  CHECK(session.launch(idle, {.threads = 1025}) == Status::invalid_value);
  CHECK(session.api.cuLaunchKernel.attempt(idle, 1, 65536, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr) ==
        Status::invalid_value);
  CHECK(session.api.cuLaunchKernel.attempt(idle, 1, 1, 1, 64, 32, 1, 0, nullptr, nullptr, nullptr) ==
        Status::invalid_value);
  CHECK(session.launch(session.kernel(module, "at_most_64"), {.threads = 65}) == Status::invalid_value);
  CHECK(session.launch(session.kernel(module, "exactly_64"), {.threads = 32}) == Status::invalid_value);
  CHECK(session.launch(session.kernel(module, "exactly_64"), {.threads = 64}) == Status::success);

  CHECK(session.launch(idle, {.shared_bytes = 50000}) == Status::invalid_value);
  CHECK(session.api.cuFuncSetAttribute.attempt(idle, cuda::function_max_dynamic_shared, 1 << 20) ==
        Status::invalid_value);
  session.api.cuFuncSetAttribute(idle, cuda::function_max_dynamic_shared, 50000);
  CHECK(session.launch(idle, {.shared_bytes = 50000}) == Status::success);

  const auto launch_with = [&](cuda::LaunchAttribute attribute, unsigned blocks) {
    const cuda::LaunchConfig config{{blocks, 1, 1}, {32, 1, 1}, 0, nullptr, &attribute, 1};
    return session.api.cuLaunchKernelEx.attempt(&config, idle, nullptr, nullptr);
  };
  CHECK(launch_with({cuda::launch_cooperative, {1}}, 100000) == Status::cooperative_launch_too_large);
  CHECK(launch_with({cuda::launch_cluster, {2, 1, 1}}, 3) == Status::invalid_cluster_size);
  CHECK(launch_with({cuda::launch_cluster, {16, 1, 1}}, 16) == Status::invalid_cluster_size);
  CHECK(launch_with({cuda::launch_cluster, {2, 1, 1}}, 4) == Status::success);
  CHECK(launch_with({cuda::launch_dependent, {1}}, 4) == Status::success);
}

TEST_CASE("arguments can be given as one block of the right size") {
  const Session session;
  const cuda::Function append = session.kernel(session.load(sample_kernels()), "append");
  std::array<cuda::Address, 3> block{session.upload<int>({4}), 2, 0};
  const auto launch_with = [&](std::size_t bytes) {
    void* extra[] = {reinterpret_cast<void*>(1), block.data(), reinterpret_cast<void*>(2), &bytes, nullptr};
    return session.api.cuLaunchKernel.attempt(append, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra);
  };
  CHECK(launch_with(12) == Status::success);
  CHECK(session.download<int>(block[0], 1)[0] == 42);
  CHECK(launch_with(16) == Status::launch_out_of_resources);
}

TEST_CASE("bad memory calls are refused") {
  const Session session;
  const cuda::Api& api = session.api;
  cuda::Address address = 0;
  CHECK(api.cuMemAlloc.attempt(&address, 0) == Status::invalid_value);
  CHECK(api.cuMemAlloc.attempt(&address, std::size_t{1} << 42) == Status::out_of_memory);
  address = session.upload(std::vector(100, 0));
  std::vector<char> host(std::size_t{4} << 20);
  CHECK(api.cuMemcpyHtoDAsync.attempt(address, host.data(), host.size(), nullptr) == Status::invalid_value);
  CHECK(api.cuMemsetD32Async.attempt(address + 2, 0, 1, nullptr) == Status::invalid_value);
  CHECK(api.cuMemFree.attempt(address + 4) == Status::invalid_value);
  api.cuMemFree(address);
  CHECK(api.cuMemFree.attempt(address) == Status::invalid_value);
}

TEST_CASE("kernels reach pinned and managed memory at its host address") {
  const Session session;
  const cuda::Function append = session.kernel(session.load(sample_kernels()), "append");
  void* pinned = nullptr;
  cuda::Address managed = 0;
  session.api.cuMemHostAlloc(&pinned, sizeof(int), 0);
  session.api.cuMemAllocManaged(&managed, sizeof(int), cuda::memory_attach_global);
  for (int* number : {static_cast<int*>(pinned), reinterpret_cast<int*>(managed)}) {
    *number = 4;
    session.launch(append, {}, number, 2);
    session.api.cuCtxSynchronize();
    CHECK(*number == 42);
  }
}

TEST_CASE("a reset primary context keeps its address and gets a new id") {
  if (!in_child()) return;
  const cuda::Api& api = tested_driver();
  unsigned long long before = 0;
  unsigned long long after = 0;
  cuda::Context first = nullptr;
  cuda::Context second = nullptr;
  api.cuDevicePrimaryCtxRetain(&first, 0);
  CHECK(api.cuCtxGetId.attempt(nullptr, &before) == Status::invalid_context);
  api.cuCtxSetCurrent(first);
  api.cuCtxGetId(nullptr, &before);
  api.cuDevicePrimaryCtxReset(0);
  CHECK(api.cuCtxGetId.attempt(first, &after) == Status::context_is_destroyed);
  cuda::Address address = 0;
  CHECK(api.cuMemAlloc.attempt(&address, 4) == Status::context_is_destroyed);
  api.cuDevicePrimaryCtxRetain(&second, 0);
  api.cuCtxGetId(second, &after);
  CHECK(second == first);
  CHECK(after != before);
}

TEST_CASE("a kernel or an event cannot be used in another context's stream") {
  const Session first;
  const cuda::Function idle = first.kernel(first.load(sample_kernels()), "idle");
  const cuda::Event event = first.event();
  const Session second;
  CHECK(second.launch(idle, {}) == Status::invalid_handle);
  CHECK(second.api.cuEventRecord.attempt(event, second.stream()) == Status::invalid_handle);
}

TEST_CASE("events and the legacy stream order work") {
  const Session session;
  const cuda::Function append = session.kernel(session.load(sample_kernels()), "append");
  const cuda::Address number = session.upload<int>({0});
  const cuda::Stream blocking = session.stream(0);
  const cuda::Stream independent = session.stream();
  const cuda::Event start = session.event();
  const cuda::Event done = session.event();
  session.api.cuEventRecord(start, blocking);
  session.launch(append, {.stream = blocking}, number, 1);
  session.launch(append, {}, number, 2);
  session.launch(append, {.stream = reinterpret_cast<cuda::Stream>(2)}, number, 3);
  session.api.cuEventRecord(done, nullptr);
  session.api.cuStreamWaitEvent(independent, done, 0);
  session.launch(append, {.stream = independent}, number, 4);
  CHECK(session.download<int>(number, 1, independent)[0] == 1234);

  float milliseconds = 0;
  session.api.cuEventElapsedTime(&milliseconds, start, done);
  CHECK(milliseconds > 0);
  CHECK(session.api.cuEventElapsedTime.attempt(&milliseconds, start, session.event()) ==
        Status::invalid_handle);
}

TEST_CASE("many host threads share a context") {
  const Session session;
  const cuda::Function append = session.kernel(session.load(sample_kernels()), "append");
  std::vector<std::future<int>> results(8);
  for (auto& result : results) {
    result = std::async(std::launch::async, [&] {
      session.api.cuCtxSetCurrent(session.context);
      const cuda::Stream stream = session.stream();
      const cuda::Address number = session.upload<int>({0});
      for (int digit = 1; digit <= 9; ++digit) session.launch(append, {.stream = stream}, number, digit);
      return session.download<int>(number, 1, stream)[0];
    });
  }
  for (auto& result : results) CHECK(result.get() == 123456789);
}

TEST_CASE("a fault has its status, and sticks to the context") {
  const std::pair<const char*, Status> faults[] = {
      {"mov.u64 %rd, 16; st.global.u32 [%rd], 1;", Status::illegal_address},
      {"st.global.u32 [%rd+2], 1;", Status::misaligned_address},
      {"trap;", Status::launch_failed}};
  for (const auto& [body, status] : faults) {
    if (!in_child({std::string("FAULT=") + body})) continue;
    const Session session;
    const cuda::Function faulty = session.kernel(session.load(kernel_with(body)), "k");
    CHECK(session.launch(faulty, {}, session.upload<int>({0, 0})) == Status::success);
    CHECK(session.api.cuCtxSynchronize.attempt() == status);
    cuda::Address address = 0;
    CHECK(session.api.cuMemAlloc.attempt(&address, 4) == status);
    CHECK(session.launch(faulty, {}, address) == status);
  }
}

TEST_CASE("old targets shuffle and vote without naming their members") {
  const Session session;
  const cuda::Module module = session.load(R"(.version 6.0
    .target sm_30
    .address_size 64
    .entry k(.param .u64 out) {
      .reg .b64 %rd; .reg .b32 %r<3>; .reg .pred %p;
      ld.param.u64 %rd, [out];
      mov.u32 %r0, %tid.x;
      mad.wide.u32 %rd, %r0, 8, %rd;
      setp.lt.u32 %p, %r0, 2;
      shfl.bfly.b32 %r1, %r0, 3, 31;
      vote.ballot.b32 %r2, %p;
      st.global.v2.u32 [%rd], {%r1, %r2};
    })");
  const cuda::Address out = session.upload(std::vector(8, 0));
  session.launch(session.kernel(module, "k"), {.threads = 4}, out);
  CHECK(session.download<int>(out, 8) == std::vector{3, 3, 2, 3, 1, 3, 0, 3});
}

TEST_CASE("a jump table sends each lane its own way") {
  const Session session;
  const cuda::Module module = session.load(kernel_with(R"(
      mad.wide.u32 %rd, %r, 4, %rd;
      table: .branchtargets second, first, second;
      brx.idx %r, table;
    first:
      st.global.u32 [%rd], 10;
      ret;
    second:
      st.global.u32 [%rd], 20;)"));
  const cuda::Address out = session.upload(std::vector(3, 0));
  session.launch(session.kernel(module, "k"), {.threads = 3}, out);
  CHECK(session.download<int>(out, 3) == std::vector{20, 10, 20});
}

}  // namespace ptxbind::test
