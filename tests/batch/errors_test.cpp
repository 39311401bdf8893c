// A failure reaches the code that owns the work.
#include <functional>
#include <future>

#include "helpers.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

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

TEST_CASE("one batch's failure does not free a buffer under another") {
  Batch failing{Stream()};
  Batch sound{Stream()};
  Buffer<int> out(1);
  failing.call([](CUstream_st* /*stream*/) { throw std::runtime_error("mine"); });
  out.copy_from(Buffer<int>{7}, sound);
  CHECK_THROWS_WITH(synchronize(), "mine");
  CHECK(out.to_host()[0] == 7);
}

namespace {

void fail_call(CUstream_st* /*stream*/) { throw std::runtime_error("mine"); }

/// The launch is lost, and the scope's end cannot say so.
void failing_step(Batch& batch, Buffer<int>& value) {
  const BatchScope scope(batch);
  batch.call(fail_call);
  kernels::add_one(linear(1), value, 1);
}

template <class Work>
auto on_another_thread(const Work& work) {
  return std::async(std::launch::async, work).get();
}

}  // namespace

TEST_CASE("a failure at a scope's end reaches every way of waiting or asking") {
  const Stream stream;
  Batch batch(stream);
  Buffer<int> value(1);
  Buffer<int> unrelated = Buffer<int>::pinned(1);
  failing_step(batch, value);
  Event event;
  event.record(stream);
  const std::vector<std::function<void()>> ways{
      [&] { stream.synchronize(); },  [&] { stream.done(); },         [&] { event.synchronize(); },
      [&] { event.done(); },          [&] { batch.submit(); },        [&] { synchronize(); },
      [&] { unrelated.to_host(); },   [&] { unrelated.host_span(); }, [&] { unrelated.read(stream).get(); },
      [&] { Stream().synchronize(); }};
  const auto& way = ways[GENERATE(range(0, 10))];
  CHECK_THROWS_WITH(way(), "mine");
  CHECK_NOTHROW(way());
}

TEST_CASE("a buffer whose work was lost says so when it is read") {
  Batch batch{Stream()};
  Buffer<int> value(1);
  if (GENERATE(false, true)) address_of(value);
  failing_step(batch, value);
  CHECK_THROWS_WITH(batch.stream().synchronize(), "mine");
  SECTION("on any thread") {
    CHECK_THROWS_WITH(on_another_thread([&] { return value.to_host(); }), "mine");
  }
  SECTION("until it is written again") {
    value.upload(std::vector{3});
    CHECK(value.to_host()[0] == 3);
  }
  SECTION("or its batch has gone on") {
    value.fill(3, batch);
    batch.submit();
    CHECK(value.to_host()[0] == 3);
  }
}

TEST_CASE("another thread neither gets a failure nor takes it from its owner") {
  Batch batch{Stream()};
  Buffer<int> value(1);
  SECTION("at a scope's end") { failing_step(batch, value); }
  SECTION("in a submit that the other thread brought about") { batch.call(fail_call); }
  CHECK(on_another_thread([] {
          Buffer<int> theirs{4};
          address_of(theirs);
          return theirs.to_host()[0];
        }) == 4);
  CHECK_THROWS_WITH(on_another_thread([] { synchronize(); }), "mine");
  CHECK_THROWS_WITH(Buffer<int>(1).to_host(), "mine");
}

TEST_CASE("another thread's batch on the same stream neither gets a failure nor clears it") {
  Batch batch;
  Buffer<int> value(1);
  failing_step(batch, value);
  on_another_thread([] {
    Batch theirs;
    Buffer<int> other(1);
    other.fill(1, theirs);
    theirs.submit();
  });
  CHECK_THROWS_WITH(on_another_thread([&] { batch.stream().synchronize(); }), "mine");
  CHECK_THROWS_WITH(synchronize(), "mine");
  CHECK_THROWS_WITH(value.to_host(), "mine");
}
