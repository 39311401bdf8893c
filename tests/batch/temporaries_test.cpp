// Buffers that are made and dropped within a step.
#include <algorithm>
#include <array>
#include <stdexcept>
#include <thread>

#include "helpers.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

/// Adds one to `total` through a new buffer, and leaves other values than zeros in that.
void add_through_temporary(Queue queue, Buffer<float>& total, int size) {
  Buffer<float> temporary(size);
  const int n = static_cast<int>(total.size());
  kernels::scale_add(linear(n).on(queue), total, temporary, 100.0F, total, n);
  temporary.subspan(0, n).fill(1, queue);
  kernels::scale_add(linear(n).on(queue), total, temporary, 1.0F, total, n);
}

/// The next buffer of four integers gets memory that the GPU may still be adding ones to.
void leave_ones(Batch& batch) {
  Buffer<int> temporary(4);
  kernels::add_one(linear(4).on(batch), temporary, 4);
  batch.submit();
}

std::uint64_t driver_calls(std::initializer_list<const char*> names) {
  std::uint64_t count = 0;
  for (const char* name : names) count += SIMULATOR(ptxbind_sim_call_count)(name);
  return count;
}

}  // namespace

TEST_CASE("temporaries start as zeros, and do not split their step") {
  if (!in_child()) return;
  Batch batch(any_stream());
  Buffer<float> total(64);
  const int each_step = GENERATE(1, 4, 100);
  repeat(batch, 8, [&](int /*step*/) {
    for (int i = 0; i < each_step; ++i) add_through_temporary(batch, total, 64);
  });
  CHECK(batch.counts().submits == 8);
  CHECK(batch.counts().replays >= 6);
  CHECK(total.to_host() == std::vector(64, 8.0F * static_cast<float>(each_step)));
}

TEST_CASE("a step with temporaries neither allocates, frees nor waits") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  Batch batch(any_stream(), {.tune = false});
  Buffer<float> total(64);
  const auto step = [&](int /*step*/) {
    Buffer<float> dropped_after_submit(64);
    dropped_after_submit.copy_from(total, batch);
    for (int i = 0; i < 4; ++i) add_through_temporary(batch, total, 64);
    batch.submit();
  };
  repeat(batch, 8, step);
  const auto slow_calls = [] {
    return driver_calls({"cuMemAlloc", "cuMemFree", "cuStreamSynchronize", "cuGraphExecKernelNodeSetParams"});
  };
  const std::uint64_t before = slow_calls();
  repeat(batch, 4, step);
  CHECK(slow_calls() == before);
  CHECK(total.get(63) == 48);
}

TEST_CASE("large temporaries, and sizes that never repeat, come from the driver's pool and go back") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  const bool are_large = GENERATE(false, true);
  Buffer<float> total(64);
  const auto run = [&] {
    Batch batch{Stream()};
    const auto step = [&](int i) {
      add_through_temporary(batch, total, are_large ? 20 << 20 : 1000 + 50 * i);
    };
    const int steps = are_large ? 2 : 80;
    repeat(batch, steps, step);
    const std::uint64_t before = driver_calls({"cuMemAlloc", "cuMemFree", "cuStreamSynchronize"});
    for (int i = steps; i < steps + 2; ++i) repeat(batch, 1, [&](int /*step*/) { step(i); });
    CHECK(driver_calls({"cuMemAlloc", "cuMemFree", "cuStreamSynchronize"}) == before);
    return steps + 2;
  };
  int steps = run();
  const std::size_t objects = SIMULATOR(ptxbind_sim_live_objects)();
  steps += run();
  CHECK(SIMULATOR(ptxbind_sim_live_objects)() == objects);
  CHECK(total.get(0) == static_cast<float>(steps));
}

TEST_CASE("an idle batch's pool does not go on serving another stream's temporaries") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  Buffer<float> total(64);
  Batch idle{Stream()};
  repeat(idle, 3, [&](int /*step*/) { add_through_temporary(idle, total, 20 << 20); });
  CHECK(total.get(0) == 3);
  Batch busy{Stream()};
  const auto step = [&](int /*step*/) {
    add_through_temporary(busy, total, 20 << 20);
    kernels::scale_add(linear(64).on(busy), total, total, 0.0F, total, 64);
  };
  repeat(busy, 1, step);
  const std::size_t submits = busy.counts().submits;
  repeat(busy, 2, step);
  CHECK(busy.counts().submits == submits + 2);
  CHECK(total.get(0) == 6);
}

TEST_CASE("the batches of one thread each keep their own temporaries") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  std::array batches{Batch(Stream(), {.tune = false}), Batch(Stream(), {.tune = false})};
  std::array totals{Buffer<float>(64), Buffer<float>(64)};
  // A digit adds through a temporary in that batch, and a letter submits one.
  const std::string round = GENERATE("0a1b", "00a11b", "0101ab", "0a0a1b", "0a11b1b");
  CAPTURE(round);
  const auto run = [&](int rounds) {
    for (int i = 0; i < rounds; ++i) {
      for (const char what : round) {
        what < 'a' ? add_through_temporary(batches[what - '0'], totals[what - '0'], 64)
                   : batches[what - 'a'].submit();
      }
    }
  };
  run(8);
  const std::uint64_t before = driver_calls({"cuMemAlloc", "cuMemFree", "cuStreamSynchronize"});
  run(2);
  CHECK(driver_calls({"cuMemAlloc", "cuMemFree", "cuStreamSynchronize"}) == before);
  CHECK(totals[0].get(0) == static_cast<float>(10 * std::ranges::count(round, '0')));
  CHECK(totals[1].get(0) == static_cast<float>(10 * std::ranges::count(round, '1')));
}

TEST_CASE("a buffer for a stream with no batch does not split a batch's step") {
  if (!in_child()) return;
  const Stream plain;
  Batch batch{Stream()};
  Buffer<float> total(64), plain_total(64);
  const auto step = [&](int /*step*/) {
    add_through_temporary(batch, total, 64);
    add_through_temporary(plain, plain_total, 64);
    add_through_temporary(batch, total, 64);
  };
  repeat(batch, 10, step);
  const std::size_t submits = batch.counts().submits;
  repeat(batch, 3, step);
  CHECK(batch.counts().submits == submits + 3);
  CHECK(total.get(0) == 26);
  CHECK(plain_total.get(0) == 13);
}

TEST_CASE("a temporary that is larger than what a batch keeps has its zeros too") {
  Batch batch{Stream()};
  Buffer<float> total(64);
  repeat(batch, 3, [&](int /*step*/) { add_through_temporary(batch, total, 17 << 20); });
  CHECK(total.get(0) == 3);
}

TEST_CASE("a buffer that takes a temporary's memory is ready for every use") {
  Batch batch(any_stream());
  leave_ones(batch);
  Buffer<int> buffer(4);
  std::vector expected(4, 0);
  SECTION("a read") {}
  SECTION("a launch on another stream") {
    kernels::add_one(linear(1).on(Stream(Stream::Mode::non_blocking)), buffer, 1);
    expected[0] = 1;
  }
  SECTION("a launch on the batch's stream") {
    kernels::add_one(linear(1).on(batch.stream()), buffer, 1);
    expected[0] = 1;
  }
  SECTION("an upload of a part") { buffer.subspan(1, 1).upload(std::vector{expected[1] = 7}); }
  SECTION("other code") { CHECK(read_through_driver(address_of(buffer)) == 0); }
  SECTION("a call") {
    batch.call([&](CUstream_st* native) { raw().cuMemsetD32Async(address_of(buffer), 5, 1, native); });
    batch.submit();
    expected[0] = 5;
  }
  SECTION("values from the host") { buffer = Buffer<int>(expected = {1, 2, 3, 4}); }
  CHECK(buffer.to_host() == expected);
}

TEST_CASE("a buffer that a call may use is not dropped before the call has run") {
  Batch batch{Stream()};
  Buffer<int> out(1);
  const bool has_key = GENERATE(false, true);
  for (int i = 0; i < 4; ++i) {
    Buffer<int> temporary(2);
    temporary.fill(i, batch);
    const auto copy = [&](CUstream_st* native) {
      raw().cuMemcpyAsync(address_of(out), address_of(temporary), sizeof(int), native);
    };
    has_key ? batch.call("copy", {temporary}, {out}, copy) : batch.call(copy);
  }
  CHECK(batch.counts().submits == 4);
  CHECK(out.get(0) == 3);
}

TEST_CASE("a new buffer has its zeros even if its step is lost") {
  Batch batch{Stream()};
  leave_ones(batch);
  Buffer<int> buffer(4);
  batch.call("fails", {}, {}, [](CUstream_st* /*native*/) { throw std::runtime_error("lost"); });
  kernels::add_one(linear(4).on(batch), buffer, 4);
  CHECK_THROWS_WITH(batch.submit(), "lost");
  kernels::add_one(linear(4).on(batch), buffer, 4);
  CHECK(buffer.to_host() == std::vector(4, 1));
}

TEST_CASE("the zeros of a lost step do not wipe what another thread wrote to the buffer") {
  Batch batch{Stream()};
  leave_ones(batch);
  Buffer<int> buffer(4);
  batch.call("fails", {}, {}, [](CUstream_st* /*native*/) { throw std::runtime_error("lost"); });
  kernels::add_one(linear(4).on(batch), buffer, 4);
  std::thread([&] { buffer.upload(std::vector(4, 7)); }).join();
  CHECK_THROWS_WITH(batch.submit(), "lost");
  CHECK(buffer.to_host() == std::vector(4, 7));
}

TEST_CASE("a new buffer's zeros stay out of the program's graph") {
  if (!in_child()) return;
  const Stream stream(Stream::Mode::non_blocking);
  Batch batch(stream);
  leave_ones(batch);
  Buffer<int> sum(4);
  const bool notes_first = GENERATE(false, true);
  if (notes_first) kernels::add_one(linear(4).on(batch), sum, 4);
  raw().cuStreamBeginCapture(stream.native(), cuda::capture_mode_global);
  if (notes_first) CHECK_THROWS_WITH(batch.submit(), mentions("begin the capture before noting"));
  kernels::add_one(linear(4).on(batch), sum, 4);
  batch.submit();
  cuda::Graph graph = nullptr;
  cuda::GraphExec executable = nullptr;
  raw().cuStreamEndCapture(stream.native(), &graph);
  raw().cuGraphInstantiateWithFlags(&executable, graph, 0);
  for (int i = 0; i < 3; ++i) raw().cuGraphLaunch(executable, stream.native());
  CHECK(sum.get(0) == 3);
  raw().cuGraphExecDestroy(executable);
  raw().cuGraphDestroy(graph);
}

TEST_CASE("temporaries' memory goes back when an allocation needs it") {
  if (!in_child({"PTXBIND_DRIVER=sim:memory=64"})) return;
  Batch batch{Stream()};
  Buffer<float> total(64);
  add_through_temporary(batch, total, 1 << 20);
  CHECK(batch.counts().submits == 0);
  const Buffer<char> most(62 << 20);
  CHECK(total.get(0) == 1);
}

TEST_CASE("a use of a dropped buffer is still caught") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  Batch batch{Stream()};
  int* stale = nullptr;
  {
    Buffer<int> temporary(4);
    kernels::add_one(linear(4).on(batch), temporary, 4);
    stale = temporary.data();
  }
  const Buffer<int> next(4);
  kernels::add_one(linear(4).on(batch), device_ptr(stale), 4);
  CHECK_THROWS_WITH(batch.stream().synchronize(), mentions("freed"));
}

TEST_CASE("a new buffer's zeros come before a call that writes it") {
  Batch batch{Stream()};
  leave_ones(batch);
  Buffer<int> buffer(4);
  batch.call([&](CUstream_st* native) { raw().cuMemsetD32Async(address_of(buffer), 5, 4, native); });
  kernels::add_one(linear(4).on(GENERATE(false, true) ? Queue(batch) : Queue(batch.stream())), buffer, 4);
  CHECK(buffer.to_host() == std::vector(4, 6));
}

TEST_CASE("a failure later in its step leaves a new buffer what was written to it") {
  Batch batch{Stream()};
  leave_ones(batch);
  Buffer<int> buffer(4);
  kernels::add_one(linear(4).on(batch), buffer, 4);
  batch.call([](CUstream_st* /*native*/) { throw std::runtime_error("lost"); });
  kernels::add_one(linear(4).on(batch), buffer, 4);
  CHECK_THROWS_WITH(batch.submit(), "lost");
  CHECK(buffer.to_host() == std::vector(4, 1));
}

TEST_CASE("memory is not reused while another stream may follow a stored address into it") {
  const Stream other(Stream::Mode::non_blocking);
  Batch batch{Stream(Stream::Mode::non_blocking)};
  Buffer<unsigned long long> address(1);
  Buffer<int> seen(1);
  {
    Buffer<int> temporary(1);
    temporary.fill(5, batch);
    kernels::keep_as_integer(linear(1, 1).on(batch), address, temporary);
    batch.stream().synchronize();
    kernels::follow_integer(linear(1, 1).on(other), seen, address);
  }
  Buffer<int> next(1);
  next.fill(6, batch);
  batch.stream().synchronize();
  CHECK(seen.get(0) == 5);
}

TEST_CASE("a large buffer's memory is free once it has been dropped, and a pool's once it has been idle") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  const auto free_bytes = [] {
    std::size_t free = 0;
    raw().cuMemGetInfo(&free, nullptr);
    return free >> 20;
  };
  Batch batch{Stream()};
  Buffer<float> total(64);
  const std::size_t before = free_bytes();
  add_through_temporary(batch.stream(), total, 20 << 20);
  CHECK(free_bytes() == before);
  repeat(batch, 70, [&](int step) { add_through_temporary(batch, total, step == 0 ? 20 << 20 : 64); });
  CHECK(free_bytes() == before);
}

TEST_CASE("kernels that use their modules' variables do not stop the reuse of memory") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  const Stream other(Stream::Mode::non_blocking);
  Buffer<int> others_value(1);
  kernels::add_increments(linear(1).on(other), others_value);
  Batch batch(Stream(), {.tune = false});
  const auto step = [&](int /*i*/) {
    Buffer<int> temporary(1);
    kernels::add_increments(linear(1).on(batch), temporary);
  };
  repeat(batch, 5, step);
  const std::uint64_t allocations = SIMULATOR(ptxbind_sim_call_count)("cuMemAlloc");
  repeat(batch, 5, step);
  CHECK(SIMULATOR(ptxbind_sim_call_count)("cuMemAlloc") == allocations);
}
