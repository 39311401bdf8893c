// Very short steps are held back, and go as one run.
#include <functional>

#include "helpers.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

constexpr int group = 4;

constexpr const char* printing_ptx = R"(.version 7.0
.target sm_75
.address_size 64
.extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);
.global .align 1 .b8 $str[1] = {0};
.visible .entry prints(.param .u64 unused) {
  .reg .b64 %format;
  mov.u64 %format, $str;
  cvta.global.u64 %format, %format;
  {
    .param .b64 format;
    .param .b64 values;
    .param .b32 result;
    st.param.b64 [format], %format;
    st.param.b64 [values], 0;
    call.uni (result), vprintf, (format, values);
  }
  ret;
})";

bool in_groups_on_simulator() { return in_child({"PTXBIND_DRIVER=sim", "PTXBIND_GROUP_STEPS=4"}); }

std::uint64_t graph_launches() { return SIMULATOR(ptxbind_sim_call_count)("cuGraphLaunch"); }

/// Each step adds 1.
struct Counter {
  explicit Counter(const Stream& stream = Stream(), Buffer<int> buffer = Buffer<int>(1),
                   bool group_steps = true)
      : value(std::move(buffer)), batch(stream, {.tune = false, .group_steps = group_steps}) {}

  void run(int count) {
    for (int i = 0; i < count; ++i, ++steps) {
      step(*this);
      batch.submit();
    }
  }

  Counter& warmed_up() {
    for (int i = 0; i < 16; ++i) {
      run(group);
      batch.wait_for_compiler();
    }
    return *this;
  }

  bool holds_a_step() {
    const std::uint64_t before = graph_launches();
    run(1);
    return graph_launches() == before;
  }

  Buffer<int> value;
  Batch batch;
  int steps = 0;
  std::function<void(Counter&)> step = [](Counter& self) {
    kernels::add_one(linear(1).on(self.batch), self.value, 1);
  };
};

}  // namespace

TEST_CASE("a group of short steps is one graph, and its launches are fused across the steps") {
  if (!in_groups_on_simulator()) return;
  Counter counter;
  const BatchCounts before = counter.warmed_up().batch.counts();
  const std::uint64_t launches = graph_launches();
  counter.run(3 * group);
  CHECK(graph_launches() == launches + 3);
  const BatchCounts after = counter.batch.counts();
  CHECK(after.submits == before.submits + 3 * group);
  CHECK(after.replays == before.replays + 3 * group);
  CHECK(after.launches_run == before.launches_run + 3);
  counter.run(group - 1);
  CHECK(counter.value.get(0) == counter.steps);
  CHECK(counter.batch.counts().new_plans == 2);
}

TEST_CASE("steps that are held back have ended for whatever comes after a wait of other code") {
  if (!in_child({"PTXBIND_GROUP_STEPS=4"})) return;
  for (int way = 0; way < 5; ++way) {
    Counter counter(Stream(way % 2 == 0 ? Stream::Mode::non_blocking : Stream::Mode::blocking));
    const Stream other(Stream::Mode::non_blocking);
    Batch other_batch(other);
    Buffer<int> copy(1);
    counter.warmed_up().run(group - 1);
    raw().cuCtxSynchronize();
    int seen = 0;
    if (way < 2) {
      if (way == 1) counter.batch.counts();
      raw().cuMemcpyDtoHAsync(&seen, address_of(counter.value), sizeof seen, other.native());
      raw().cuStreamSynchronize(other.native());
    } else {
      copy.copy_from(counter.value, way == 2 ? Queue(other_batch) : way == 3 ? Queue(other) : Queue());
      seen = copy.get(0);
    }
    INFO("way " << way);
    CHECK(seen == counter.steps);
  }
}

TEST_CASE("steps that are held back go first once other code gets their stream") {
  if (!in_groups_on_simulator()) return;
  Counter counter;
  REQUIRE(counter.warmed_up().holds_a_step());
  const std::uint64_t before = graph_launches();
  counter.batch.stream().native();
  CHECK(graph_launches() == before + 1);
  CHECK_FALSE(counter.holds_a_step());
}

TEST_CASE("a step is not held back if other code could tell") {
  if (!in_groups_on_simulator()) return;
  CHECK(Counter().warmed_up().holds_a_step());
  CHECK_FALSE(Counter(Stream::borrow(nullptr)).warmed_up().holds_a_step());
  CHECK_FALSE(Counter(Stream(), Buffer<int>::pinned(1)).warmed_up().holds_a_step());
  CHECK_FALSE(Counter(Stream(), Buffer<int>(1), /*group_steps=*/false).warmed_up().holds_a_step());

  const auto holds_after = [](const std::function<void(Counter&)>& change) {
    Counter counter;
    change(counter.warmed_up());
    return counter.warmed_up().holds_a_step();
  };
  CHECK_FALSE(holds_after([](Counter& counter) { counter.value.data(); }));
  const Stream other(Stream::Mode::non_blocking);
  CHECK_FALSE(holds_after([&](Counter& counter) { counter.value.fill(0, other); }));

  const auto holds_with = [&](const std::function<void(Counter&)>& step) {
    return holds_after([&](Counter& counter) { counter.step = step; });
  };
  CHECK_FALSE(
      holds_with([](Counter& self) { kernels::add_increments(linear(1).on(self.batch), self.value); }));
  const Kernel prints = Module::from_ptx(printing_ptx).kernel("prints");
  CHECK_FALSE(holds_with([&](Counter& self) { prints(linear(1).on(self.batch), self.value); }));
}

TEST_CASE("no step is held back whose buffer's address the default stream has stored") {
  if (!in_groups_on_simulator()) return;
  Counter counter;
  Buffer<unsigned long long> address(1);
  SECTION("as an integer") { kernels::keep_as_integer(linear(1, 1), address, counter.value); }
  SECTION("in bare PTX") {
    const Module module = Module::from_ptx(R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry keep(.param .u64 table, .param .u64 pointer) {
  .reg .b64 p, q;
  ld.param.u64 p, [table]; ld.param.u64 q, [pointer]; st.global.u64 [p], q;
  ret;
})");
    module.kernel("keep")(Launch{}, address, counter.value);
  }
  const cuda::Address stored = address.get(0);
  counter.warmed_up().run(1);
  raw().cuCtxSynchronize();
  CHECK(read_through_driver(stored) == counter.steps);
}

TEST_CASE("the first 128 steps after a wait are never held back") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  Counter counter;
  counter.batch = Batch(Stream());
  for (int i = 0; i < 5; ++i) counter.warmed_up();
  counter.run(1000);
  CHECK(counter.value.get(0) == counter.steps);
  const std::uint64_t before = graph_launches();
  counter.run(128);
  CHECK(graph_launches() == before + 128);
}

TEST_CASE("a second submit starts the steps that are held back") {
  if (!in_groups_on_simulator()) return;
  Counter counter;
  REQUIRE(counter.warmed_up().holds_a_step());
  const std::uint64_t before = graph_launches();
  counter.batch.submit();
  CHECK(graph_launches() == before + 1);
}

TEST_CASE("a pinned buffer's launch does not start with the steps that are held back") {
  if (!in_child({"PTXBIND_GROUP_STEPS=4"})) return;
  auto pinned = Buffer<int>::pinned(1);
  const std::span<int> on_host = pinned.host_span();
  Counter counter;
  for (const bool is_named : {true, false}) {
    counter.warmed_up().run(1);
    kernels::add_one(linear(1).on(counter.batch), is_named ? Ptr<int>(pinned) : device_ptr(on_host.data()),
                     1);
    counter.batch.counts();
    raw().cuCtxSynchronize();
    on_host[0] = 41;
    CHECK(pinned.get(0) == 42);
  }
}

TEST_CASE("the failure of a step that is held back comes with the next wait") {
  if (!in_groups_on_simulator()) return;
  Counter counter;
  REQUIRE(counter.warmed_up().holds_a_step());
  for (unsigned nth = 1; SIMULATOR(ptxbind_sim_failed_call)() == nullptr ||
                         SIMULATOR(ptxbind_sim_failed_call)() != std::string_view("cuGraphLaunch");
       ++nth) {
    REQUIRE(nth < 20);
    try {
      synchronize();
    } catch (const Error&) {
      counter.warmed_up();
    }
    counter.warmed_up().run(1);
    SIMULATOR(ptxbind_sim_fail_call)(nth, static_cast<int>(cuda::Status::out_of_memory));
    counter.batch.counts();
  }
  CHECK_THROWS_WITH(counter.batch.stream().synchronize(), mentions("OUT_OF_MEMORY"));
}

TEST_CASE("a size of group that makes no sense is refused") {
  if (!in_child({"PTXBIND_GROUP_STEPS=0"})) return;
  CHECK_THROWS_WITH(Batch(), mentions("PTXBIND_GROUP_STEPS is '0', and must be a number from 1 to 8"));
}
