// The functions of <ptxbind/ptxbind.h>.
#include <stdexcept>
#include <thread>

#include <ptxbind/ptxbind.hpp>

#include "capi/owned.hpp"
#include "cases.h"

using namespace ptxbind::test;

namespace {

ptxbind_status add(const OwnedBuffer& x, const OwnedBuffer& y, ptxbind_queue* queue) {
  const auto n = static_cast<std::int64_t>(ptxbind_buffer_count(y.get()));
  return kernels_axpy(ptxbind_linear(n, queue), 1, x.get(), y.get(), n);
}

/// Another library's work: it doubles the buffer on the stream that it is given.
struct Doubling {
  const OwnedBuffer& buffer;
  int calls = 0;

  static int run(void* native, void* user) {
    auto& self = *static_cast<Doubling*>(user);
    ++self.calls;
    ptxbind_queue* stream = nullptr;
    if (const ptxbind_status status = ptxbind_stream_borrow(native, &stream)) return status;
    const OwnedQueue owned(stream, ptxbind_queue_destroy);
    return add(self.buffer, self.buffer, stream);
  }
};

}  // namespace

TEST_CASE("C sees the devices that C++ does") {
  int count = 0;
  int current = -1;
  ptxbind_device_info info{};
  CHECK(ptxbind_available());
  ok(ptxbind_device_count(&count));
  ok(ptxbind_device_make_current(0));
  ok(ptxbind_device_current(&current));
  ok(ptxbind_device_describe(0, &info));
  CHECK(count == ptxbind::Device::count());
  CHECK(current == 0);
  CHECK(info.name == ptxbind::Device(0).name());
  CHECK(info.capability == ptxbind::Device(0).capability());
  CHECK(info.memory_bytes == ptxbind::Device(0).memory_bytes());
  CHECK(ptxbind_device_make_current(count) != PTXBIND_OK);
}

TEST_CASE("a C slice keeps its memory, and transfers keep their order on a stream") {
  const OwnedQueue stream = new_stream();
  OwnedBuffer whole = buffer_of(Floats{1, 2, 3, 4});
  const OwnedBuffer other = buffer_of(Floats{0, 0});
  ptxbind_buffer* handle = nullptr;
  ok(ptxbind_buffer_slice(whole.get(), 1, 2, &handle));
  const OwnedBuffer part(handle, ptxbind_buffer_destroy);

  const float seven = 7;
  ok(ptxbind_buffer_fill(other.get(), &seven, stream.get()));
  ok(add(other, part, stream.get()));
  CHECK(values_in<float>(whole) == Floats{1, 9, 10, 4});
  whole.reset();
  ok(ptxbind_buffer_upload_on(other.get(), Floats{5, 6}.data(), 2, stream.get()));
  ok(ptxbind_buffer_copy(part.get(), other.get(), stream.get()));
  ok(ptxbind_buffer_upload(other.get(), Floats{8, 8}.data(), 2));
  CHECK(values_in<float>(part) == Floats{5, 6});
  CHECK(values_in<float>(other) == Floats{8, 8});
}

TEST_CASE("C passes memory that another library owns") {
  ptxbind::Buffer<float> theirs{1, 2};
  ptxbind_buffer* handle = nullptr;
  ok(ptxbind_buffer_borrow(PTXBIND_FLOATING, 4, 2, theirs.data(), &handle));
  const OwnedBuffer borrowed(handle, ptxbind_buffer_destroy);
  ok(add(borrowed, borrowed, nullptr));
  CHECK(theirs.to_host() == Floats{2, 4});
  CHECK_THAT(refusal(ptxbind_buffer_download(handle, Floats(2).data(), 2)), mentions("borrowed"));
}

TEST_CASE("C events order two streams") {
  const OwnedQueue first = new_stream();
  const OwnedQueue second = new_stream();
  const OwnedBuffer x = buffer_of(Floats{1});
  const OwnedBuffer y = buffer_of(Floats{0});
  ptxbind_event *start = nullptr, *end = nullptr;
  ok(ptxbind_event_create(true, &start));
  ok(ptxbind_event_create(true, &end));
  ok(ptxbind_event_record(start, first.get()));
  ok(add(x, x, first.get()));
  ok(ptxbind_event_record(end, first.get()));
  ok(ptxbind_queue_wait(second.get(), end));
  ok(add(x, y, second.get()));
  ok(ptxbind_queue_synchronize(second.get()));

  bool event_done = false;
  bool queue_done = false;
  float milliseconds = -1;
  ok(ptxbind_event_synchronize(end));
  ok(ptxbind_event_done(end, &event_done));
  ok(ptxbind_queue_done(second.get(), &queue_done));
  ok(ptxbind_event_milliseconds(start, end, &milliseconds));
  CHECK((event_done && queue_done && milliseconds >= 0));
  CHECK(values_in<float>(y) == Floats{2});
  ptxbind_event_destroy(start);
  ptxbind_event_destroy(end);
}

TEST_CASE("a C batch runs launches and callbacks in order") {
  const bool captured = GENERATE(false, true);
  const OwnedQueue batch = new_batch(PTXBIND_NO_TUNE);
  const OwnedBuffer one = buffer_of(Floats{1});
  const OwnedBuffer y = buffer_of(Floats{0});
  ptxbind_buffer* const touched = y.get();
  Doubling doubling{y};
  constexpr int steps = 12;
  for (int step = 0; step < steps; ++step) {
    ok(add(one, y, batch.get()));
    ok(captured ? ptxbind_batch_call_captured(batch.get(), "double", &touched, 1, &touched, 1, Doubling::run,
                                              &doubling)
                : ptxbind_batch_call(batch.get(), Doubling::run, &doubling));
    ok(ptxbind_batch_submit(batch.get()));
  }
  CHECK(values_in<float>(y) == Floats{(2 << steps) - 2});
  CHECK((doubling.calls < steps) == captured);
  const char* explanation = nullptr;
  ok(ptxbind_batch_explain(batch.get(), &explanation));
  CHECK_THAT(explanation, mentions("12 submits"));
}

TEST_CASE("a callback's failure or exception becomes a status") {
  const OwnedQueue batch = new_batch();
  ok(ptxbind_batch_call(
      batch.get(), [](void*, void*) { return 42; }, nullptr));
  CHECK_THAT(refusal(ptxbind_batch_submit(batch.get())), mentions("returned 42"));
  ok(ptxbind_batch_call(
      batch.get(), [](void*, void*) -> int { throw std::logic_error("from C++"); }, nullptr));
  CHECK_THAT(refusal(ptxbind_batch_submit(batch.get())), mentions("from C++"));
  ok(ptxbind_batch_submit(batch.get()));
}

TEST_CASE("bad arguments to the C API are refused by name") {
  const OwnedBuffer x = buffer_of(Floats{1, 2});
  const OwnedQueue stream = new_stream();
  ptxbind_buffer* made = x.get();
  CHECK_THAT(refusal(ptxbind_buffer_create(PTXBIND_FLOATING, 3, 1, nullptr, &made)), mentions("3 bytes"));
  CHECK(made == nullptr);
  CHECK_THAT(refusal(ptxbind_buffer_create(PTXBIND_RECORD, 0, 1, nullptr, &made)), mentions("0 bytes"));
  CHECK_THAT(refusal(ptxbind_buffer_create(PTXBIND_SIGNED, 4, 1, nullptr, nullptr)),
             mentions("`buffer` is null"));
  CHECK_THAT(refusal(ptxbind_buffer_slice(x.get(), 1, 2, &made)), mentions("does not lie within"));
  CHECK_THAT(refusal(ptxbind_buffer_download(x.get(), nullptr, 2)), mentions("`values` is null"));
  CHECK_THAT(refusal(ptxbind_buffer_download(x.get(), Floats(3).data(), 3)), mentions("3 elements"));
  CHECK_THAT(refusal(ptxbind_buffer_upload(nullptr, Floats(2).data(), 2)), mentions("`buffer` is null"));
  CHECK_THAT(refusal(ptxbind_buffer_copy(x.get(), buffer_of(Ints{1, 2}).get(), nullptr)),
             mentions("element types"));
  CHECK_THAT(refusal(ptxbind_batch_submit(stream.get())), mentions("not a batch"));
  CHECK_THAT(refusal(ptxbind_batch_call(new_batch().get(), nullptr, nullptr)),
             mentions("`callback` is null"));
  CHECK_THAT(refusal(ptxbind_set_target(nullptr, "volta")), mentions("volta"));
  CHECK(values_in<float>(x) == Floats{1, 2});
}

TEST_CASE("the last error belongs to its thread") {
  refusal(ptxbind_device_count(nullptr));
  std::string theirs = "unset";
  std::thread([&] { theirs = ptxbind_last_error(); }).join();
  CHECK(theirs.empty());
  CHECK_THAT(ptxbind_last_error(), mentions("`count` is null"));
}

TEST_CASE("C tells lack of memory, a fault and a missing driver apart") {
  ptxbind_buffer* buffer = nullptr;
  if (in_child({"PTXBIND_DRIVER=/nowhere"})) {
    CHECK_FALSE(ptxbind_available());
    CHECK(ptxbind_buffer_create(PTXBIND_BOOL, 1, 1, nullptr, &buffer) == PTXBIND_UNAVAILABLE);
  }
  if (in_child()) {
    CHECK(ptxbind_buffer_create(PTXBIND_BOOL, 1, 1ULL << 46, nullptr, &buffer) == PTXBIND_OUT_OF_MEMORY);
    ok(kernels_axpy(ptxbind_linear(1, nullptr), 1, nullptr, nullptr, 1));
    CHECK(ptxbind_synchronize() == PTXBIND_DRIVER_ERROR);
    CHECK(ptxbind_last_driver_status() == 700);
  }
}

TEST_CASE("preloading and forcing a target reach C modules") {
  if (!in_child()) return;
  CHECK(kernels_cases_module.state != nullptr);
  ok(ptxbind_set_target(&kernels_cases_module, "sm_80"));
  const OwnedBuffer x = buffer_of(Floats{1});
  CHECK(add(x, x, nullptr) == PTXBIND_DRIVER_ERROR);
  CHECK_THAT(ptxbind_last_error(), mentions("sm_80"));
  ok(ptxbind_set_target(&kernels_cases_module, ""));
  ok(ptxbind_preload(false));
  ok(add(x, x, nullptr));
  CHECK(values_in<float>(x) == Floats{2});
}

TEST_CASE("C reaches pinned memory in place, and collects a read later") {
  const OwnedQueue batch = new_batch();
  ptxbind_buffer* handle = nullptr;
  ok(ptxbind_buffer_create_in(PTXBIND_PINNED_MEMORY, nullptr, PTXBIND_FLOATING, 4, 2, Floats{1, 2}.data(),
                              &handle));
  const OwnedBuffer x(handle, ptxbind_buffer_destroy);
  ptxbind_read* read = nullptr;
  ok(add(x, x, batch.get()));
  ok(ptxbind_buffer_read(handle, batch.get(), &read));
  ok(add(x, x, batch.get()));
  void* address = nullptr;
  ok(ptxbind_buffer_host_address(handle, &address));
  CHECK(static_cast<float*>(address)[1] == 8);
  Floats earlier(2);
  ok(ptxbind_read_collect(read, earlier.data(), 8));
  ptxbind_read_destroy(read);
  CHECK(earlier == Floats{2, 4});
}

TEST_CASE("a C scope sends work with no queue to its batch") {
  const OwnedQueue batch = new_batch();
  const OwnedBuffer x = buffer_of(Floats{1});
  ptxbind_scope* scope = nullptr;
  ok(ptxbind_scope_begin(batch.get(), &scope));
  ok(add(x, x, nullptr));
  ok(add(x, x, nullptr));
  ptxbind_scope_end(scope);
  ok(add(x, x, nullptr));
  ptxbind_counts counts{};
  ok(ptxbind_batch_counts(batch.get(), &counts));
  CHECK((counts.submits == 1 && counts.launches_noted == 2));
  CHECK(values_in<float>(x) == Floats{8});
  const char* drawing = nullptr;
  ok(ptxbind_batch_graphviz(batch.get(), &drawing));
  CHECK_THAT(drawing, mentions("digraph"));
}

TEST_CASE("a callback's failure has the cause that arose within it, and no earlier one") {
  const OwnedQueue batch = new_batch();
  const auto failure_of = [&](ptxbind_callback callback) {
    ok(ptxbind_batch_call(batch.get(), callback, nullptr));
    return refusal(ptxbind_batch_submit(batch.get()));
  };
  CHECK_THAT(failure_of([](void*, void*) -> int { return ptxbind_device_count(nullptr); }),
             mentions("`count` is null"));
  ptxbind_set_error("stale");
  CHECK_THAT(failure_of([](void*, void*) { return 7; }), mentions("returned 7") && !mentions("stale"));
}

TEST_CASE("a call on any queue releases its data once, and says why it failed") {
  const OwnedQueue queue = GENERATE(false, true) ? new_batch() : new_stream();
  int releases = 0;
  ptxbind_call call{};
  call.callback = [](void*, void*) {
    ptxbind_set_error("the plan is gone");
    return 1;
  };
  call.user = &releases;
  call.release = [](void* user) { ++*static_cast<int*>(user); };
  const ptxbind_status status = ptxbind_queue_call(queue.get(), &call);
  CHECK_THAT(refusal(status != PTXBIND_OK ? status : ptxbind_queue_synchronize(queue.get())),
             mentions("the plan is gone"));
  CHECK(releases == 1);
}

TEST_CASE("a step with a call that may run at any time still starts early") {
  const OwnedQueue batch = new_batch(PTXBIND_NO_TUNE);
  const OwnedBuffer one = buffer_of(Floats{1});
  const OwnedBuffer y = buffer_of(Floats{0});
  Doubling doubling{y};
  ptxbind_call call{};
  call.callback = Doubling::run;
  call.user = &doubling;
  float expected = 0;
  for (int step = 0; step < 8; ++step) {
    ok(ptxbind_queue_call(batch.get(), &call));
    for (int i = 0; i < 60; ++i) {
      ok(add(one, y, batch.get()));
      std::this_thread::sleep_for(std::chrono::microseconds(100));  // Beside this, any GPU is quick.
    }
    expected = 2 * expected + 60;
    REQUIRE(values_in<float>(y) == Floats{expected});
  }
  ptxbind_counts counts{};
  ok(ptxbind_batch_counts(batch.get(), &counts));
  CHECK(counts.early_starts > 0);
}

TEST_CASE("C asks for a kernel's resources, and bakes it") {
  std::size_t kernel = 0;
  ptxbind_resources resources{};
  int threads = 0;
  int blocks = 0;
  ok(ptxbind_module_find(&kernels_cases_module, "axpy", &kernel));
  ok(ptxbind_kernel_resources(&kernels_cases_module, kernel, &resources));
  ok(ptxbind_kernel_best_block_size(&kernels_cases_module, kernel, 0, &threads));
  ok(ptxbind_kernel_resident_blocks(&kernels_cases_module, kernel, 256, 0, &blocks));
  CHECK((resources.max_block_threads == 1024 && threads >= 32 && blocks > 0));
  CHECK_THAT(refusal(ptxbind_kernel_resources(&kernels_cases_module, 99, &resources)), mentions("number 99"));

  const OwnedBuffer x = buffer_of(Floats{1, 1, 1});
  const float a = 1;
  int n = 2;
  const char* const name = "n";
  const ptxbind_argument arguments[] = {{PTXBIND_FLOATING, 4, &a},
                                        {PTXBIND_POINTER, 0, x.get()},
                                        {PTXBIND_POINTER, 0, x.get()},
                                        {PTXBIND_SIGNED, 4, &n}};
  const ptxbind_launch launch = ptxbind_linear(3, nullptr);
  ptxbind_baked* baked = nullptr;
  ok(ptxbind_baked_create(&kernels_cases_module, kernel, &name, &arguments[3], 1, &baked));
  CHECK(std::string(ptxbind_baked_refusal(baked)).empty());
  for (; n <= 3; ++n) ok(ptxbind_baked_launch(baked, &launch, arguments, 4));
  ptxbind_baked_destroy(baked);
  CHECK(values_in<float>(x) == Floats{4, 4, 2});
}

TEST_CASE("C launches PTX text on a texture") {
  NEEDS_GPU();
  ptxbind_module* module = nullptr;
  ok(ptxbind_module_from_ptx(R"(.version 6.3 .target sm_75 .address_size 64
    .visible .entry second(.param .u64 texture, .param .u64 out) {
      .reg .b64 %t, %o; .reg .f32 %v<4>; .reg .b32 %i;
      ld.param.u64 %t, [texture]; ld.param.u64 %o, [out]; mov.u32 %i, 1;
      tex.1d.v4.f32.s32 {%v0, %v1, %v2, %v3}, [%t, {%i}];
      st.f32 [%o], %v0; ret; })",
                             &module));
  const OwnedBuffer out = buffer_of(Floats{0});
  ptxbind_texture* texture = nullptr;
  ok(ptxbind_texture_create(buffer_of(Floats{3, 5}).get(), nullptr, &texture));
  const std::uint64_t handle = ptxbind_texture_handle(texture);
  const ptxbind_argument arguments[] = {{PTXBIND_UNSIGNED, 8, &handle}, {PTXBIND_POINTER, 0, out.get()}};
  const ptxbind_launch launch = ptxbind_grid(1, 1, 1, 1, 1, 1, nullptr);
  ok(ptxbind_module_launch(module, 0, &launch, arguments, 2));
  CHECK(values_in<float>(out) == Floats{5});
  ptxbind_texture_destroy(texture);
  ptxbind_module_destroy(module);
}

TEST_CASE("C launches PTX text") {
  ptxbind_module* module = nullptr;
  CHECK(ptxbind_module_from_ptx("not PTX", &module) != PTXBIND_OK);
  ok(ptxbind_module_from_ptx(R"(.version 6.3 .target sm_75 .address_size 64
    .visible .entry five(.param .u64 out) { .reg .b64 %o; ld.param.u64 %o, [out]; st.u32 [%o], 5; ret; })",
                             &module));
  const OwnedBuffer out = buffer_of(Ints{0});
  const ptxbind_argument argument{PTXBIND_POINTER, 0, out.get()};
  const ptxbind_launch launch = ptxbind_grid(1, 1, 1, 1, 1, 1, nullptr);
  ok(ptxbind_module_launch(module, 0, &launch, &argument, 1));
  CHECK(values_in<int>(out) == Ints{5});
  ptxbind_module_destroy(module);
}
