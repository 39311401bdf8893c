// Any single driver call may fail: the result is an error or the right answer, with no leak.
#include <set>

#include "basics.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;

namespace {

constexpr const char* put_ptx = R"(.version 6.0 .target sm_50 .address_size 64 .global .u32 kept;
  .visible .entry put(.param .u64 out) { .reg .b64 %p; .reg .b32 %v;
    ld.param.u64 %p, [out]; ld.global.u32 %v, [kept]; st.u32 [%p], %v; ret; })";

/// Touches most of the library, and gives 13.
int workload() {
  const Module module = Module::from_ptx(put_ptx);
  const Stream stream(Stream::Mode::non_blocking);
  Buffer<int> value(1);
  Buffer<int> copy = Buffer<int>::pinned(1);
  const Texture texture(value);
  Variable<int>(module, "kept").set(3);
  module.kernel("put")(Launch{}.on(stream), value);
  Event event;
  event.record(stream);
  event.synchronize();
  Batch batch(stream, {.tune = false});
  for (int i = 0; i < 5; ++i) {
    kernels::increment(linear(1).on(batch), value, 1);
    kernels::increment(linear(1).on(batch), value, 1);
    Buffer<int> temporary(1);
    kernels::increment(linear(1).on(batch), temporary, 1);
    const int read = temporary.read(batch).get(0);
    CHECK(read == 1);
    batch.submit();
    batch.wait_for_compiler();
  }
  copy.copy_from(value, batch);
  return copy.read(batch).get()[0];
}

/// Nothing can make up for a refusal to give something back.
bool gives_back(std::string_view call) {
  return call.ends_with("Destroy") || call.starts_with("cuMemFree") || call.ends_with("Unload") ||
         call == "cuCtxPopCurrent";
}

}  // namespace

TEST_CASE("each driver call in turn fails") {
  if (!test::in_child({"PTXBIND_DRIVER=sim"}) && !test::in_child({"PTXBIND_DRIVER=sim:cuda=11.8"})) return;
  const auto fail_call = SIMULATOR(ptxbind_sim_fail_call);
  const auto failed_call = SIMULATOR(ptxbind_sim_failed_call);
  const auto live_objects = SIMULATOR(ptxbind_sim_live_objects);
  const cuda::Status status = GENERATE(cuda::Status::out_of_memory, cuda::Status::unknown);
  for (int i = 0; i < 20; ++i) Buffer<int>(1).get(0);  // From then on small reads are polled.
  REQUIRE(workload() == 13);
  std::set<std::string> failed_calls;
  bool has_grown = false;
  for (unsigned nth = 1;; nth += has_grown ? 0 : 1) {
    const std::size_t objects_before = live_objects();
    fail_call(nth, static_cast<int>(status));
    try {
      const int result = workload();
      CHECK(result == 13);
    } catch (const Error& error) {
      CHECK(error.status() == static_cast<int>(status));
    }
    const std::string call = failed_call() != nullptr ? failed_call() : "";
    fail_call(0, 0);
    if (call.empty()) break;
    INFO("call " << nth << ", " << call);
    failed_calls.insert(call);
    try {
      synchronize();
    } catch (const Error& from_a_destructor) {
      CHECK(from_a_destructor.status() == static_cast<int>(status));
    }
    REQUIRE(workload() == 13);
    // A failure may take a path that fills a cache. A leak comes again.
    const bool is_repeat = std::exchange(has_grown, !gives_back(call) && live_objects() > objects_before);
    REQUIRE_FALSE((is_repeat && has_grown));
  }
  CHECK(failed_calls.size() > 25);
}

TEST_CASE("a failure during first use leaves the library usable") {
  for (int nth = 1; nth <= 24; ++nth) {
    if (!test::in_child({"PTXBIND_DRIVER=sim", "NTH=" + std::to_string(nth)})) continue;
    SIMULATOR(ptxbind_sim_fail_call)(nth, static_cast<int>(cuda::Status::out_of_memory));
    try {
      const int result = workload();
      CHECK(result == 13);
    } catch (const Error& error) {
      CHECK(error.status() == static_cast<int>(cuda::Status::out_of_memory));
    }
    CHECK(workload() == 13);
  }
}

TEST_CASE("lack of memory while loading does not move on to a worse image") {
  if (!test::in_child({"PTXBIND_DRIVER=sim"})) return;
  const Buffer<int> warm(1);
  constexpr unsigned after_the_context_checks = 4;
  SIMULATOR(ptxbind_sim_fail_call)(after_the_context_checks, static_cast<int>(cuda::Status::out_of_memory));
  CHECK_THROWS_WITH(kernels::basics_module.image(),
                    mentions("loading a module") && mentions("OUT_OF_MEMORY"));
  CHECK(kernels::basics_module.image().target == "sm_90");
}
