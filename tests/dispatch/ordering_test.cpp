// The library never shows stale data. Each test has a slow kernel on a stream that nothing else waits for.
#include <optional>

#include "basics.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;
using test::slow_rounds;

namespace {
Stream free_stream() { return Stream(Stream::Mode::non_blocking); }
}  // namespace

TEST_CASE("a read waits for every stream that writes the buffer") {
  Buffer<unsigned> buffer(70);
  std::vector<Stream> streams;
  for (unsigned i = 0; i < 70; ++i) {
    streams.push_back(free_stream());
    kernels::slow_store(Launch{}.on(streams.back()), buffer.subspan(i), i, slow_rounds() / 10);
  }
  CHECK(buffer.to_host() == test::counting<unsigned>(70));
}

TEST_CASE("a read does not wait for a stream that has not used the buffer") {
  if (!test::in_child()) return;
  const Stream slow = free_stream();
  const Stream quick = free_stream();
  Buffer<unsigned> theirs = Buffer<unsigned>::pinned(1);
  const volatile unsigned* seen = theirs.host_span().data();
  Buffer<unsigned> ours(1);
  kernels::slow_store(Launch{}.on(quick), ours, 2, 1);
  kernels::slow_store(Launch{}.on(slow), theirs, 1, 20 * slow_rounds());
  CHECK(ours.to_host()[0] == 2);
  CHECK(*seen == 0);
}

TEST_CASE("an upload waits for a kernel that still reads the buffer") {
  const Stream stream = free_stream();
  Buffer<unsigned> in{7};
  Buffer<unsigned> out(1);
  kernels::slow_copy(Launch{}.on(stream), out, in, slow_rounds());
  in.upload(std::vector{8U});
  CHECK(out.to_host()[0] == 7);
}

TEST_CASE("freeing waits for a kernel that still reads the buffer") {
  const Stream stream = free_stream();
  Buffer<unsigned> out(1);
  kernels::slow_copy(Launch{}.on(stream), out, Buffer<unsigned>{7}, slow_rounds());
  const Buffer<unsigned> at_the_same_address{8};
  CHECK(out.to_host()[0] == 7);
}

TEST_CASE("a read waits for a stream that has been destroyed") {
  Buffer<unsigned> buffer(1);
  kernels::slow_store(Launch{}.on(free_stream()), buffer, 3, slow_rounds());
  CHECK(buffer.to_host()[0] == 3);
}

TEST_CASE("a read waits for a borrowed stream, even once its owner has destroyed it") {
  Buffer<unsigned> buffer(2);
  cuda::Stream native = nullptr;
  test::raw().cuStreamCreate(&native, cuda::stream_non_blocking);
  {
    const Stream stream = Stream::borrow(native);
    kernels::slow_store(Launch{}.on(stream), buffer, 3, slow_rounds());
    CHECK(buffer.to_host()[0] == 3);
    kernels::slow_store(Launch{}.on(stream), buffer.subspan(1), 4, slow_rounds());
    test::raw().cuStreamDestroy(native);
  }
  CHECK(buffer.to_host()[1] == 4);
}

TEST_CASE("a read waits for a kernel that reaches the buffer through a stored pointer") {
  Buffer<unsigned> target(1);
  Buffer<DevicePointer<unsigned>> table(1);
  if (GENERATE(true, false)) {
    table.upload(std::vector<DevicePointer<unsigned>>{target});
  } else {
    const Stream first = free_stream();
    kernels::keep_pointer(Launch{}.on(first), table, target);
    first.synchronize();
  }
  const Stream stream = free_stream();
  kernels::slow_store_through(Launch{}.on(stream), table, 5, slow_rounds());
  CHECK(target.to_host()[0] == 5);
}

TEST_CASE("a read waits for another library that was given the buffer and our stream") {
  const Stream stream = free_stream();
  Buffer<unsigned> delay(1);
  Buffer<unsigned> buffer(1);
  kernels::slow_store(Launch{}.on(stream), delay, 1, slow_rounds());
  test::raw().cuMemsetD32Async(reinterpret_cast<cuda::Address>(buffer.data()), 6, 1, stream.native());
  CHECK(buffer.to_host()[0] == 6);
}

TEST_CASE("events order two streams and time them") {
  const Stream first = free_stream();
  const Stream second = free_stream();
  Buffer<unsigned> a(1);
  Buffer<unsigned> b(1);
  Event start;
  Event written;
  CHECK_THROWS_WITH(written.milliseconds_since(start), mentions("recorded"));
  start.record(first);
  kernels::slow_store(Launch{}.on(first), a, 9, slow_rounds());
  written.record(first);
  second.wait(written);
  kernels::slow_copy(Launch{}.on(second), b, a, 1);
  CHECK(b.to_host()[0] == 9);
  CHECK(written.done());
  CHECK(second.done());
  CHECK(written.milliseconds_since(start) > 0);
}

TEST_CASE("a read waits for another library's own stream, once it has the buffer's address") {
  cuda::Stream theirs = nullptr;
  test::raw().cuStreamCreate(&theirs, cuda::stream_non_blocking);
  Buffer<unsigned> buffer(1);
  const auto address = reinterpret_cast<cuda::Address>(buffer.data());
  const Buffer<char> large = Buffer<char>::uninitialized(test::on_real_gpu() ? 1 << 30 : 1);
  for (int i = 0; i < 20; ++i)
    test::raw().cuMemsetD8Async(reinterpret_cast<cuda::Address>(large.data()), 0, large.size(), theirs);
  test::raw().cuMemsetD32Async(address, 6, 1, theirs);
  CHECK(buffer.to_host()[0] == 6);
  test::raw().cuStreamDestroy(theirs);
}

TEST_CASE("a read waits for the program's graph on any stream") {
  const Stream captured = free_stream();
  Buffer<unsigned> buffer(1);
  cuda::Graph graph = nullptr;
  cuda::GraphExec executable = nullptr;
  cuda::Stream theirs = nullptr;
  test::raw().cuStreamCreate(&theirs, cuda::stream_non_blocking);
  test::raw().cuStreamBeginCapture(captured.native(), cuda::capture_mode_global);
  kernels::slow_store(Launch{}.on(Stream::borrow(captured.native())), buffer, 4, slow_rounds());
  test::raw().cuStreamEndCapture(captured.native(), &graph);
  test::raw().cuGraphInstantiateWithFlags(&executable, graph, 0);
  test::raw().cuGraphLaunch(executable, theirs);
  CHECK(buffer.to_host()[0] == 4);
  test::raw().cuGraphExecDestroy(executable);
  test::raw().cuGraphDestroy(graph);
  test::raw().cuStreamDestroy(theirs);
}

TEST_CASE("a read makes no more calls beside a thousand streams than beside a hundred") {
  if (!test::in_child({"PTXBIND_DRIVER=sim"})) return;
  Buffer<unsigned> buffer(1);
  buffer.data();
  buffer.to_host();
  const auto calls_beside = [&](std::size_t count) {
    std::vector<Stream> streams;
    while (streams.size() < count) streams.emplace_back();
    const std::uint64_t before = SIMULATOR(ptxbind_sim_call_count)("cuStreamSynchronize");
    buffer.to_host();
    return SIMULATOR(ptxbind_sim_call_count)("cuStreamSynchronize") - before;
  };
  CHECK(calls_beside(1000) == calls_beside(100));
}
