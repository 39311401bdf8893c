// Other libraries' calls in a batch: each does its work once, in its place.
#include <atomic>
#include <latch>
#include <thread>

#include "helpers.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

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
  CHECK(calls == 7);  // Twice plainly, and three captures for one order of the buffers and two for the other.
  CHECK(batch.counts().replays > 10);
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
  CHECK(batch.counts().replays > 30);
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

namespace {

constexpr int steps = 60;

/// Runs `call` as a call with a key between two launches, and checks that those keep a plan.
template <class Call>
void run_steps(Batch& batch, Buffer<int>& value, const Call& call) {
  Buffer<int> counter(1);
  for (int step = 1; step <= steps; ++step) {
    kernels::add_one(linear(1).on(batch), counter, 1);
    batch.call("library", {value}, {value}, call(step));
    kernels::add_one(linear(1).on(batch), counter, 1);
    batch.submit();
  }
  CHECK(counter.to_host()[0] == 2 * steps);
  CHECK(batch.counts().new_plans <= 2);
  CHECK(batch.counts().replays > steps / 2);
}

}  // namespace

TEST_CASE("a call that ignores its stream runs on every submit") {
  Batch batch{Stream(Stream::Mode::non_blocking)};
  const Stream own;
  Buffer<int> value(1);
  run_steps(batch, value, [&](int /*step*/) {
    return [&](CUstream_st* /*stream*/) { kernels::add_one(linear(1).on(own), value, 1); };
  });
  CHECK(value.to_host()[0] == steps);
  CHECK_THAT(batch.explain(), mentions("call library queues nothing"));
}

TEST_CASE("a call that depends on a value outside its key is not replayed") {
  Batch batch{Stream()};
  Buffer<int> value(1);
  int amount = 0;
  run_steps(batch, value, [&](int step) {
    amount = step;
    return [&](CUstream_st* /*stream*/) { kernels::add(linear(1, 1), value, amount); };
  });
  CHECK(value.to_host()[0] == steps * (steps + 1) / 2);
  CHECK_THAT(batch.explain(), mentions("call library queues different work"));
}

TEST_CASE("a value outside a call's key that first changes late is found out") {
  Batch batch{Stream()};
  Buffer<int> value(1);
  int amount = 0;
  const auto run = [&](int submits) {
    for (int i = 0; i < submits; ++i) {
      batch.call("library", {}, {value},
                 [&](CUstream_st* /*stream*/) { kernels::add(linear(1, 1), value, amount); });
      batch.submit();
    }
  };
  run(1023);
  CHECK(batch.counts().replays > 1000);
  amount = 1;
  run(10);
  CHECK(value.to_host()[0] == 10);
  CHECK_THAT(batch.explain(), mentions("call library queues different work"));
}

TEST_CASE("values that a call's function holds are part of its key") {
  Batch batch{Stream()};
  Buffer<int> value(1);
  const int period = GENERATE(1, 20);
  int expected = 0;
  run_steps(batch, value, [&](int step) {
    const int amount = step / period;
    expected += amount;
    return [&value, amount](CUstream_st* /*stream*/) { kernels::add(linear(1, 1), value, amount); };
  });
  CHECK(value.to_host()[0] == expected);
  CHECK((batch.explain().find("do not repeat") != std::string::npos) == (period == 1));
}

TEST_CASE("a call that copies from the host's stack is not replayed") {
  Batch batch{Stream()};
  Buffer<int> value(1);
  int last = 0;
  run_steps(batch, value, [&](int step) {
    last = step;
    return [&](CUstream_st* stream) {
      const int local = last;
      raw().cuMemcpyHtoDAsync(address_of(value), &local, sizeof local, stream);
    };
  });
  CHECK(value.to_host()[0] == steps);
  CHECK_THAT(batch.explain(), mentions("call library copies host memory"));
}

TEST_CASE("a call that allocates leaves the rest of its step a plan") {
  NEEDS_GPU();
  const auto allocate = driver_function<int(cuda::Address*, std::size_t, cuda::Stream)>("cuMemAllocAsync");
  const auto release = driver_function<int(cuda::Address, cuda::Stream)>("cuMemFreeAsync");
  Batch batch{Stream()};
  Buffer<int> value(1);
  run_steps(batch, value, [&](int /*step*/) {
    return [&](CUstream_st* stream) {
      cuda::Address room = 0;
      allocate(&room, 256, stream);
      kernels::add_one(linear(1), value, 1);
      release(room, stream);
    };
  });
  CHECK(value.to_host()[0] == steps);
  CHECK_THAT(batch.explain(), mentions("call library allocates"));
}

TEST_CASE("a key that never comes again leaves the rest of its step a plan") {
  Batch batch{Stream()};
  Buffer<int> value(1);
  for (int step = 0; step < 10; ++step) {
    kernels::add_one(linear(1).on(batch), value, 1);
    batch.call(std::to_string(step), {}, {value},
               [&](CUstream_st* /*stream*/) { kernels::add_one(linear(1), value, 1); });
    batch.submit();
  }
  CHECK(value.to_host()[0] == 20);
  CHECK(batch.counts().replays == 9);
}

TEST_CASE("an old driver runs a call with a key on every submit") {
  if (!in_child({"PTXBIND_DRIVER=sim:cuda=12.3"})) return;
  Batch batch{Stream()};
  Buffer<int> value(1);
  run_steps(batch, value, [&](int /*step*/) {
    return [&](CUstream_st* /*stream*/) { kernels::add_one(linear(1), value, 1); };
  });
  CHECK(value.to_host()[0] == steps);
  CHECK_THAT(batch.explain(), mentions("before CUDA 12.4"));
}

TEST_CASE("a call that allocates and frees through the driver is not replayed") {
  Batch batch{Stream()};
  Buffer<int> value(1);
  run_steps(batch, value, [&](int /*step*/) {
    return [&](CUstream_st* stream) {
      cuda::Address room = 0;
      raw().cuMemAlloc(&room, sizeof(int));
      raw().cuMemsetD32Async(room, 5, 1, stream);
      raw().cuMemcpyAsync(address_of(value), room, sizeof(int), stream);
      raw().cuMemFree(room);
    };
  });
  CHECK(value.to_host()[0] == 5);
  CHECK_THAT(batch.explain(), mentions("call library could not be captured"));
}

TEST_CASE("a trusted call that waits after all is run plainly") {
  Batch batch(Stream(), {.tune = false});
  Buffer<int> value(1);
  int calls = 0;
  for (int step = 0; step < 15; ++step) {
    batch.call("late", {}, {value}, [&](CUstream_st* stream) {
      kernels::add_one(linear(1), value, 1);
      if (++calls > 5) raw().cuStreamSynchronize(stream);
    });
    batch.submit();
    batch.wait_for_compiler();
  }
  CHECK(value.to_host()[0] == 15);
  CHECK_THAT(batch.explain(), mentions("call late could not be captured"));
}

TEST_CASE("a call may note in a batch whose own call is reading") {
  Batch shared;
  Batch own{Stream(Stream::Mode::non_blocking)};
  Buffer<int> value(1);
  Buffer<int> read(1);
  std::latch both_in_calls(2);
  own.call([&](CUstream_st* /*stream*/) {
    both_in_calls.arrive_and_wait();
    kernels::add_one(linear(1).on(shared), value, 1);
  });
  shared.call([&](CUstream_st* /*stream*/) {
    both_in_calls.arrive_and_wait();
    read.to_host();
  });
  std::thread other([&] { own.submit(); });
  shared.submit();
  other.join();
  CHECK(value.to_host()[0] == 1);
}

TEST_CASE("calls keep their order only if they may share state") {
  Batch batch{Stream()};
  std::array outputs{Buffer<int>(1), Buffer<int>(1), Buffer<int>(1)};
  std::array workspaces{Buffer<int>(1), Buffer<int>(1)};
  const unsigned workspaces_used = GENERATE(1, 2);
  repeat(batch, 80, [&](int step) {
    for (std::uint64_t i = 0; i < 3; ++i) {
      if (step > 0) CHECK(outputs[i].get(0) == static_cast<int>(i) + 1);
    }
    for (std::uint64_t i = 0; i < 3; ++i) {
      const std::uint64_t which = i % workspaces_used;
      const auto set = [i, to = address_of(outputs[i]),
                        workspace = address_of(workspaces[which])](CUstream_st* stream) {
        raw().cuMemsetD32Async(workspace, i + 1, 1, stream);
        raw().cuMemcpyAsync(to, workspace, sizeof(int), stream);
      };
      batch.call("set", {}, {outputs[i]}, {which == 0 ? "first" : "second"}, set);
    }
  });
  INFO(batch.explain());
  CHECK((batch.explain().find("parallel branches") != std::string::npos) == (workspaces_used == 2));
}

TEST_CASE("a key that is forgotten is learnt anew") {
  Batch batch{Stream()};
  Buffer<int> value(1);
  int hidden = 1;
  const auto step = [&](int /*step*/) {
    batch.call("set", {}, {value},
               [&](CUstream_st* stream) { raw().cuMemsetD32Async(address_of(value), hidden, 1, stream); });
  };
  repeat(batch, 12, step);
  step(0);
  batch.forget("set");
  batch.forget("never used");
  hidden = 2;
  CHECK(value.get(0) == 1);
  for (int i = 0; i < 12; ++i) {
    value.fill(0, batch.stream());
    repeat(batch, 1, step);
    CHECK(value.get(0) == 2);
  }
}

TEST_CASE("a call's buffer may be freed, and a new one get its address") {
  Batch batch{Stream()};
  Buffer<int> value(1);
  std::array copies{Buffer<int>(1), Buffer<int>(1)};
  const int choices = GENERATE(1, 2);
  repeat(batch, 60, [&](int step) {
    Buffer<int>& copy = copies[step % choices];
    if (step > 10 && step % 9 == 0) {
      copy = {};
      copy = Buffer<int>(1);
    }
    kernels::add_one(linear(1).on(batch), value, 1);
    batch.call("copy", {value}, {copy},
               [to = address_of(copy), from = address_of(value)](CUstream_st* stream) {
                 raw().cuMemcpyAsync(to, from, sizeof(int), stream);
               });
    CHECK(copy.read(batch).get(0) == step + 1);
  });
  CHECK(batch.counts().replays > 30);
}

TEST_CASE("a call sees a change in a value that it holds beside a slice") {
  Batch batch{Stream()};
  Buffer<int> value(1);
  repeat(batch, 24, [&](int step) {
    batch.call("set", {}, {value}, [slice = value.slice(), wanted = step / 12](CUstream_st* stream) {
      raw().cuMemsetD32Async(reinterpret_cast<cuda::Address>(slice.data()), wanted, 1, stream);
    });
    CHECK(value.get(0) == step / 12);
  });
  CHECK(batch.counts().replays > 12);
}

TEST_CASE("a call that is given as a std::function is replayed, wherever its copies lie") {
  Batch batch{Stream()};
  Buffer<int> value(1);
  std::vector<std::string> moves_the_heap;
  repeat(batch, 12, [&](int /*step*/) {
    const Batch::NativeCall set = [slice = value.slice()](CUstream_st* stream) {
      raw().cuMemsetD32Async(reinterpret_cast<cuda::Address>(slice.data()), 3, 1, stream);
    };
    for (std::size_t size = 16; size < 100; size += 8) moves_the_heap.emplace_back(size, ' ');
    batch.call("set", {}, {value}, set);
  });
  CHECK(value.get(0) == 3);
  CHECK(batch.counts().replays > 4);
}

TEST_CASE("a key and a value do not pass for a longer key") {
  Batch batch{Stream()};
  std::array values{Buffer<int>(1), Buffer<int>(1)};
  static Buffer<int>* target = nullptr;  // A reference would be among the functions' values.
  const auto add_letter = [letter = 'b'](CUstream_st* /*stream*/) {
    kernels::add(linear(1, 1), *target, letter);
  };
  const auto add_one = [](CUstream_st* /*stream*/) { kernels::add(linear(1, 1), *target, 1); };
  const auto run = [&](const char* key, Buffer<int>& value, const auto& function) {
    target = &value;
    repeat(batch, 6, [&](int /*step*/) { batch.call(key, {}, {value}, function); });
  };
  run("a", values[0], add_letter);
  run("ab", values[1], add_one);
  run("ab", values[0], add_one);
  CHECK(values[0].get(0) == 6 * ('b' + 1));
}

TEST_CASE("a call that records an event is not replayed") {
  Batch batch{Stream(Stream::Mode::non_blocking)};
  const Stream other(Stream::Mode::non_blocking);
  Buffer<int> value(1);
  Event added;
  for (int step = 1; step <= 12; ++step) {
    batch.call("add", {}, {value}, [&](CUstream_st* /*stream*/) {
      kernels::add_one(linear(1), value, 1);
      added.record();
    });
    batch.submit();
    other.wait(added);
    int seen = 0;
    raw().cuMemcpyDtoHAsync(&seen, address_of(value), sizeof seen, other.native());
    other.synchronize();
    CHECK(seen == step);
  }
}

TEST_CASE("work that ends a run follows the default stream's work with the same addresses") {
  Batch batch{Stream(Stream::Mode::non_blocking)};
  Buffer<int> value(1);
  const Ptr<int> span = device_span(value.data(), 1);
  kernels::add_one(linear(1), span, 1);
  SECTION("a key's first call") {
    batch.call("double", {}, {span},
               [&](CUstream_st* /*stream*/) { kernels::double_all(linear(1), span, 1); });
  }
  SECTION("a cooperative launch") { kernels::double_all(Launch{.cooperative = true}.on(batch), span, 1); }
  batch.stream().synchronize();
  CHECK(value.get(0) == 2);
}
