// Reads that a plan makes before the program asks for them.
#include <thread>

#include "helpers.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

/// A step that counts in two buffers, and has learnt that the program reads both after its submit.
struct Counter {
  explicit Counter(const Stream& stream) : batch(stream, {.tune = false}) {
    preload();
    for (int i = 0; i < 10; ++i) {
      step();
      CHECK(first.read(batch).get(0) == steps);
      CHECK(second.get(0) == 2 * steps);
      batch.wait_for_compiler();
    }
    REQUIRE_THAT(batch.explain(), mentions("reads were made ahead"));
  }

  void step() {
    kernels::add_one(linear(1).on(batch), first, 1);
    kernels::add(linear(1, 1).on(batch), second, 2);
    batch.submit();
    ++steps;
  }

  Batch batch;
  Buffer<int> first = Buffer<int>(1);
  Buffer<int> second = Buffer<int>(1);
  int steps = 0;
};

std::vector<std::uint64_t> trips() {
  return {SIMULATOR(ptxbind_sim_call_count)("cuGraphLaunch"),
          SIMULATOR(ptxbind_sim_call_count)("cuMemcpyDtoHAsync")};
}

}  // namespace

TEST_CASE("reads that keep following a submit take no trip of their own") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  const Stream other;
  other.native();  // Beside it, a read by itself would be a copy.
  Counter counter(any_stream());
  for (int i = 0; i < 3; ++i) {
    std::swap(counter.first, counter.second);
    const int first = counter.first.get(0);
    const int second = counter.second.get(0);
    counter.step();
    const auto before = trips();
    CHECK(counter.first.read(counter.batch).get(0) == first + 1);
    CHECK(counter.second.get(0) == second + 2);
    CHECK(trips() == before);
  }
}

TEST_CASE("a value that was read ahead is not used once the buffer may have changed") {
  Counter counter(any_stream());
  Buffer<int>& value = counter.second;
  const Stream stream = counter.batch.stream();
  const Stream other(Stream::Mode::non_blocking);
  const Buffer<int> source{-1};
  const int to_minus_one = -1 - 2 * (counter.steps + 1);
  counter.step();
  const Queue queue = std::array<Queue, 3>{counter.batch, stream, other}[GENERATE(0, 1, 2)];
  stream.synchronize();
  SECTION("a launch") { kernels::add(linear(1, 1).on(queue), value, to_minus_one); }
  SECTION("a launch by another thread") {
    std::thread([&] { kernels::add(linear(1, 1).on(queue), value, to_minus_one); }).join();
  }
  SECTION("a fill") { value.fill(-1, queue); }
  SECTION("a copy") { value.copy_from(source, queue); }
  SECTION("an upload in order") { value.upload(std::array{-1}, queue); }
  SECTION("an upload") { value.upload(std::array{-1}); }
  SECTION("other code") { raw().cuMemsetD32Async(address_of(value), UINT32_MAX, 1, stream.native()); }
  SECTION("another buffer in its place") {
    value = {};
    value = Buffer<int>{-1};
  }
  CHECK(value.get(0) == -1);
}

TEST_CASE("a buffer that another stream may be writing is not read ahead") {
  Counter counter(any_stream());
  const Stream other(Stream::Mode::non_blocking);
  Buffer<unsigned> shared(4);
  for (unsigned i = 0; i < 8; ++i) {
    kernels::slow_set(linear(1, 1).on(other), shared, i, static_cast<float>(slow_rounds()) / 10);
    kernels::add_one(linear(1).on(counter.batch), shared.subspan(3).as<int>(), 1);
    counter.batch.submit();
    other.synchronize();
    CHECK(shared.subspan(0, 1).read(counter.batch).get(0) == i);
  }
}

TEST_CASE("a read that was made ahead still waits for other code's work before it") {
  Counter counter(any_stream());
  const Stream stream = counter.batch.stream();
  const Buffer<int> large(1 << 22);
  auto pinned = Buffer<int>::pinned(large.size());
  const std::span<int> seen = pinned.host_span();
  const auto from = reinterpret_cast<cuda::Address>(large.data());
  seen.back() = 1;
  counter.step();
  raw().cuMemcpyDtoHAsync(seen.data(), from, seen.size_bytes(), stream.native());
  CHECK(counter.first.read(counter.batch).get(0) == counter.steps);
  CHECK(seen.back() == 0);
}

TEST_CASE("a plan stops reading ahead when the program stops asking") {
  Counter counter(any_stream());
  const auto count = [&] {
    const std::string text = counter.batch.explain();
    const std::size_t end = text.find(" reads were made ahead");
    return std::stoi(text.substr(text.rfind('\n', end) + 1));
  };
  counter.step();
  const int before = count();
  for (int i = 1; i <= 20; ++i) {
    counter.step();
    if (i % 4 == 0) CHECK(counter.first.get(0) == counter.steps);
  }
  CHECK(count() == before);
}
