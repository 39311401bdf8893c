// The C API on memory from the program's own allocator.
#include <chrono>
#include <optional>
#include <thread>

#include "capi/owned.hpp"
#include "cases.h"
#include "support/gpu.hpp"

using namespace ptxbind::test;

namespace {

/// An allocation that the library has not been told of.
class OwnArray {
 public:
  explicit OwnArray(const Floats& values) : count_(values.size()) {
    ok(ptxbind_device_make_current(0));
    raw().cuMemAlloc(&address_, 4 * count_);
    ok(ptxbind_upload(at(0), values.data(), 4 * count_, nullptr));
    ok(ptxbind_synchronize());
  }
  OwnArray(const OwnArray&) = delete;
  OwnArray& operator=(const OwnArray&) = delete;
  ~OwnArray() { raw().cuMemFree(address_); }

  float* at(std::size_t index) const { return reinterpret_cast<float*>(address_) + index; }

  Floats values(const OwnedQueue& queue) const {
    Floats values(count_);
    ok(ptxbind_download(values.data(), at(0), 4 * count_, queue.get()));
    return values;
  }

 private:
  ptxbind::cuda::Address address_ = 0;
  std::size_t count_;
};

ptxbind_status add_at(const float* x, float* y, int n, const OwnedQueue& queue) {
  return kernels_axpy(ptxbind_linear(n, queue.get()), 1, ptxbind_address(x), ptxbind_address(y), n);
}

/// Runs a step until its plan has been rewritten, and returns how many kernels it then launches.
template <class Step>
std::size_t launches_of_warm(const OwnedQueue& batch, int steps, const Step& step) {
  ptxbind_counts before{};
  ptxbind_counts after{};
  for (int i = 0; i < steps; ++i) {
    ok(ptxbind_batch_counts(batch.get(), &before));
    step();
    ok(ptxbind_batch_submit(batch.get()));
    ok(ptxbind_batch_wait_for_compiler(batch.get()));
  }
  ok(ptxbind_batch_counts(batch.get(), &after));
  return after.launches_run - before.launches_run;
}

}  // namespace

TEST_CASE("launches, fills, copies, uploads and reads take addresses within an allocation") {
  const int kind = GENERATE(0, 1, 2);
  const OwnedQueue queue = kind == 0 ? OwnedQueue(nullptr, nullptr) : kind == 1 ? new_stream() : new_batch();
  const OwnArray x({1, 2, 3, 4, 5, 6});
  const float seven = 7;
  ok(ptxbind_fill(x.at(1), &seven, 4, 2, queue.get()));
  ok(add_at(x.at(0), x.at(3), 2, queue));
  ok(ptxbind_copy(x.at(0), x.at(4), 4, queue.get()));
  ptxbind_read* read = nullptr;
  ok(ptxbind_address_read(x.at(4), 8, queue.get(), &read));
  ok(ptxbind_upload(x.at(5), &seven, 4, queue.get()));
  CHECK(x.values(queue) == Floats{12, 7, 7, 5, 12, 7});

  Floats earlier(2);
  CHECK_THAT(refusal(ptxbind_read_collect(read, earlier.data(), 4)), mentions("8 bytes, not 4"));
  ok(ptxbind_read_collect(read, earlier.data(), 8));
  ptxbind_read_destroy(read);
  CHECK(earlier == Floats{12, 6});
}

TEST_CASE("a batch fuses work on a program's addresses as it does on buffers, even if they touch") {
  if (!on_real_gpu() && !in_child({"PTXBIND_DRIVER=sim:gaps=0"})) return;
  constexpr int steps = 12;
  const OwnedQueue batch = new_batch(PTXBIND_NO_TUNE);
  const OwnArray x(Floats(256, 0));
  const OwnArray y(Floats(256, 0));
  const OwnArray z(Floats(256, 0));
  const float two = 2;
  CHECK(launches_of_warm(batch, steps, [&] {
          ok(ptxbind_fill(x.at(0), &two, 4, 256, batch.get()));
          ok(add_at(x.at(0), y.at(0), 256, batch));
          ok(ptxbind_copy(z.at(0), y.at(0), 1024, batch.get()));
          ok(add_at(x.at(0), z.at(0), 256, batch));
        }) == 1);
  CHECK(z.values(batch) == Floats(256, 2 * steps + 2));
}

TEST_CASE("addresses within one allocation keep their order in a batch") {
  constexpr int steps = 12;
  const OwnedQueue batch = new_batch(PTXBIND_NO_TUNE);
  const OwnArray ones(Floats(512, 1));
  const OwnArray shifted(Floats(513, 0));
  const OwnArray sums(Floats(512, 0));
  launches_of_warm(batch, steps, [&] {
    ok(add_at(ones.at(0), shifted.at(0), 512, batch));
    ok(add_at(shifted.at(1), sums.at(0), 512, batch));
  });
  Floats expected(512, steps * (steps + 1) / 2.0F);
  expected.back() = 0;
  CHECK(sums.values(batch) == expected);
}

TEST_CASE("the end of an allocation is not taken for the start of the next") {
  if (!on_real_gpu() && !in_child({"PTXBIND_DRIVER=sim:gaps=0"})) return;
  constexpr int steps = 24;
  constexpr int n = 256;
  const OwnedQueue batch = new_batch(PTXBIND_NO_TUNE);
  const OwnArray ones(Floats(n, 1));
  const OwnArray counts(Floats(n, 0));
  const OwnArray next(Floats(n, 0));
  const OwnArray sum({0});
  const OwnedBuffer distance = buffer_of(Ints{-1});
  SKIP_UNLESS(counts.at(n) == next.at(0), "the driver left a gap between two allocations");
  ptxbind_launch one_thread = ptxbind_linear(1, batch.get());
  one_thread.block[0] = 1;
  const bool is_index_known = GENERATE(false, true);
  launches_of_warm(batch, steps, [&] {
    const auto end = ptxbind_address(counts.at(n));
    for (int i = 0; i < 2; ++i) {
      ok(add_at(ones.at(0), counts.at(0), n, batch));
      ok(is_index_known ? kernels_add_last(one_thread, end, ptxbind_address(sum.at(0)))
                        : kernels_add_nearby(one_thread, end, distance.get(), ptxbind_address(sum.at(0))));
    }
  });
  CHECK(sum.values(batch) == Floats{steps * (2 * steps + 1)});
  const char* explanation = nullptr;
  ok(ptxbind_batch_explain(batch.get(), &explanation));
  CHECK_THAT(explanation, mentions("may reach back from") && !mentions("reach back from x"));
}

TEST_CASE("small uploads to a program's addresses stay within a batch's run") {
  constexpr int steps = 12;
  const OwnedQueue batch = new_batch(PTXBIND_NO_TUNE);
  const OwnArray x(Floats(256, 0));
  const OwnArray y(Floats(256, 0));
  const OwnArray sums(Floats(256, 0));
  Floats expected(256, 0);
  float next = 0;
  launches_of_warm(batch, steps, [&] {
    for (const OwnArray* table : {&x, &y}) {
      const Floats values = counting<float>(256, next += 100);
      ok(ptxbind_upload(table->at(0), values.data(), 1024, batch.get()));
      for (std::size_t i = 0; i < 256; ++i) expected[i] += values[i];
    }
    for (const OwnArray* table : {&x, &y}) ok(add_at(table->at(0), sums.at(0), 256, batch));
  });
  ptxbind_counts counts{};
  ok(ptxbind_batch_counts(batch.get(), &counts));
  CHECK(counts.submits == steps);
  CHECK(sums.values(batch) == expected);
}

TEST_CASE("bad addresses are refused with the cause") {
  const OwnedQueue batch = new_batch();
  const OwnArray x({1, 2, 3, 4});
  Floats host(8);
  CHECK_THAT(refusal(ptxbind_download(host.data(), x.at(2), 12, nullptr)), mentions("pass the end"));
  CHECK_THAT(refusal(ptxbind_copy(x.at(0), host.data(), 4, nullptr)), mentions("not an address in device"));
  CHECK_THAT(refusal(ptxbind_copy(x.at(0), x.at(1), 8, nullptr)), mentions("overlap"));
  CHECK_THAT(refusal(ptxbind_fill(x.at(0), host.data(), 0, 1, nullptr)), mentions("at least one byte"));
  CHECK_THAT(refusal(ptxbind_buffer_download(ptxbind_address(x.at(0)), host.data(), 4)),
             mentions("borrowed"));
  {
    const OwnArray freed({1});
    ok(add_at(freed.at(0), x.at(0), 1, batch));
  }
  CHECK_THAT(refusal(ptxbind_batch_submit(batch.get())), mentions("submit before freeing"));
  CHECK(x.values(batch) == Floats{1, 2, 3, 4});

  // Whether such a read waits for the submit or not, it must never see freed memory.
  ptxbind_read* read = nullptr;
  {
    const OwnArray freed({5});
    ok(ptxbind_address_read(freed.at(0), 4, batch.get(), &read));
  }
  const ptxbind_status status = ptxbind_read_collect(read, host.data(), 4);
  CHECK((status == PTXBIND_OK ? host[0] == 5 : status == PTXBIND_REFUSED));
  ptxbind_read_destroy(read);
}

TEST_CASE("a warm batch follows a program that frees its arrays and allocates others") {
  const OwnedQueue batch = new_batch();
  for (const std::size_t size : {4, 4, 300, 8, 4}) {
    CAPTURE(size);
    const OwnArray x(Floats(size, 1));
    const OwnArray y(Floats(size, 0));
    // The second launch's source is the end of what the first one writes, or another array.
    const float* source = size > 4 ? y.at(2) : x.at(0);
    launches_of_warm(batch, 8, [&] {
      ok(add_at(x.at(0), y.at(2), 2, batch));
      ok(add_at(source, y.at(0), 2, batch));
    });
    Floats expected(size, 0);
    expected[0] = expected[1] = size > 4 ? 36 : 8;
    expected[2] = expected[3] = 8;
    CHECK(y.values(batch) == expected);
  }

  const OwnArray x({1});
  std::optional<OwnArray> y(std::in_place, Floats{1});
  ok(add_at(x.at(0), y->at(0), 1, batch));
  y.reset();
  ptxbind::cuda::Address successor = 0;
  raw().cuMemAlloc(&successor, 4);
  CHECK_THAT(refusal(ptxbind_batch_submit(batch.get())), mentions("submit before freeing"));
  raw().cuMemFree(successor);
}

TEST_CASE("a step that starts early forgets its allocations when it ends") {
  const OwnedQueue batch = new_batch();
  const OwnArray x({1});
  for (std::size_t step = 1; step <= 16; ++step) {
    const OwnArray y(Floats(step, 0));
    for (int i = 0; i < 40; ++i) {
      ok(add_at(x.at(0), y.at(0), 1, batch));
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    CHECK(y.values(batch)[0] == 40);
  }
  ptxbind_counts counts{};
  ok(ptxbind_batch_counts(batch.get(), &counts));
  CHECK(counts.early_starts > 0);
}

TEST_CASE("a program's own context, copies and fills work beside the library") {
  if (!in_child()) return;
  using ptxbind::cuda::Address;
  ptxbind::cuda::Context context = nullptr;
  Address x = 0;
  Address y = 0;
  REQUIRE(driver_function<int(void*, void*, unsigned, int)>("cuCtxCreate_v4")(&context, nullptr, 0, 0) == 0);
  raw().cuMemAlloc(&x, 8);
  raw().cuMemAlloc(&y, 8);
  Floats values{1, 2};
  CHECK(driver_function<int(Address, void*, std::size_t)>("cuMemcpyHtoD_v2")(x, values.data(), 8) == 0);
  CHECK(driver_function<int(Address, Address, std::size_t)>("cuMemcpyDtoD_v2")(y, x, 8) == 0);
  CHECK(driver_function<int(Address, unsigned, std::size_t)>("cuMemsetD32_v2")(y, 0, 1) == 0);
  ok(add_at(reinterpret_cast<float*>(x), reinterpret_cast<float*>(y), 2, OwnedQueue(nullptr, nullptr)));
  CHECK(driver_function<int(void*, Address, std::size_t)>("cuMemcpyDtoH_v2")(values.data(), y, 8) == 0);
  CHECK(values == Floats{1, 4});
}
