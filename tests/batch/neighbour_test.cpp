// A batch does nothing to other threads and libraries that plain launches would not.
#include <chrono>
#include <future>
#include <thread>

#include "helpers.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

constexpr auto non_blocking = Stream::Mode::non_blocking;

/// Whether another thread's capture, in CUDA's default mode, survives `work`.
template <class Work>
bool spares_capture(const Work& work) {
  cuda::Stream theirs = nullptr;
  raw().cuStreamCreate(&theirs, cuda::stream_non_blocking);
  raw().cuStreamBeginCapture(theirs, cuda::capture_mode_global);
  std::future<void> done = std::async(std::launch::async, work);
  done.wait();
  cuda::Graph graph = nullptr;
  const bool survived = raw().cuStreamEndCapture.attempt(theirs, &graph) == cuda::Status::success;
  if (survived) raw().cuGraphDestroy(graph);
  raw().cuStreamDestroy(theirs);
  done.get();
  return survived;
}

/// Another library's kernel. It reads `early` before its wait, which is sound if the kernel just before it
/// does not write that.
constexpr const char* prefetching_ptx = R"(.version 7.8
.target sm_90
.address_size 64
.visible .entry prefetching(.param .u64 early, .param .u64 out) {
  .reg .b64 %early, %out;
  .reg .b32 %value;
  ld.param.u64 %early, [early];
  ld.param.u64 %out, [out];
  ld.volatile.u32 %value, [%early];
  griddepcontrol.wait;
  st.u32 [%out], %value;
  ret;
})";

}  // namespace

TEST_CASE("a batch spoils no other thread's capture") {
  available();
  auto batch = std::make_unique<Batch>(Stream(non_blocking));
  auto value = std::make_unique<Buffer<int>>(1);
  for (int step = 0; step < 130; ++step) {
    REQUIRE(spares_capture([&] {
      value->fill(step, *batch);
      kernels::add_one(linear(1).on(*batch), *value, 1);
      batch->call("double", {}, {*value},
                  [&](CUstream_st* /*stream*/) { kernels::double_all(linear(1), *value, 1); });
      batch->submit();
      if (step % 10 == 9) batch->wait_for_compiler();
    }));
  }
  CHECK(batch->counts().rewritten_replays > 0);
  address_of(*value);
  int result = 0;
  CHECK(spares_capture([&] { result = value->to_host()[0]; }));
  CHECK(result == 260);
  CHECK(spares_capture([&] { batch->stream().synchronize(); }));
  CHECK(spares_capture([&] { batch.reset(); }));
  CHECK(spares_capture([&] { value.reset(); }));
  CHECK(spares_capture([] { Buffer<int>(1).read(Stream(non_blocking)).get(); }));
}

TEST_CASE("another library's dependent launch overtakes no kernel") {
  SKIP_UNLESS(Device::current().capability() >= 90, "needs compute capability 9.0");
  cuda::Module module = nullptr;
  cuda::Function prefetching = nullptr;
  raw().cuModuleLoadData(&module, prefetching_ptx);
  raw().cuModuleGetFunction(&prefetching, module, "prefetching");
  Batch batch(Stream(non_blocking), {.tune = GENERATE(false, true)});
  Buffer<unsigned> written(2);
  Buffer<unsigned> out(1);
  Buffer<int> between(1);
  const auto launch = [&, early = written.data(), to = out.data()](CUstream_st* stream) mutable {
    cuda::LaunchAttribute dependent{cuda::launch_dependent, {1}};
    const cuda::LaunchConfig config{{1, 1, 1}, {1, 1, 1}, 0, stream, &dependent, 1};
    void* arguments[] = {&early, &to};
    raw().cuLaunchKernelEx(&config, prefetching, arguments, nullptr);
  };
  for (unsigned step = 1; step <= 120; ++step) {
    kernels::slow_set(linear(1, 1).on(batch), written, step, on_real_gpu() ? 20000 : 1);
    kernels::add_one(linear(1, 1).on(batch), between, 1);
    batch.call("prefetching", {written, between}, {out}, launch);
    batch.submit();
    batch.wait_for_compiler();
    REQUIRE(out.to_host()[0] == step);
  }
  CHECK(batch.counts().rewritten_replays > 0);
  raw().cuModuleUnload(module);
}

TEST_CASE("a kernel that waits for a later launch is not kept waiting by a batch") {
  NEEDS_GPU();
  if (!in_child({"CUDA_MODULE_LOADING=LAZY"})) return;  // No rewritten kernel may be loaded yet.
  const Stream waiting(non_blocking);
  Batch batch{Stream(non_blocking)};
  Buffer<int> flags(2);
  Buffer<int> values(64);
  // A first launch loads its kernel, with or without a batch.
  kernels::double_all(linear(64), values, 64);
  kernels::add_one(linear(64), values, 64);
  kernels::await_flag(linear(1, 1).on(waiting), flags, 20'000);
  const auto step = [&] {
    values.fill(1, batch);
    kernels::double_all(linear(64).on(batch), values, 64);
    kernels::add_one(linear(64).on(batch), values, 64);
    batch.submit();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  };
  for (int i = 0; i < 300; ++i) step();
  kernels::add_one(linear(1).on(batch.stream()), flags, 1);
  CHECK(flags.to_host()[1] == 1);
  for (int i = 0; i < 20'000 && batch.counts().rewritten_replays == 0; ++i) step();
  CHECK(batch.counts().rewritten_replays > 0);
  CHECK(values.to_host()[0] == 3);
}

TEST_CASE("rewritten kernels come into use in a program that never waits") {
  NEEDS_GPU();
  Batch batch{Stream()};
  Buffer<unsigned> values(2);
  for (unsigned step = 0; step < 20'000 && batch.counts().rewritten_replays == 0; ++step) {
    for (int k = 0; k < 3; ++k) kernels::slow_set(linear(1, 1).on(batch), values, step, 10'000);
    batch.submit();
  }
  CHECK(batch.counts().rewritten_replays > 0);
}

TEST_CASE("a foreign pointer is never taken for one of our buffers") {
  // On a GPU these two touch, so that the end of the foreign array is the start of ours.
  constexpr int n = 1024;
  Buffer<int> out(n);
  cuda::Address foreign = 0;
  raw().cuMemAlloc(&foreign, n * sizeof(int));
  Buffer<int> next(n);
  address_of(next);
  int* const stack = reinterpret_cast<int*>(foreign);
  const bool is_member = GENERATE(false, true);
  Batch batch{Stream()};
  const Launch one_block = Launch{.block = n}.on(batch);
  raw().cuMemsetD32Async(foreign, 0, n, nullptr);
  for (int step = 1; step <= 120; ++step) {
    kernels::add_one(one_block, device_span(stack, n), n);
    const Ptr<int> top = device_ptr(stack + n);
    is_member ? kernels::pop_pair(one_block, {top, out}) : kernels::pop_all(one_block, out, top);
    batch.submit();
    batch.wait_for_compiler();
    REQUIRE(out.to_host() == std::vector(n, step));
  }
  raw().cuMemFree(foreign);
}

TEST_CASE("an address in our buffer keeps its place unless it comes as that buffer") {
  Batch batch(Stream(), {.tune = false});
  Buffer<int> ours(4);
  Buffer<int> out(4);
  Buffer<int> spanned(4);
  const bool is_member = GENERATE(false, true);
  for (int step = 0; step < 6; ++step) {
    const Launch one_block = Launch{.block = 4}.on(batch);
    is_member ? kernels::copy_pair(one_block, {device_ptr(ours.data()), out})
              : kernels::add_one(one_block, device_ptr(ours.data()), 4);
    kernels::add_one(one_block, device_span(spanned.data(), 4), 4);
    batch.submit();
    batch.wait_for_compiler();
  }
  CHECK_THAT(batch.explain(), mentions("keeps its place: it uses another library's memory"));
}
