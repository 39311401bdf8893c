// Batches beside the host and other libraries: whatever depends on noted work runs after it.
#include <optional>
#include <thread>

#include "helpers.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

TEST_CASE("noted work waits for submit, unless something needs it") {
  const Stream stream = any_stream();
  Batch batch(stream);
  Buffer<int> value(1);
  kernels::add_one(linear(1).on(batch), value, 1);
  CHECK(batch.counts().submits == 0);
  int expected = 1;
  SECTION("a read") { CHECK(value.to_host()[0] == 1); }
  SECTION("an upload") { value.upload(std::vector{expected = 5}); }
  SECTION("a wait") { stream.synchronize(); }
  SECTION("a wait for the device") { synchronize(); }
  SECTION("an event") { Event().record(stream); }
  SECTION("a launch on its stream") {
    kernels::double_all(linear(1).on(stream), value, 1);
    expected = 2;
  }
  SECTION("a launch on another stream") {
    kernels::double_all(linear(1).on(Stream(Stream::Mode::non_blocking)), value, 1);
    expected = 2;
  }
  SECTION("a note in another batch of its stream") {
    Batch other(stream);
    kernels::double_all(linear(1).on(other), value, 1);
    expected = 2;
  }
  SECTION("a read on another thread") {
    std::thread([&] { value.to_host(); }).join();
  }
  CHECK(batch.counts().submits == 1);
  CHECK(value.to_host()[0] == expected);
}

TEST_CASE("unrelated work leaves the notes alone") {
  if (!test::in_child()) return;
  Batch batch(Stream{Stream::Mode::non_blocking});
  Buffer<int> noted(1);
  Buffer<int> other(1);
  kernels::add_one(linear(1).on(batch), noted, 1);
  kernels::add_one(linear(1), other, 1);
  CHECK(other.to_host()[0] == 1);
  CHECK(batch.counts().submits == 0);
}

TEST_CASE("destroying a batch submits") {
  Buffer<int> out(1);
  {
    Batch batch(any_stream());
    out.copy_from(Buffer<int>{7}, batch);
    kernels::add_one(linear(1).on(batch), out, 1);
  }
  CHECK(out.to_host()[0] == 8);
}

TEST_CASE("a forgotten .on(batch) costs only time") {
  Batch batch(any_stream());
  const int forgotten = GENERATE(0, 1, 2);
  Buffer<int> value(1);
  int expected = 0;
  for (int i = 0; i < 8; ++i) {
    const auto at = [&](int place) { return place == forgotten ? linear(1) : linear(1).on(batch); };
    kernels::add_one(at(0), value, 1);
    kernels::double_all(at(1), value, 1);
    kernels::add_one(at(2), value, 1);
    batch.submit();
    expected = (expected + 1) * 2 + 1;
  }
  CHECK(value.read(batch).get()[0] == expected);
}

TEST_CASE("a launch on the batch's stream follows one that forgot its .on(batch)") {
  const Stream stream(Stream::Mode::non_blocking);
  auto batch = std::make_unique<Batch>(stream);
  Buffer<int> value(1);
  kernels::add_one(linear(1).on(*batch), value, 1);
  kernels::add_one(linear(1), value, 1);
  if (GENERATE(false, true)) batch.reset();
  kernels::double_all(linear(1).on(stream), value, 1);
  CHECK(value.read(stream).get()[0] == 4);
}

TEST_CASE("a batch that is never submitted does not grow without bound") {
  Batch batch;
  Buffer<int> value(1);
  for (int i = 0; i < 3000; ++i) kernels::add_one(linear(1).on(batch), value, 1);
  CHECK(batch.counts().submits == 2);
  CHECK(value.to_host()[0] == 3000);
}

TEST_CASE("noted uploads hold a bounded amount of memory") {
  Batch batch;
  const std::vector<char> megabytes(4 << 20, 1);
  Buffer<char> buffer(megabytes.size());
  for (int i = 0; i < 12; ++i) buffer.upload(megabytes, batch);
  CHECK(batch.counts().submits == 3);
}

TEST_CASE("uploads copy their bytes when noted, and reads are collected later") {
  Batch batch(any_stream());
  Buffer<int> value(1);
  std::vector<PendingRead<int>> reads;
  for (int i = 0; i < 5; ++i) {
    value.upload(std::vector{i}, batch);
    kernels::double_all(linear(1).on(batch), value, 1);
    reads.push_back(value.read(batch));
  }
  CHECK(batch.counts().submits == 0);
  for (int i = 0; i < 5; ++i) CHECK(reads[i].get()[0] == 2 * i);
}

TEST_CASE("a batch on the legacy stream is ordered with blocking streams and their batches") {
  const Stream stream;
  Batch legacy;
  Batch other(stream);
  Buffer<int> value(1);
  kernels::add_one(linear(1).on(legacy), value, 1);
  kernels::double_all(linear(1).on(other), value, 1);
  kernels::add_one(linear(1).on(legacy), value, 1);
  kernels::double_all(linear(1).on(stream), value, 1);
  other.submit();
  CHECK(value.to_host()[0] == 6);
}

TEST_CASE("a variable that is set on a queue changes at that place") {
  Batch batch(any_stream());
  Buffer<int> value(1);
  const int way = GENERATE(0, 1, 2);
  int expected = 0;
  repeat(batch, 8, [&](int step) {
    std::optional<BatchScope> scope;
    if (way == 2) scope.emplace(batch);
    const Queue queue = way == 0 ? Queue(batch) : way == 1 ? Queue(batch.stream()) : Queue();
    for (int i = 0; i < 3; ++i) {
      i == 0 ? kernels::increments.set({step, 1}, queue)
             : kernels::increments.set(std::vector{step, i + 1}, queue);
      kernels::add_increments(linear(1, 1).on(queue), value);
      expected += step * (i + 1);
    }
  });
  if (way == 0) CHECK(batch.counts().submits == 8);
  CHECK(value.get(0) == expected);
  CHECK_THROWS_WITH(kernels::increments.set(std::vector{1}, batch), mentions("has 8 bytes"));
}

TEST_CASE("buffers that take turns need no patching") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  Batch batch(Stream(), {.tune = false});
  std::array values{Buffer<int>(1), Buffer<int>(1), Buffer<int>(1)};
  const auto step = [&](int i) { kernels::add_one(linear(1).on(batch), values[i % 3], 1); };
  repeat(batch, 30, step);
  const std::uint64_t patches = SIMULATOR(ptxbind_sim_call_count)("cuGraphExecKernelNodeSetParams");
  repeat(batch, 6, step);
  CHECK(SIMULATOR(ptxbind_sim_call_count)("cuGraphExecKernelNodeSetParams") == patches);
  for (const Buffer<int>& value : values) CHECK(value.get(0) == 12);
}

TEST_CASE("a rewritten kernel is compiled as a library only where that does not load it") {
  const auto check_with = [](const std::string& driver, const std::string& loading, bool uses_library) {
    if (!in_child({"PTXBIND_DRIVER=" + driver, loading})) return;
    Batch batch(Stream(), {.tune = false});
    Buffer<int> first(3), second(3);
    repeat(batch, 20, [&](int i) {
      first.fill(0x01020304 * i, batch);
      second.copy_from(first, batch);
      CHECK(second.read(batch).get() == std::vector(3, 0x01020304 * i));
    });
    CHECK(batch.counts().rewritten_replays > 0);
    CHECK((SIMULATOR(ptxbind_sim_call_count)("cuLibraryGetModule") > 0) == uses_library);
  };
  check_with("sim", "CUDA_MODULE_LOADING=LAZY", true);
  check_with("sim", "CUDA_MODULE_LOADING=EAGER", false);
  check_with("sim", "CUDA_MODULE_DATA_LOADING=EAGER", false);
  check_with("sim:cuda=12.8", "CUDA_MODULE_LOADING=LAZY", false);
}

TEST_CASE("batches work after a reset, and the old context's rewritten kernels are unloaded") {
  if (!in_child()) return;
  const auto run_and_reset = [] {
    Batch batch(Stream(), {.tune = false});
    Buffer<int> values(4);
    repeat(batch, 8, [&](int /*step*/) {
      for (int i = 0; i < 2; ++i) kernels::add_one(linear(4).on(batch), values, 4);
    });
    CHECK(batch.counts().rewritten_replays > 0);
    CHECK(values.to_host() == std::vector(4, 16));
    raw().cuDevicePrimaryCtxReset(0);
  };
  run_and_reset();
  if (on_real_gpu()) return run_and_reset();
  const auto calls_of = SIMULATOR(ptxbind_sim_call_count);
  const std::uint64_t each_time = calls_of("cuLibraryLoadData");
  REQUIRE(each_time > 0);
  for (int i = 0; i < 2; ++i) run_and_reset();
  CHECK(calls_of("cuLibraryLoadData") - calls_of("cuLibraryUnload") == each_time);
}

TEST_CASE("fills, copies and reads in a batch never compile on the caller's thread") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  const auto calls_of = SIMULATOR(ptxbind_sim_call_count);
  Batch batch(Stream(), {.tune = false});
  Buffer<int> first(3), second(3);
  const auto step = [&](int i) {
    first.fill(0x01020304 * i, batch);
    second.copy_from(first, batch);
    CHECK(second.read(batch).get() == std::vector(3, 0x01020304 * i));
  };
  repeat(batch, 3, step);
  CHECK(calls_of("cuLinkCreate") + calls_of("cuLibraryLoadData") == 0);
  repeat(batch, 20, step);
  CHECK(calls_of("cuModuleLoadDataEx") == 0);
  const BatchCounts before = batch.counts();
  const std::uint64_t copies = calls_of("cuMemcpyAsync") + calls_of("cuMemcpyDtoHAsync");
  step(7);
  CHECK(batch.counts().launches_run == before.launches_run + 1);
  CHECK(calls_of("cuMemcpyAsync") + calls_of("cuMemcpyDtoHAsync") == copies);
}
