// Batches beside the host and other libraries: whatever depends on noted work runs after it.
#include <atomic>
#include <thread>

#include "steps.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;
using test::raw;

namespace {

Stream any_stream() {
  const int kind = GENERATE(0, 1, 2);
  return kind == 2 ? Stream::borrow(nullptr)
                   : Stream(kind == 0 ? Stream::Mode::blocking : Stream::Mode::non_blocking);
}

cuda::Address address_of(Buffer<int>& buffer) { return reinterpret_cast<cuda::Address>(buffer.data()); }

}  // namespace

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

TEST_CASE("freeing a buffer and destroying a batch submit") {
  Buffer<int> out(1);
  {
    Batch batch(any_stream());
    out.copy_from(Buffer<int>{7}, batch);
    CHECK(batch.counts().submits == 1);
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

TEST_CASE("a batch that is never submitted does not grow without bound") {
  Batch batch;
  Buffer<int> value(1);
  for (int i = 0; i < 3000; ++i) kernels::add_one(linear(1).on(batch), value, 1);
  CHECK(batch.counts().submits == 2);
  CHECK(value.to_host()[0] == 3000);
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

TEST_CASE("a call runs on every submit, in its place") {
  Batch batch(any_stream());
  Buffer<int> value(1);
  Buffer<int> untouched(1);
  int calls = 0;
  for (int i = 0; i < 8; ++i) {
    kernels::add_one(linear(1).on(batch), value, 1);
    batch.call([&](CUstream_st* stream) {
      ++calls;
      kernels::double_all(linear(1), value, 1);
      raw().cuMemcpyAsync(address_of(untouched), address_of(value), sizeof(int), stream);
    });
    CHECK(untouched.to_host()[0] == (4 << i) - 2);
  }
  CHECK(calls == 8);
}

TEST_CASE("a call with a key is captured, and again when its buffers change") {
  Batch batch{Stream()};
  Buffer<int> first(1);
  Buffer<int> second(1);
  int calls = 0;
  for (int i = 0; i < 20; ++i) {
    kernels::add_one(linear(1).on(batch), first, 1);
    batch.call("copy", {first}, {second},
               [&calls, to = address_of(second), from = address_of(first)](CUstream_st* stream) {
                 ++calls;
                 raw().cuMemcpyAsync(to, from, sizeof(int), stream);
               });
    batch.submit();
    std::swap(first, second);
  }
  CHECK(first.to_host()[0] == 20);
  CHECK(calls == 3);  // Once plainly and once for each order of the buffers.
}

TEST_CASE("a captured call whose buffers change late is captured again") {
  Batch batch{Stream()};
  Buffer<int> value(1);
  std::array copies{Buffer<int>(1), Buffer<int>(1)};
  for (int i = 0; i < 40; ++i) {
    Buffer<int>& copy = copies[i < 30 ? 0 : 1];
    // Long enough to be replayed as several graphs.
    for (int k = 0; k < 20; ++k) {
      kernels::add_one(linear(1).on(batch), value, 1);
      batch.call("copy", {value}, {copy}, [&](CUstream_st* stream) {
        raw().cuMemcpyAsync(address_of(copy), address_of(value), sizeof(int), stream);
      });
    }
    batch.submit();
    batch.wait_for_compiler();
  }
  CHECK(copies[0].to_host()[0] == 600);
  CHECK(copies[1].to_host()[0] == 800);
  CHECK(batch.counts().replays == 39);
}

TEST_CASE("a call that cannot be captured runs on every submit") {
  Batch batch{Stream()};
  Buffer<int> value(1);
  for (int i = 0; i < 6; ++i) {
    batch.call("waits", {}, {value}, [&](CUstream_st* stream) {
      kernels::add_one(linear(1), value, 1);
      raw().cuStreamSynchronize(stream);
    });
    batch.submit();
  }
  CHECK(value.to_host()[0] == 6);
  CHECK_THAT(batch.explain(), mentions("call waits could not be captured"));
}

TEST_CASE("a call's exception reaches submit, or after a destructor the next wait") {
  const Stream stream;
  Buffer<int> value(1);
  {
    Batch batch(stream);
    const auto throwing = [](CUstream_st* /*stream*/) { throw std::runtime_error("mine"); };
    batch.call(throwing);
    const PendingRead<int> read = value.read(batch);
    CHECK_THROWS_WITH(batch.submit(), "mine");
    CHECK_THROWS_WITH(read.get(), mentions("did not run"));
    kernels::add_one(linear(1).on(batch), value, 1);
    batch.call(throwing);
  }
  CHECK_THROWS_WITH(stream.synchronize(), "mine");
  CHECK(value.to_host()[0] == 1);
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

TEST_CASE("what a call notes in another batch of its stream runs at the call's place") {
  const Stream stream;
  Batch outer(stream);
  Batch inner(stream);
  Buffer<int> value(1);
  outer.call([&](CUstream_st* /*stream*/) { kernels::add_one(linear(1).on(inner), value, 1); });
  kernels::double_all(linear(1).on(outer), value, 1);
  CHECK(value.to_host()[0] == 2);
}

TEST_CASE("a call with a key that frees a buffer is not captured") {
  Batch batch{Stream()};
  Buffer<int> value(1);
  for (int i = 1; i <= 4; ++i) {
    batch.call("frees", {}, {value}, [&](CUstream_st* /*stream*/) { value.copy_from(Buffer<int>{7}); });
    batch.submit();
    CHECK(value.to_host()[0] == 7);
  }
  CHECK_THAT(batch.explain(), mentions("call frees could not be captured"));
}

TEST_CASE("one batch's failure does not free a buffer under another") {
  Batch failing{Stream()};
  Batch sound{Stream()};
  Buffer<int> out(1);
  failing.call([](CUstream_st* /*stream*/) { throw std::runtime_error("mine"); });
  out.copy_from(Buffer<int>{7}, sound);
  CHECK_THROWS_WITH(synchronize(), "mine");
  CHECK(out.to_host()[0] == 7);
}

TEST_CASE("threads whose calls wait, free and are captured do not disturb each other") {
  std::atomic<int> right{0};
  const auto work = [&](bool with_key) {
    Batch batch{Stream(Stream::Mode::non_blocking)};
    Buffer<int> value(1);
    address_of(value);
    for (int i = 0; i < 100; ++i) {
      const auto call = [&](CUstream_st* /*stream*/) {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
        if (!with_key) address_of(*std::make_unique<Buffer<int>>(1));
        kernels::add_one(linear(1), value, 1);
      };
      with_key ? batch.call(std::to_string(i / 3), {}, {value}, call) : batch.call(call);
      batch.submit();
      right += value.to_host()[0] == i + 1 ? 1 : 0;
    }
  };
  const bool with_key = GENERATE(false, true);
  std::thread other(work, with_key);
  work(false);
  other.join();
  CHECK(right == 200);
}
