#include <optional>

#include "basics.hpp"
#include "stateful.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;
using test::raw;

namespace {

cuda::Context current_context() {
  cuda::Context context = nullptr;
  raw().cuCtxGetCurrent(&context);
  return context;
}

bool launches_work() {
  Buffer<int> values(2);
  Batch batch;
  for (int i = 0; i < 8; ++i) {
    kernels::increment(linear(2).on(batch), values, 2);
    kernels::increment(linear(2).on(batch), values, 1);
    batch.submit();
    batch.wait_for_compiler();
  }
  return values.to_host() == std::vector{16, 8};
}

/// With this process's driver, and with one so old that it has no context ids.
bool in_child_of_each_driver() {
  return test::in_child() || test::in_child({"PTXBIND_DRIVER=sim:cuda=11.8"});
}

}  // namespace

TEST_CASE("the program's own context is used and stays current, on error paths too") {
  if (!in_child_of_each_driver()) return;
  Buffer<int> in_primary(1);
  const Stream primary_stream;
  cuda::Context own = nullptr;
  raw().cuCtxCreate(&own, 0, 0);
  CHECK(launches_work());
  kernels::increment(linear(1).on(primary_stream), in_primary, 1);
  CHECK(in_primary.to_host()[0] == 1);
  CHECK(current_context() == own);
  CHECK_THROWS_WITH(kernels::increment(linear(1), in_primary, 1), mentions("another context of device 0"));
  CHECK_THROWS(kernels::increment(
      Launch{.grid = 1'000'000, .block = 1024, .cooperative = true}.on(primary_stream), in_primary, 1));
  CHECK(current_context() == own);
}

TEST_CASE("after a reset, old objects are refused and new ones work") {
  if (!in_child_of_each_driver()) return;
  std::optional<Buffer<int>> old_buffer(Buffer<int>(1));
  std::optional<Stream> old_stream(std::in_place);
  kernels::calls.set(3);
  CHECK(launches_work());
  raw().cuDevicePrimaryCtxReset(0);
  const Buffer<int> perhaps_at_the_same_address{7};
  CHECK(launches_work());
  CHECK(kernels::calls.get() == 0);
  CHECK_THROWS_WITH(old_buffer->to_host(), mentions("reset or destroyed"));
  CHECK_THROWS_WITH(old_stream->synchronize(), mentions("reset or destroyed"));
  CHECK_THROWS_WITH(kernels::increment(linear(1), *old_buffer, 1), mentions("reset or destroyed"));
  old_buffer.reset();
  old_stream.reset();
  CHECK(perhaps_at_the_same_address.to_host()[0] == 7);
}

TEST_CASE("a destroyed context is not mistaken for the next at its address") {
  if (!in_child_of_each_driver()) return;
  std::vector<Buffer<int>> left_behind;
  for (int i = 0; i < 4; ++i) {
    cuda::Context own = nullptr;
    raw().cuCtxCreate(&own, 0, 0);
    CHECK(launches_work());
    left_behind.emplace_back(1);
    raw().cuCtxDestroy(own);
    CHECK_THROWS_WITH(left_behind.front().to_host(), mentions("reset or destroyed"));
  }
  left_behind.clear();
  CHECK(launches_work());
}

TEST_CASE("a buffer, stream or event on the wrong device is an error") {
  if (!test::in_child({"PTXBIND_DRIVER=sim:devices=2"})) return;
  Buffer<int> on_first{1, 2};
  Event first_event;
  Device(1).make_current();
  Buffer<int> on_second(2);
  const Stream second_stream;
  CHECK_THROWS_WITH(kernels::increment(linear(1), on_first, 1),
                    mentions("belongs to device 0") && mentions("on device 1"));
  CHECK_THROWS_WITH(on_first.fill(1, second_stream), mentions("belongs to device 0"));
  CHECK_THROWS_WITH(first_event.record(second_stream), mentions("belongs to device 0"));
  on_second.copy_from(on_first);
  Device(0).make_current();
  kernels::increment(linear(2).on(second_stream), on_second, 2);
  CHECK(on_second.to_host() == std::vector{2, 3});
  CHECK(Device::current() == Device(0));
}

TEST_CASE("launches and batches can be captured into the program's graph") {
  if (!test::in_child()) return;
  const Stream stream(GENERATE(Stream::Mode::blocking, Stream::Mode::non_blocking));
  Batch batch(stream);
  Buffer<int> value(1);
  raw().cuStreamBeginCapture(stream.native(), cuda::capture_mode_global);
  kernels::increment(linear(1).on(stream), value, 1);
  for (int i = 0; i < 4; ++i) {
    kernels::increment(linear(1).on(batch), value, 1);
    kernels::increment(linear(1).on(batch), value, 1);
    batch.submit();
  }
  {
    const Stream branch(Stream::Mode::non_blocking);
    Event event(Event::Timing::off);
    event.record(stream);
    branch.wait(event);
    event.record(branch);
    stream.wait(event);
  }
  CHECK_THROWS_WITH(value.to_host(), mentions("being captured"));
  cuda::Graph graph = nullptr;
  cuda::GraphExec executable = nullptr;
  raw().cuStreamEndCapture(stream.native(), &graph);
  raw().cuGraphInstantiateWithFlags(&executable, graph, 0);
  for (int i = 0; i < 2; ++i) raw().cuGraphLaunch(executable, stream.native());
  CHECK(value.to_host()[0] == 18);
}

TEST_CASE("a kernel's fault is reported even after a destructor has met it") {
  if (!test::in_child()) return;
  kernels::store_far({}, Buffer<int>(1));
  CHECK_THROWS_WITH(synchronize(), mentions("ILLEGAL_ADDRESS") && mentions("PTXBIND_SYNC=1"));
  CHECK_THROWS_WITH(Buffer<int>(1), mentions("ILLEGAL_ADDRESS"));
}

TEST_CASE("a captured graph has scratch memory of its own while it lives") {
  const Stream stream;
  const auto scratch = [&] { return detail::scratch(stream, 64).reference().address; };
  const auto capture = [&](cuda::Graph& graph) {
    raw().cuStreamBeginCapture(stream.native(), cuda::capture_mode_global);
    const std::uint64_t address = scratch();
    raw().cuStreamEndCapture(stream.native(), &graph);
    return address;
  };
  cuda::Graph graphs[2] = {};
  const std::uint64_t first = capture(graphs[0]);
  CHECK(scratch() == scratch());
  CHECK(first != scratch());
  CHECK(first != capture(graphs[1]));
  raw().cuGraphDestroy(graphs[0]);
  // A real driver gives it back a little later, on a thread of its own.
  if (!test::on_real_gpu()) CHECK(first == capture(graphs[0]));
}

TEST_CASE("the library's first use may be inside the program's capture") {
  if (!test::in_child()) return;
  Device(0).make_current();
  cuda::Address value = 0;
  cuda::Stream theirs = nullptr;
  cuda::Graph graph = nullptr;
  test::raw().cuMemAlloc(&value, sizeof(int));
  test::raw().cuStreamCreate(&theirs, 0);
  test::raw().cuStreamBeginCapture(theirs, cuda::capture_mode_global);
  kernels::increment(linear(1).on(Stream::borrow(theirs)), device_ptr(reinterpret_cast<int*>(value)), 1);
  test::raw().cuStreamEndCapture(theirs, &graph);
  std::size_t nodes = 0;
  test::raw().cuGraphGetNodes(graph, nullptr, &nodes);
  CHECK(nodes == 1);
}
