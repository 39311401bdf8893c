// A scope changes nothing that other code can see.
#include <optional>

#include "helpers.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

TEST_CASE("a scope sends default work to the batch") {
  Batch batch;
  Buffer<int> value(1);
  for (int i = 0; i < 4; ++i) {
    const BatchScope scope(batch);
    value.fill(i);
    kernels::double_all(linear(1), value, 1);
  }
  kernels::add_one(linear(1), value, 1);
  CHECK(batch.counts().launches_noted == 8);
  CHECK(batch.counts().replays == 3);
  CHECK(value.to_host()[0] == 7);
}

TEST_CASE("scopes of different batches keep the program's order") {
  Batch first(any_stream());
  Buffer<int> value(1);
  for (int i = 0; i < 3; ++i) {
    const BatchScope outer(first);
    kernels::add_one(linear(1), value, 1);
    {
      Batch second{Stream(Stream::Mode::non_blocking)};
      const BatchScope inner(second);
      kernels::double_all(linear(1), value, 1);
    }
    kernels::add_one(linear(1), value, 1);
  }
  Batch third{Stream()};
  const BatchScope later(third);
  kernels::double_all(linear(1), value, 1);
  CHECK(value.to_host()[0] == 42);
}

TEST_CASE("a queue that is gone is an error, and a scope may outlive its batch") {
  Buffer<int> value(1);
  const Launch stale = linear(1).on(Stream());
  CHECK_THROWS_WITH(kernels::add_one(stale, value, 1), mentions("has been destroyed"));
  auto batch = std::make_unique<Batch>();
  auto scope = std::make_unique<BatchScope>(*batch);
  scope = std::make_unique<BatchScope>(*batch);
  const Batch moved_to = std::move(*batch);
  CHECK_THROWS_WITH(linear(1).on(*batch), mentions("moved from"));
  *batch = Batch();
  scope = std::make_unique<BatchScope>(*batch);
  batch.reset();
  kernels::add_one(linear(1), value, 1);
  scope.reset();
  CHECK(value.to_host()[0] == 1);
  CHECK_THROWS_WITH(Batch(Stream::borrow(reinterpret_cast<CUstream_st*>(2))),
                    mentions("cudaStreamPerThread"));
}

TEST_CASE("a scope keeps the default stream's order with a blocking stream") {
  Batch batch(any_stream());
  const Stream side;
  Buffer<int> value(1);
  int expected = 0;
  for (int i = 0; i < 8; ++i) {
    const BatchScope scope(batch);
    kernels::add_one(linear(1), value, 1);
    kernels::double_all(linear(1).on(side), value, 1);
    kernels::add_one(linear(1), value, 1);
    expected = 2 * (expected + 1) + 1;
  }
  CHECK(value.to_host()[0] == expected);
}

TEST_CASE("other code sees a scope's work on memory that it holds") {
  Batch batch(any_stream());
  Buffer<int> value(1);
  const BatchScope scope(batch);
  kernels::add(linear(1, 1), value, 7);
  const cuda::Address address = address_of(value);
  CHECK(read_through_driver(address) == 7);
  SECTION("a launch") { kernels::add_one(linear(1), value, 1); }
  SECTION("a launch with its address") { kernels::add_one(linear(1), device_span(value.data(), 1), 1); }
  SECTION("a fill") { value.fill(8); }
  SECTION("an upload") { value.upload(std::vector{8}, Queue()); }
  SECTION("a copy of noted work") {
    static Buffer<int> other(1);
    other.fill(4);
    kernels::double_all(linear(1), other, 1);
    value.copy_from(other);
  }
  CHECK(read_through_driver(address) == 8);
  CHECK(batch.counts().bypasses == 1);
  CHECK_THAT(batch.explain(), mentions("BatchOptions::exclusive"));
}

TEST_CASE("a scope's work comes before what other code does to that memory next") {
  Batch batch(any_stream());
  Buffer<int> shared{5};
  Buffer<int> copy(1);
  const cuda::Address address = address_of(shared);
  {
    const BatchScope scope(batch);
    copy.copy_from(shared);
    raw().cuMemsetD32Async(address, 9, 1, nullptr);
  }
  CHECK(copy.to_host()[0] == 5);
}

TEST_CASE("other code's wait for the default stream covers a scope's work") {
  Batch batch(any_stream());
  const Stream side(Stream::Mode::non_blocking);
  Buffer<int> value(1);
  std::optional<BatchScope> scope(std::in_place, batch);
  kernels::add_one(linear(1), value, 1);
  raw().cuStreamSynchronize(nullptr);
  if (GENERATE(false, true)) scope.reset();
  kernels::double_all(linear(1).on(side), value, 1);
  CHECK(value.read(side).get()[0] == 2);
}

TEST_CASE("an exclusive batch's scope notes work on memory that other code holds") {
  Batch batch(any_stream(), {.exclusive = true});
  Buffer<int> value(1);
  const cuda::Address address = address_of(value);
  for (int i = 0; i < 4; ++i) {
    const BatchScope scope(batch);
    kernels::add_one(linear(1), value, 1);
    kernels::add_one(linear(1), device_ptr(reinterpret_cast<int*>(address)), 1);
  }
  CHECK(batch.counts().launches_noted == 8);
  CHECK(batch.counts().replays == 3);
  CHECK(value.to_host()[0] == 8);
}

TEST_CASE("a scope leaves the work of another device alone") {
  if (!in_child({"PTXBIND_DRIVER=sim:devices=2"})) return;
  Batch batch;
  const BatchScope scope(batch);
  const DeviceScope other{Device(1)};
  Buffer<int> value(1);
  kernels::add_one(linear(1), value, 1);
  CHECK(value.to_host()[0] == 1);
  CHECK(batch.counts().launches_noted == 0);
}

TEST_CASE("other code sees a scope's work on a buffer whose address a kernel has stored") {
  Batch batch;
  Buffer<int> value(1);
  Buffer<DevicePointer<int>> table(1);
  kernels::keep_address(linear(1, 1), table, value);
  const cuda::Address address = table.to_host()[0].address();
  const BatchScope scope(batch);
  kernels::add_one(linear(1), value, 1);
  CHECK(read_through_driver(address) == 1);
}

TEST_CASE("the program's capture works beside a scope's and a batch's notes") {
  const Stream captured;
  Batch scoped;
  Batch other{Stream(Stream::Mode::non_blocking)};
  Buffer<int> first(1);
  Buffer<int> second(1);
  Buffer<int> third(1);
  const BatchScope scope(scoped);
  kernels::add_one(linear(1), first, 1);
  kernels::add_one(linear(1).on(other), second, 1);
  raw().cuStreamBeginCapture(captured.native(), cuda::capture_mode_global);
  kernels::add_one(linear(1).on(captured), third, 1);
  cuda::Graph graph = nullptr;
  raw().cuStreamEndCapture(captured.native(), &graph);
  raw().cuGraphDestroy(graph);
  CHECK(first.to_host()[0] + second.to_host()[0] + third.to_host()[0] == 2);
}

TEST_CASE("a scope's work follows another batch's work with its buffer, as the default stream's does") {
  Batch scoped(any_stream());
  Batch other{Stream(Stream::Mode::non_blocking)};
  Buffer<int> value(1);
  const auto add_one = [&](CUstream_st* /*stream*/) { kernels::add_one(linear(1), value, 1); };
  SECTION("a launch") { kernels::add_one(linear(1).on(other), value, 1); }
  SECTION("a call") { other.call(add_one); }
  if (GENERATE(false, true)) other.submit();
  {
    const BatchScope scope(scoped);
    kernels::double_all(linear(1), value, 1);
  }
  scoped.stream().synchronize();
  CHECK(value.get(0) == 2);
}

TEST_CASE("another batch's work follows a scope's, as it does the default stream's") {
  Batch scoped(any_stream());
  Batch other{Stream(Stream::Mode::non_blocking)};
  Buffer<int> value(1);
  other.call([](CUstream_st* /*stream*/) {});
  other.submit();
  std::optional<BatchScope> scope(std::in_place, scoped);
  kernels::add_one(linear(1), value, 1);
  if (GENERATE(false, true)) scope.reset();
  SECTION("a call") {
    other.call([&](CUstream_st* /*stream*/) { kernels::double_all(linear(1), value, 1); });
  }
  SECTION("a launch with its address") {
    kernels::double_all(linear(1).on(other), device_span(value.data(), 1), 1);
  }
  other.stream().synchronize();
  CHECK(value.get(0) == 2);
}

TEST_CASE("an address that a kernel has stored as an integer counts as given out") {
  Batch batch(any_stream());
  Buffer<int> value(1);
  Buffer<unsigned long long> table(1);
  kernels::keep_as_integer(linear(1, 1).on(batch), table, value);
  const cuda::Address address = table.get(0);
  SECTION("by a scope") {
    const BatchScope scope(batch);
    kernels::add_one(linear(1), value, 1);
    CHECK(read_through_driver(address) == 1);
  }
  SECTION("by a read") {
    Batch other{Stream(Stream::Mode::non_blocking)};
    kernels::add_one(linear(1).on(other), device_ptr(reinterpret_cast<int*>(address)), 1);
    CHECK(value.get(0) == 1);
  }
}
