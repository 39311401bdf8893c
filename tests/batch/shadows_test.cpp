// A stencil that updates its field in place writes it to a shadow, and nobody else can tell.
#include <algorithm>
#include <atomic>
#include <numeric>
#include <optional>
#include <thread>

#include "dispatch/program_memory.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

constexpr const char* shift_kernels = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry increment(.param .u64 out, .param .u64 in, .param .u32 count) {
  .reg .b32 i, n, b, w, v; .reg .b64 p, q; .reg .pred is_past;
  ld.param.u64 p, [out]; ld.param.u64 q, [in]; ld.param.u32 n, [count];
  mov.u32 i, %tid.x; mov.u32 b, %ctaid.x; mov.u32 w, %ntid.x; mad.lo.s32 i, b, w, i;
  setp.ge.s32 is_past, i, n; @is_past ret;
  mad.wide.s32 q, i, 4, q; ld.global.u32 v, [q]; add.u32 v, v, 1;
  mad.wide.s32 p, i, 4, p; st.global.u32 [p], v;
  ret;
}
.visible .entry rotate(.param .u64 out, .param .u64 in, .param .u32 count) {
  .reg .b32 i, j, n, b, w, v; .reg .b64 p, q; .reg .pred is_past;
  ld.param.u64 p, [out]; ld.param.u64 q, [in]; ld.param.u32 n, [count];
  mov.u32 i, %tid.x; mov.u32 b, %ctaid.x; mov.u32 w, %ntid.x; mad.lo.s32 i, b, w, i;
  setp.ge.s32 is_past, i, n; @is_past ret;
  add.s32 j, i, 1; rem.s32 j, j, n; mad.wide.s32 q, j, 4, q; ld.global.u32 v, [q];
  mad.wide.s32 p, i, 4, p; st.global.u32 [p], v;
  ret;
}
.visible .entry copy_backwards(.param .u64 out, .param .u64 end, .param .u32 count) {
  .reg .b32 i, j, n, b, w, v; .reg .b64 p, q; .reg .pred is_past;
  ld.param.u64 p, [out]; ld.param.u64 q, [end]; ld.param.u32 n, [count];
  mov.u32 i, %tid.x; mov.u32 b, %ctaid.x; mov.u32 w, %ntid.x; mad.lo.s32 i, b, w, i;
  setp.ge.s32 is_past, i, n; @is_past ret;
  sub.s32 j, -1, i; mad.wide.s32 q, j, 4, q; ld.global.u32 v, [q];
  mad.wide.s32 p, i, 4, p; st.global.u32 [p], v;
  ret;
}
.visible .entry keep_address(.param .u64 table, .param .u64 values) {
  .reg .b64 p, q;
  ld.param.u64 p, [table]; ld.param.u64 q, [values]; st.global.u64 [p], q;
  ret;
}
.visible .entry follow_address(.param .u64 out, .param .u64 table) {
  .reg .b64 p, q; .reg .b32 v;
  ld.param.u64 p, [out]; ld.param.u64 q, [table]; ld.global.u64 q, [q]; ld.u32 v, [q]; st.global.u32 [p], v;
  ret;
}
.visible .entry add_at_address(.param .u64 table, .param .u32 index) {
  .reg .b64 p; .reg .b32 i;
  ld.param.u64 p, [table]; ld.param.u32 i, [index]; ld.global.u64 p, [p]; mad.wide.s32 p, i, 4, p; red.add.u32 [p], 1;
  ret;
}
.visible .entry add_first(.param .u64 out, .param .u64 in) {
  .reg .b64 p, q; .reg .b32 v;
  ld.param.u64 p, [out]; ld.param.u64 q, [in]; ld.global.u32 v, [q]; red.global.add.u32 [p], v;
  ret;
})";

constexpr int cells = 300;

std::size_t free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  raw().cuMemGetInfo(&free, &total);
  return free;
}

/// Each step adds one to every cell, and moves it one place down. It leaves the margin after them alone.
struct Rotation {
  explicit Rotation(int margin = 0) : expected(cells + margin) {
    std::iota(expected.begin(), expected.end(), 0);
    field.upload(expected);
  }

  void note(Queue queue) {
    module.kernel("increment")(linear(cells, 64).on(queue), work, field, cells);
    module.kernel("rotate")(linear(cells, 64).on(queue), field, work, cells);
    for (int& value : std::span(expected).first(cells)) ++value;
    std::rotate(expected.begin(), expected.begin() + 1, expected.begin() + cells);
  }

  void run(int steps) {
    for (int i = 0; i < steps; ++i) {
      note(*batch);
      batch->submit();
      batch->wait_for_compiler();
    }
  }

  bool has_shadow() const { return batch->explain().find("through shadows") != std::string::npos; }

  /// Goes on until so many steps have used a shadow.
  /// Whichever schedule wins, each is timed in bursts of four.
  void run_into_shadow(int steps) {
    for (int i = 0; i < 300 && steps > 0; ++i) {
      run(1);
      steps -= has_shadow() ? 1 : 0;
    }
    REQUIRE(steps == 0);
  }

  void leave_a_step_running(int steps_with_shadow) {
    run_into_shadow(steps_with_shadow);
    stream.synchronize();
    run(1);
  }

  Module module = Module::from_ptx(shift_kernels);
  std::vector<int> expected;
  Buffer<int> field = Buffer<int>(expected.size()), work = Buffer<int>(cells);
  Stream stream;
  std::optional<Batch> batch{std::in_place, stream};
};

/// A simulator with no gaps puts the next allocation right after so many.
constexpr int cells_that_touch = 384;

/// Two launches that fuse. If `end` is where the field starts, the fused kernel has one pointer for both.
template <class End>
void note_copy_from_end(Rotation& rotation, Buffer<int>& copy, const End& end) {
  const Launch launch = linear(cells, 64).on(*rotation.batch);
  rotation.module.kernel("increment")(launch, copy, rotation.field, cells);
  rotation.module.kernel("copy_backwards")(launch, copy, end, cells);
}

}  // namespace

TEST_CASE("whatever uses a buffer finds its contents, wherever they were") {
  Rotation rotation;
  rotation.run_into_shadow(GENERATE(1, 3, 5, 6));
  Buffer<int>& field = rotation.field;
  SECTION("a read") { CHECK(field.to_host() == rotation.expected); }
  SECTION("a read in the batch") { CHECK(field.read(*rotation.batch).get() == rotation.expected); }
  SECTION("a read after notes") {
    rotation.note(*rotation.batch);
    CHECK(field.to_host() == rotation.expected);
  }
  SECTION("an upload of a part") {
    field.subspan(7, 1).upload(std::vector{-5});
    rotation.expected[7] = -5;
  }
  SECTION("a launch outside the batch") { rotation.note(rotation.stream); }
  SECTION("another stream's batch") {
    rotation.stream.synchronize();
    Batch other{Stream()};
    rotation.note(other);
    other.submit();
    CHECK(field.to_host() == rotation.expected);
  }
  SECTION("a launch within a call") {
    rotation.batch->call([&](CUstream_st* /*native*/) { rotation.note(*rotation.batch); });
    rotation.batch->submit();
  }
  SECTION("a graph that the program captures") {
    const cuda::Stream native = rotation.stream.native();
    const bool is_noted = GENERATE(false, true);
    cuda::Graph graph = nullptr;
    cuda::GraphExec executable = nullptr;
    raw().cuStreamBeginCapture(native, cuda::capture_mode_global);
    rotation.note(is_noted ? Queue(*rotation.batch) : Queue(rotation.stream));
    rotation.batch->submit();
    raw().cuStreamEndCapture(native, &graph);
    raw().cuGraphInstantiateWithFlags(&executable, graph, 0);
    raw().cuGraphLaunch(executable, native);
    raw().cuGraphExecDestroy(executable);
    raw().cuGraphDestroy(graph);
  }
  SECTION("a scope") {
    const BatchScope scope(*rotation.batch);
    rotation.note({});
  }
  SECTION("a longer buffer in its place") {
    Buffer<int> longer(cells + 200);
    longer.fill(-1, *rotation.batch);
    longer.subspan(0, cells).copy_from(field, *rotation.batch);
    rotation.batch->submit();
    std::swap(field, longer);
    rotation.run(5);
    rotation.expected.resize(cells + 200, -1);
    CHECK(field.to_host() == rotation.expected);
    return;
  }
  SECTION("a stream that may run beside the batch's") {
    synchronize();
    const Stream other;
    field.subspan(0, 1).fill(rotation.expected[0], other);
    other.synchronize();
    rotation.run(1);
    CHECK(!rotation.has_shadow());
  }
  SECTION("another library") {
    const auto address = reinterpret_cast<cuda::Address>(field.data());
    for (int i = 0; i < 8; ++i) {
      rotation.stream.synchronize();
      int first = 0;
      raw().cuMemcpyDtoHAsync(&first, address, sizeof first, nullptr);
      raw().cuStreamSynchronize(nullptr);
      CHECK(first == rotation.expected[0]);
      rotation.run(1);
      CHECK(!rotation.has_shadow());
    }
  }
  SECTION("a kernel that has its address from memory") {
    Buffer<std::uint64_t> table(1);
    Buffer<int> first(1);
    rotation.module.kernel("keep_address")(Launch{}.on(*rotation.batch), table, field);
    for (const int steps : {6, 7}) {
      rotation.run(steps);
      rotation.module.kernel("follow_address")(Launch{}.on(rotation.stream), first, table);
      CHECK(first.to_host()[0] == rotation.expected[0]);
    }
  }
  SECTION("the program after the batch's end") {
    rotation.batch.reset();
    CHECK(field.to_host() == rotation.expected);
    return;
  }
  rotation.run(5);
  CHECK(field.to_host() == rotation.expected);
}

TEST_CASE("what others write beside a stencil's cells is kept") {
  Rotation rotation(/*margin=*/4);
  Buffer<int>& field = rotation.field;
  const Stream other(Stream::Mode::non_blocking);
  SECTION("by another stream") {
    rotation.leave_a_step_running(GENERATE(range(1, 7)));
    field.subspan(cells, 1).fill(rotation.expected[cells] = -1, other);
  }
  SECTION("by another library") {
    rotation.leave_a_step_running(GENERATE(range(1, 7)));
    raw().cuMemsetD32Async(reinterpret_cast<cuda::Address>(field.data() + cells),
                           rotation.expected[cells] = 7, 1, other.native());
  }
  SECTION("by another thread") {
    rotation.run_into_shadow(1);
    constexpr int additions = 2000;
    Buffer<int> one(std::vector{1});
    std::atomic<bool> is_done{false};
    const std::jthread adder([&] {
      for (int i = 0; i < additions; ++i)
        rotation.module.kernel("add_first")(Launch{}.on(rotation.stream), field.subspan(cells, 1), one);
      is_done = true;
    });
    while (!is_done) rotation.run(1);
    rotation.expected[cells] += additions;
  }
  other.synchronize();
  rotation.run(5);
  CHECK(field.to_host() == rotation.expected);
  CHECK(!rotation.has_shadow());
}

TEST_CASE("what another stream writes through an address that the default stream stored is kept") {
  if (!in_child()) return;  // so that no batch has had a shadow yet
  Rotation rotation(/*margin=*/4);
  Buffer<std::uint64_t> table(1);
  rotation.module.kernel("keep_address")(Launch{}, table, rotation.field);
  const Stream other(Stream::Mode::non_blocking);
  for (int i = 0; i < 150; ++i) {
    rotation.run(1);
    REQUIRE(!rotation.has_shadow());
  }
  rotation.module.kernel("add_at_address")(Launch{}.on(other), table, cells);
  ++rotation.expected[cells];
  rotation.run(5);
  other.synchronize();
  CHECK(rotation.field.to_host() == rotation.expected);
}

TEST_CASE("a buffer whose address a kernel has stored as an integer stays where it is") {
  Rotation rotation;
  Buffer<std::uint64_t> table(1);
  rotation.module.kernel("keep_address")(Launch{}.on(rotation.stream), table, rotation.field);
  const cuda::Address address = table.to_host()[0];
  for (int i = 0; i < 150; ++i) {
    rotation.run(1);
    int first = 0;
    raw().cuMemcpyDtoHAsync(&first, address, sizeof first, rotation.stream.native());
    rotation.stream.synchronize();
    REQUIRE(first == rotation.expected[0]);
  }
}

TEST_CASE("no step is held back whose buffer's address a kernel has stored as an integer") {
  if (!in_child({"PTXBIND_GROUP_STEPS=2"})) return;
  Rotation rotation;
  Buffer<std::uint64_t> table(1);
  rotation.module.kernel("keep_address")(Launch{}.on(rotation.stream), table, rotation.field);
  const cuda::Address address = table.to_host()[0];
  rotation.run(10);
  for (int i = 0; i < 10; ++i) {
    rotation.note(*rotation.batch);
    rotation.batch->submit();
    int first = 0;
    raw().cuMemcpyDtoHAsync(&first, address, sizeof first, nullptr);
    raw().cuCtxSynchronize();
    REQUIRE(first == rotation.expected[0]);
  }
}

TEST_CASE("another batch finds all submitted steps through an address that the default stream stored") {
  if (!in_child({"PTXBIND_GROUP_STEPS=4"})) return;
  const Module module = Module::from_ptx(shift_kernels);
  Batch batch(Stream(), {.tune = false});
  Batch other{Stream(Stream::Mode::non_blocking)};
  Buffer<int> value(1);
  Buffer<int> seen(1);
  Buffer<std::uint64_t> table(1);
  module.kernel("keep_address")(Launch{}, table, value);
  for (int i = 1; i <= 24; ++i) {
    module.kernel("increment")(Launch{}.on(batch), value, value, 1);
    batch.submit();
    if (i <= 16) {
      batch.wait_for_compiler();
      continue;
    }
    raw().cuCtxSynchronize();
    module.kernel("follow_address")(Launch{}.on(other), seen, table);
    CHECK(seen.read(other).get(0) == i);
  }
}

TEST_CASE("the end of a program's allocation does not move with the buffer that starts there") {
  if (!in_child({"PTXBIND_DRIVER=sim:gaps=0"})) return;
  Buffer<int> before(std::vector(cells_that_touch, 7));
  Rotation rotation;
  Buffer<int> copy(cells);
  const auto end = reinterpret_cast<cuda::Address>(before.data() + cells_that_touch);
  for (int i = 0; i < 150; ++i) {
    rotation.note(*rotation.batch);
    rotation.module.kernel("add_first")(Launch{}.on(*rotation.batch), copy, rotation.field);
    note_copy_from_end(rotation, copy, Ptr<const void>(detail::program_reference(end)));
    REQUIRE(copy.to_host() == std::vector(cells, 7));
    REQUIRE(rotation.field.to_host() == rotation.expected);
    rotation.batch->wait_for_compiler();
  }
  CHECK(reinterpret_cast<cuda::Address>(rotation.field.data()) == end);
}

TEST_CASE("in a group of steps, a buffer's end is not taken for the next one, whose contents are away") {
  if (!in_child({"PTXBIND_DRIVER=sim:gaps=0", "PTXBIND_GROUP_STEPS=2"})) return;
  for (const int steps_with_shadow : {3, 4}) {
    Buffer<int> before(std::vector(cells_that_touch, 7));
    Rotation rotation;
    Buffer<int> copy(cells);
    rotation.run_into_shadow(steps_with_shadow);
    for (int i = 0; i < 40; ++i) {
      for (int step = 0; step < 2; ++step) {
        note_copy_from_end(rotation, copy, before.subspan(cells_that_touch, 0));
        rotation.batch->submit();
      }
      rotation.batch->wait_for_compiler();
      REQUIRE(copy.to_host() == std::vector(cells, 7));
    }
    CHECK(rotation.field.data() == before.data() + cells_that_touch);
  }
}

TEST_CASE("the read of a step whose copy home has failed does not land in a later read") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  preload();
  Buffer<int> value(1);
  for (unsigned nth = 1;; ++nth) {
    REQUIRE(nth < 60);
    Rotation rotation;
    Batch& batch = *rotation.batch;
    rotation.run_into_shadow(1);
    rotation.field.get(0);  // so that the next step copies it home
    bool has_lost_copy = false;
    try {
      rotation.note(batch);
      value.read(batch);
      SIMULATOR(ptxbind_sim_fail_call)(nth, static_cast<int>(cuda::Status::out_of_memory));
      batch.submit();
    } catch (const Error& error) {
      has_lost_copy = std::string_view(error.what()).starts_with("cuMemcpyAsync");
    }
    SIMULATOR(ptxbind_sim_fail_call)(0, 0);
    if (!has_lost_copy) {
      try {
        synchronize();
      } catch (const Error&) {  // One that a destructor met.
      }
      continue;
    }
    value.fill(3, batch);
    const PendingRead<int> read = value.read(batch);
    raw().cuCtxSynchronize();
    CHECK(read.get(0) == 3);
    return;
  }
}

TEST_CASE("a buffer gets no shadow in a run that has a pointer to its end") {
  Rotation rotation;
  Buffer<int> before(1);
  for (int i = 0; i < 150; ++i) {
    rotation.module.kernel("increment")(Launch{}.on(*rotation.batch), before,
                                        rotation.field.subspan(cells, 0), 0);
    rotation.run(1);
    REQUIRE(!rotation.has_shadow());
  }
}

TEST_CASE("a call in the midst of a run leaves the shadows that it does not name where they are") {
  Rotation rotation;
  Buffer<int> named(1);
  Buffer<std::uint64_t> table(std::vector{reinterpret_cast<std::uint64_t>(named.data())});
  const auto step_with_call = [&] {
    rotation.batch->call("add", {table}, {named}, [&](CUstream_st* /*native*/) {
      rotation.module.kernel("add_at_address")(Launch{}.on(rotation.stream), table, 0);
    });
    rotation.run(1);
  };
  step_with_call();
  rotation.run_into_shadow(GENERATE(range(1, 7)));
  step_with_call();
  CHECK(rotation.field.to_host() == rotation.expected);
  CHECK(named.to_host()[0] == 2);
}

TEST_CASE("a shadow gets a buffer's margin although the stencil's own stores are overwritten") {
  Rotation rotation(/*margin=*/4);
  Buffer<int> source(cells);
  Batch& batch = *rotation.batch;
  bool has_had_shadow = false;
  for (int i = 0; i < 150; ++i) {
    rotation.note(batch);
    rotation.module.kernel("add_first")(Launch{}.on(batch), source, rotation.work);
    rotation.module.kernel("increment")(linear(cells, 64).on(batch), rotation.field, source, cells);
    batch.submit();
    batch.wait_for_compiler();
    has_had_shadow |= rotation.has_shadow();
  }
  CHECK(has_had_shadow);
  CHECK(rotation.field.to_host().back() == rotation.expected.back());
}

TEST_CASE("a slice that begins within its buffer gets no shadow") {
  Rotation rotation;
  Buffer<int> whole(cells + 4);
  for (int i = 0; i < 150; ++i) {
    rotation.module.kernel("increment")(linear(cells, 64).on(*rotation.batch), rotation.work,
                                        whole.subspan(4, cells), cells);
    rotation.module.kernel("rotate")(linear(cells, 64).on(*rotation.batch), whole.subspan(4, cells),
                                     rotation.work, cells);
    rotation.batch->submit();
    rotation.batch->wait_for_compiler();
    REQUIRE(!rotation.has_shadow());
  }
  CHECK(whole.to_host().back() == 150);
}

TEST_CASE("a shadow takes only memory that is to spare, and gives it back") {
  if (!in_child({"PTXBIND_DRIVER=sim:memory=64"})) return;
  Rotation rotation;
  rotation.run(1);
  const std::size_t before = free_bytes();
  SECTION("it is not made if memory is short") {
    const Buffer<char> most = Buffer<char>::uninitialized(before / 8 * 7);
    const std::size_t left = free_bytes();
    for (int i = 0; i < 200; ++i) {
      rotation.run(1);
      REQUIRE(free_bytes() == left);
    }
  }
  SECTION("it goes") {
    rotation.run_into_shadow(GENERATE(5, 6));
    REQUIRE(free_bytes() < before);
    SECTION("when an allocation needs it") {
      const Buffer<char> all = Buffer<char>::uninitialized(before);
      rotation.run(5);
    }
    SECTION("when another library has taken most of the rest") {
      cuda::Address taken = 0;
      raw().cuMemAlloc(&taken, before / 8 * 7);
      rotation.run(130);
      raw().cuMemFree(taken);
      CHECK(free_bytes() == before);
    }
    SECTION("with the batch") {
      rotation.batch.reset();
      CHECK(free_bytes() == before);
    }
  }
  CHECK(rotation.field.to_host() == rotation.expected);
}

TEST_CASE("a large fill or copy joins a kernel that has narrower elements") {
  constexpr int count = 1 << 18;
  const Module module = Module::from_ptx(shift_kernels);
  Buffer<int> first(count), second(count), third(count);
  Batch batch(Stream(), {.tune = false});
  for (std::int64_t step = 0; step < 6; ++step) {
    first.slice().as<std::int64_t>().fill(step << 32 | 7, batch);
    second.copy_from(first, batch);
    module.kernel("increment")(linear(count, 512).on(batch), third, second, count);
    batch.submit();
    batch.wait_for_compiler();
  }
  CHECK_THAT(batch.explain(), mentions("3 launches in 1 steps"));
  std::vector<int> expected(count, 8);
  for (int i = 1; i < count; i += 2) expected[i] = 6;
  const bool is_right = third.to_host() == expected;
  CHECK(is_right);
}

TEST_CASE("several stencils in place share a graph, and leave the contents where the last one wrote them") {
  const int rotations = GENERATE(2, 3);
  Rotation rotation(/*margin=*/5);
  const auto step = [&] {
    for (int i = 1; i < rotations; ++i) rotation.note(*rotation.batch);
    rotation.run(1);
  };
  const auto graph_launches = [] {
    return on_real_gpu() ? 0 : SIMULATOR(ptxbind_sim_call_count)("cuGraphLaunch");
  };
  int steps_with_shadows = 0;
  for (int i = 0; i < 300 && steps_with_shadows < 7; ++i) {
    const std::uint64_t before = graph_launches();
    step();
    if (!rotation.has_shadow()) continue;
    CHECK(graph_launches() <= before + 1);
    if (++steps_with_shadows % 3 == 1) CHECK(rotation.field.to_host() == rotation.expected);
  }
  CHECK(steps_with_shadows == 7);
}

TEST_CASE("a step's own read finds what its stencils in place wrote") {
  preload(std::span<const Module>());
  const int rotations = GENERATE(1, 2, 3);
  Rotation rotation;
  bool has_had_shadow = false;
  for (int step = 0; step < 60; ++step) {
    for (int i = 0; i < rotations; ++i) rotation.note(*rotation.batch);
    REQUIRE(rotation.field.read(*rotation.batch).get() == rotation.expected);
    rotation.batch->wait_for_compiler();
    has_had_shadow |= rotation.has_shadow();
  }
  CHECK(has_had_shadow);
}
