// Small reads, which a kernel hands to a polling host.
#include <thread>

#include "helpers.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

void start_polling() {
  const Buffer<int> value(1);
  for (int i = 0; i < 20; ++i) value.get(0);
}

std::uint64_t calls_of(const char* name) { return SIMULATOR(ptxbind_sim_call_count)(name); }

}  // namespace

TEST_CASE("small reads of any size and alignment give the right bytes") {
  start_polling();
  Batch batch(any_stream());
  const auto bytes = counting<std::uint8_t>(9000);
  const Buffer<std::uint8_t> buffer(bytes);
  for (const int offset : {0, 1, 3}) {
    for (const int size : {1, 2, 3, 4, 5, 8, 131, 1025, 8191, 8192, 8193}) {
      const std::vector expected(&bytes[offset], &bytes[offset + size]);
      CHECK(buffer.subspan(offset, size).to_host() == expected);
      CHECK(buffer.subspan(offset, size).read(batch).get() == expected);
      CHECK(buffer.subspan(offset, size).read(batch.stream()).get() == expected);
    }
  }
  CHECK(buffer.subspan(8999).get(0) == bytes.back());
}

TEST_CASE("one value can be read, and an index past the end is refused") {
  const Buffer<double> values{1.5, 0, -2.5};
  const PendingRead<double> read = values.read({});
  CHECK(values.get(2) == -2.5);
  CHECK(read.get(0) == 1.5);
  CHECK(read.get(1) == 0);
  CHECK_THROWS_WITH(values.get(3), mentions("element 3 does not lie within 3"));
  CHECK_THROWS_WITH(read.get(3), mentions("element 3 does not lie within 3"));
}

TEST_CASE("a step and its reads are one graph, with no copy, wait or patch") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  start_polling();
  Batch batch(any_stream(), {.tune = false});
  Buffer<int> first(1);
  Buffer<int> second(1);
  const auto step = [&](int i) {
    kernels::add_one(linear(1).on(batch), first, 1);
    kernels::add(linear(1, 1).on(batch), second, 2);
    const auto one = first.read(batch);
    const auto other = second.read(batch);
    CHECK(other.get(0) == 2 * (i + 1));
    CHECK(one.get(0) == i + 1);
  };
  repeat(batch, 10, step);
  const auto counts = [] {
    return std::vector{calls_of("cuMemcpyDtoHAsync"), calls_of("cuStreamSynchronize"),
                       calls_of("cuEventSynchronize"), calls_of("cuGraphExecKernelNodeSetParams"),
                       calls_of("cuGraphLaunch")};
  };
  auto expected = counts();
  ++expected.back();
  step(10);
  CHECK(counts() == expected);
}

TEST_CASE("a read sees the work before it and none after, however many are outstanding") {
  start_polling();
  Batch batch(any_stream());
  Buffer<int> value(1);
  std::vector<PendingRead<int>> reads;
  repeat(batch, 12, [&](int /*step*/) {
    kernels::add_one(linear(1).on(batch), value, 1);
    for (int i = 0; i < 10; ++i) reads.push_back(value.read(batch));
    value.read(batch);  // never collected
  });
  for (int i = 0; i < 120; ++i) CHECK(reads[i].get(0) == i / 10 + 1);
}

TEST_CASE("when a read arrives, all the work before it has ended") {
  start_polling();
  Batch batch(any_stream());
  auto slow = Buffer<unsigned>::pinned(2);
  const std::span<unsigned> seen = slow.host_span();
  Buffer<int> value(1);
  repeat(batch, 12, [&](int i) {
    kernels::slow_set(linear(1).on(batch), slow, i + 1, static_cast<float>(slow_rounds()) / 10);
    kernels::add_one(linear(1).on(batch), value, 1);
    CHECK(value.read(batch).get(0) == i + 1);
    CHECK(seen[0] == i + 1U);
  });
}

TEST_CASE("several threads may collect one read") {
  start_polling();
  Batch batch(any_stream());
  Buffer<int> value{41};
  kernels::add_one(linear(1).on(batch), value, 1);
  const PendingRead<int> read = value.read(batch);
  int other = 0;
  std::thread thread([&] { other = read.get(0); });
  CHECK(read.get(0) == 42);
  thread.join();
  CHECK(other == 42);
}

TEST_CASE("a fault reaches whoever polls for a read") {
  if (!in_child()) return;
  start_polling();
  Batch batch{Stream()};
  const Buffer<int> value(1);
  kernels::add(linear(1).on(batch), device_ptr(reinterpret_cast<int*>(16)), 1);
  CHECK_THROWS_WITH(value.read(batch).get(), mentions("ILLEGAL_ADDRESS"));
}

TEST_CASE("a read that failed once it was queued does not land in a later one") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  const Stream first(Stream::Mode::non_blocking);
  const Stream second(Stream::Mode::non_blocking);
  const Buffer<int> ones(std::vector(4096, 1));
  const Buffer<int> twos(std::vector(4096, 2));
  int failures = 0;
  for (unsigned nth = 1; nth < 16; ++nth) {
    try {
      SIMULATOR(ptxbind_sim_fail_call)(nth, static_cast<int>(cuda::Status::out_of_memory));
      const PendingRead<int> read = ones.read(first);
      SIMULATOR(ptxbind_sim_fail_call)(0, 0);
    } catch (const Error&) {
      ++failures;
    }
    const PendingRead<int> read = twos.read(second);
    second.synchronize();
    first.synchronize();
    CHECK(read.get(0) == 2);
  }
  CHECK(failures > 0);
}

TEST_CASE("once a module can print, a read waits through the driver, which prints") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  start_polling();
  Module::from_ptx(R"(.version 6.0
.target sm_50
.address_size 64
.extern .func (.param .b32 status) vprintf(.param .b64 format, .param .b64 values);
.visible .entry idle() { ret; }
)")
      .image();
  const std::uint64_t waits = calls_of("cuEventSynchronize");
  CHECK(Buffer<int>{3}.get(0) == 3);
  CHECK(calls_of("cuEventSynchronize") == waits + 1);
}

TEST_CASE("a read may arrive before the kernels after its value, but no other use of their buffers does") {
  if (!in_child()) return;
  start_polling();
  const Stream stream(Stream::Mode::non_blocking);
  const Stream other(Stream::Mode::non_blocking);
  Batch batch(stream, {.merge = false, .fuse = false, .tune = false});
  Buffer<int> value(1);
  Buffer<int> cleared(1);
  Buffer<unsigned> slow(2);
  const auto step = [&](int i) {
    cleared.fill(0, batch);
    kernels::add_one(linear(1).on(batch), value, 1);
    kernels::slow_set(linear(1, 1).on(batch), slow, i, static_cast<float>(slow_rounds()));
    CHECK(value.read(batch).get(0) == i + 1);
  };
  repeat(batch, 8, step);
  step(8);
  if (on_real_gpu()) CHECK_FALSE(stream.done());
  SECTION("another stream") { CHECK(slow.read(other).get(0) == 8); }
  SECTION("another batch") {
    Batch second(other);
    CHECK(slow.read(second).get(0) == 8);
  }
  SECTION("other code") { CHECK(read_through_driver(reinterpret_cast<cuda::Address>(slow.data())) == 8); }
  SECTION("other code that already has the address") {
    const auto address = reinterpret_cast<cuda::Address>(slow.data());
    step(9);
    CHECK(read_through_driver(address) == 9);
  }
}

TEST_CASE("a buffer that another stream uses is read by a copy, which needs no multiprocessor") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  preload();
  const Stream busy(Stream::Mode::non_blocking);
  const Stream watcher(Stream::Mode::non_blocking);
  Buffer<int> value(1);
  kernels::add_one(linear(1).on(busy), value, 1);
  CHECK(value.read(busy).get(0) == 1);
  CHECK(calls_of("cuMemcpyDtoHAsync") == 0);
  CHECK(value.read(watcher).get(0) == 1);
  CHECK(calls_of("cuMemcpyDtoHAsync") == 1);
}

TEST_CASE("a read needs no multiprocessor while a kernel on another stream holds them all") {
  NEEDS_GPU();
  if (!in_child()) return;
  preload();
  const Stream busy(Stream::Mode::non_blocking);
  const Stream reader(Stream::Mode::non_blocking);
  Buffer<int> flags(2);
  const Buffer<int> value{7};
  CHECK(value.get(0) == 7);
  // It polls with an atomic, since every wait covers a kernel that has volatile accesses.
  const Module module = Module::from_ptx(R"(.version 6.3
.target sm_70
.address_size 64
.visible .entry spin(.param .u64 flags) {
  .reg .b64 %flags;
  .reg .b32 %raised, %waits;
  .reg .pred %goes_on;
  ld.param.u64 %flags, [flags];
  mov.u32 %waits, 0;
again:
  nanosleep.u32 1000000;
  atom.global.add.u32 %raised, [%flags], 0;
  add.u32 %waits, %waits, 1;
  setp.lt.u32 %goes_on, %waits, 5000;
  setp.eq.and.u32 %goes_on, %raised, 0, %goes_on;
  @%goes_on bra again;
  st.global.u32 [%flags+4], %raised;
}
)");
  const Kernel spin = module.kernel("spin");
  spin(Launch{.grid = spin.resident_blocks(512), .block = 512}.on(busy), flags);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  CHECK(value.get(0) == 7);
  CHECK(value.read(reader).get(0) == 7);
  CHECK_FALSE(busy.done());
  flags.subspan(0, 1).upload(std::array{1}, reader);
  CHECK(flags.get(1) == 1);
}

TEST_CASE("a read is a copy beside a stream that other code has") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  preload();
  const Stream other(Stream::Mode::non_blocking);
  const Buffer<int> value{7};
  CHECK(value.get(0) == 7);
  CHECK(calls_of("cuMemcpyDtoHAsync") == 0);
  other.native();
  CHECK(value.get(0) == 7);
  CHECK(value.read({}).get(0) == 7);
  CHECK(calls_of("cuMemcpyDtoHAsync") == 2);
}
