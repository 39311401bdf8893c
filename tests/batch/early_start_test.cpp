// The first part of a long step runs while the rest is being noted.
#include <array>
#include <chrono>
#include <set>
#include <thread>

#include "helpers.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

/// Adds 40, at a pace beside which any GPU is quick.
void note_slowly(Batch& batch, Buffer<int>& value) {
  for (int i = 0; i < 20; ++i) {
    kernels::add_one(linear(1).on(batch), value, 1);
    kernels::add(linear(1, 1).on(batch), value, 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

TEST_CASE("a long step that follows a wait starts early, and its parts keep their plans") {
  const bool is_allowed = GENERATE(true, false);
  Batch batch(Stream(), {.tune = false, .early_start = is_allowed});
  Buffer<int> value(1);
  for (int i = 1; i <= 10; ++i) {
    note_slowly(batch, value);
    CHECK(batch.counts().submits == i - 1U);
    CHECK(value.read(batch).get(0) == 40 * i);
  }
  CHECK(batch.counts().early_starts == (is_allowed ? 7 : 0));
  CHECK(batch.counts().new_plans == (is_allowed ? 3 : 1));
  CHECK(batch.counts().launches_noted == 400);
}

TEST_CASE("a step does not start early if that gains nothing, or the host may still be preparing it") {
  Batch batch(Stream(), {.tune = false});
  enum class Reason : std::uint8_t { no_wait, call, pinned_memory };
  const Reason reason = GENERATE(Reason::no_wait, Reason::call, Reason::pinned_memory);
  Buffer<int> value = reason == Reason::pinned_memory ? Buffer<int>::pinned(1) : Buffer<int>(1);
  for (int i = 0; i < 6; ++i) {
    if (reason == Reason::call) batch.call([](CUstream_st* /*native*/) {});
    note_slowly(batch, value);
    batch.submit();
    if (reason != Reason::no_wait) batch.stream().synchronize();
  }
  CHECK(batch.counts().early_starts == 0);
  CHECK(value.get(0) == 240);
}

TEST_CASE("a step does not start early with a pinned buffer that a struct points to") {
  Batch batch(Stream(), {.tune = false});
  Buffer<int> input = Buffer<int>::pinned(1);
  Buffer<int> copy(1);
  Buffer<int> value(1);
  const std::span<int> on_host = input.host_span();
  for (int i = 1; i <= 8; ++i) {
    kernels::copy_pair(linear(1, 1).on(batch), {.from = input, .to = copy});
    note_slowly(batch, value);
    raw().cuCtxSynchronize();  // Whatever has started, ends.
    on_host[0] = i;
    CHECK(copy.read(batch).get(0) == i);
  }
}

TEST_CASE("a few launches between the wait and a long step do not keep it from starting early") {
  Batch batch(Stream(), {.tune = false});
  Buffer<int> value(1);
  for (int i = 0; i < 8; ++i) {
    note_slowly(batch, value);
    CHECK(value.read(batch).get(0) == 41 * i + 40);
    kernels::add_one(linear(1).on(batch), value, 1);
    batch.submit();
  }
  CHECK(batch.counts().early_starts > 0);
}

TEST_CASE("calls that may run side by side are kept in one part") {
  Batch batch(Stream(), {.tune = false});
  Buffer<int> value(1);
  std::array outputs{Buffer<int>(1), Buffer<int>(1), Buffer<int>(1), Buffer<int>(1)};
  const auto add_slowly = [&](int launches) {
    for (int i = 0; i < launches; ++i) kernels::add_one(linear(1).on(batch), value, 1);
    std::this_thread::sleep_for(std::chrono::microseconds(300));
  };
  for (int step = 1; step <= 24; ++step) {
    for (int stage = 0; stage < 4; ++stage) {
      add_slowly(5);
      std::set<std::size_t> parts;
      for (Buffer<int>& output : outputs) {
        const std::string name = std::to_string(&output - outputs.data());
        batch.call(name, {}, {output}, {name}, [to = address_of(output)](CUstream_st* stream) {
          raw().cuMemsetD32Async(to, 7, 1, stream);
        });
        parts.insert(batch.counts().early_starts);
        add_slowly(1);
      }
      CHECK(parts.size() == 1);
      add_slowly(3);
    }
    CHECK(value.read(batch).get(0) == 48 * step);
  }
  CHECK(batch.counts().early_starts > 0);
  CHECK(outputs[3].get(0) == 7);
}
