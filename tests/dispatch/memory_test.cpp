#include <array>
#include <optional>
#include <set>
#include <thread>

#include "basics.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;
using test::counting;

TEST_CASE("buffers are made from sizes and ranges") {
  CHECK(Buffer<double>(3).to_host() == std::vector<double>(3));
  CHECK(Buffer(std::array{1, 2, 3}).to_host() == std::vector{1, 2, 3});
  CHECK(Buffer<bool>{true, false}.to_host() == std::vector{true, false});
  CHECK(Buffer<int>(0).to_host().empty());
  CHECK(Buffer<int>::uninitialized(5).size() == 5);
  CHECK_THROWS_WITH(Buffer<int>(-1), mentions("negative"));
  CHECK_THROWS_WITH(Buffer<int>(SIZE_MAX / 2), mentions("64 bits"));
}

TEST_CASE("running out of memory is an error, and the next allocation works") {
  CHECK_THROWS_WITH(Buffer<char>(std::size_t{1} << 45),
                    mentions("35184372088832 bytes") && mentions("OUT_OF_MEMORY"));
  CHECK(Buffer<char>(1).to_host()[0] == 0);
}

TEST_CASE("a slice keeps its buffer alive") {
  Slice<int> slice = Buffer<int>(counting<int>(10)).subspan(2, 6).subspan(1);
  kernels::increment(linear(5), slice, 5);
  CHECK(slice.to_host() == counting<int>(5, 4));
  CHECK(slice.as<char>().size() == 20);
  CHECK_THROWS_WITH(slice.as<double>(), mentions("whole number"));
  CHECK_THROWS_WITH(slice.subspan(3, 3), mentions("does not lie within 5"));
  CHECK_THROWS_WITH(slice.subspan(2, SIZE_MAX), mentions("does not lie within 5"));
  CHECK_THROWS_WITH(slice.subspan(6), mentions("does not lie within 5"));
}

TEST_CASE("a pointer member takes no slice whose buffer ends with the statement") {
  const auto refused = mentions("freed at the end of the statement");
  const auto returned_slice = []() -> Slice<int> { return Buffer<int>(8); };
  DevicePointer<const int> member = nullptr;
  CHECK_THROWS_WITH(member = Buffer<int>(8).slice(), refused);
  CHECK_THROWS_WITH(member = Buffer<int>(8).subspan(2), refused);
  CHECK_THROWS_WITH(member = Buffer<int>(8).subspan(2, 4).subspan(1).subspan(1, 1), refused);
  CHECK_THROWS_WITH(member = Buffer<float>(8).slice().as<int>(), refused);
  CHECK_THROWS_WITH(member = returned_slice(), refused);
  CHECK_THROWS_WITH(member = returned_slice().subspan(1), refused);
  CHECK(member.address() == 0);

  const Slice<int> kept = returned_slice();
  const auto start = reinterpret_cast<std::uint64_t>(kept.data());
  CHECK((member = kept).address() == start);
  CHECK((member = kept.subspan(2).subspan(1).as<int>()).address() == start + 3 * sizeof(int));
  CHECK((member = Buffer<int>().slice()).address() == 0);
  CHECK(kept.size() == 8);
}

TEST_CASE("a moved-from buffer is empty") {
  Buffer<int> first(4);
  const Buffer<int> second = std::move(first);
  CHECK(first.empty());  // NOLINT(bugprone-use-after-move)
  CHECK(second.size() == 4);
}

TEST_CASE("copies check sizes and overlap before they write") {
  Buffer<int> buffer(counting<int>(8));
  CHECK_THROWS_WITH(buffer.upload(counting<int>(7)), mentions("7 elements") && mentions("buffer of 8"));
  CHECK_THROWS_WITH(buffer.copy_from(Buffer<int>(9)), mentions("9 elements"));
  CHECK_THROWS_WITH(buffer.subspan(0, 4).copy_from(buffer.subspan(3, 4)), mentions("overlap"));
  buffer.subspan(0, 4).copy_from(buffer.subspan(4, 4));
  CHECK(buffer.to_host() == std::vector{4, 5, 6, 7, 4, 5, 6, 7});
}

TEMPLATE_TEST_CASE("fills and copies work for elements of any size", "", (std::array<char, 1>),
                   (std::array<char, 2>), (std::array<char, 3>), (std::array<char, 4>), (std::array<char, 8>),
                   (std::array<char, 12>), (std::array<char, 16>)) {
  const std::size_t n = GENERATE(37, 300'000);
  const bool batched = GENERATE(false, true);
  Batch batch;
  const Queue queue = batched ? Queue(batch) : Queue();
  TestType value{};
  std::iota(value.begin(), value.end(), 1);
  Buffer<TestType> filled(n + 2);
  Buffer<TestType> copy(n + 2);
  filled.subspan(1, n).fill(value, queue);
  copy.copy_from(filled, queue);
  std::vector<TestType> expected(n + 2, value);
  expected.front() = expected.back() = {};
  CHECK((copy.to_host() == expected));
}

TEST_CASE("queued uploads take their bytes at once, and queued reads keep their place") {
  const Stream stream(Stream::Mode::non_blocking);
  Buffer<unsigned> delay(1);
  Buffer<int> buffer(3);
  Buffer<int> source = Buffer<int>::pinned(3);
  const std::span<int> host = source.host_span();
  host[0] = 5;
  kernels::slow_store(Launch{}.on(stream), delay, 1, test::slow_rounds());
  buffer.upload(host, stream);
  host[0] = 9;
  const PendingRead<int> before = buffer.read(stream);
  kernels::increment(linear(3).on(stream), buffer, 3);
  CHECK(buffer.to_host() == std::vector{6, 1, 1});
  CHECK(before.get() == std::vector{5, 0, 0});
}

TEST_CASE("pinned and managed buffers are shared with the host") {
  Buffer<unsigned> buffer =
      GENERATE(true, false) ? Buffer<unsigned>::pinned(2) : Buffer<unsigned>::managed(2);
  const Stream stream(Stream::Mode::non_blocking);
  buffer.host_span()[1] = 4;
  kernels::slow_store(Launch{}.on(stream), buffer, 3, test::slow_rounds());
  CHECK(buffer.host_span()[0] == 3);
  CHECK(buffer.to_host() == std::vector<unsigned>{3, 4});
  CHECK_THROWS_WITH(Buffer<int>(1).host_span(), mentions("pinned or managed"));
}

TEST_CASE("another library's memory is passed with device_ptr") {
  Buffer<int> any(1);
  cuda::Address address = 0;
  test::raw().cuMemAlloc(&address, sizeof(int));
  test::raw().cuMemsetD32Async(address, 41, 1, nullptr);
  kernels::increment(linear(1), device_ptr(reinterpret_cast<int*>(address)), 1);
  int value = 0;
  test::raw().cuMemcpyDtoHAsync(&value, address, sizeof value, nullptr);
  synchronize();
  test::raw().cuMemFree(address);
  CHECK(value == 42);
}

TEST_CASE("a span that would pass the last address promises nothing") {
  Buffer<int> buffer(4);
  CHECK(device_span(buffer.data(), 4).reference().promised_bytes == 16);
  for (const std::size_t count : {SIZE_MAX - 1, SIZE_MAX / 4, SIZE_MAX / 4 + 2})
    CHECK(device_span(buffer.data(), count).reference().promised_bytes == 0);
}

TEST_CASE("a thread's own stream does not share working memory with that of a thread that has ended") {
  if (!test::in_child({"PTXBIND_DRIVER=sim"})) return;
  std::set<std::uint64_t> addresses;
  std::set<std::thread::id> ids;
  constexpr std::size_t threads = 8;
  for (std::size_t i = 0; i < threads; ++i) {
    std::thread([&] {
      const Stream per_thread = Stream::borrow(reinterpret_cast<CUstream_st*>(2));
      for (int use = 0; use < 2; ++use) addresses.insert(detail::scratch(per_thread, 64).reference().address);
      ids.insert(std::this_thread::get_id());
    }).join();
  }
  CHECK(addresses.size() == threads);
  CHECK(SIMULATOR(ptxbind_sim_call_count)("cuMemFree") == threads - ids.size());
}

TEST_CASE("texture options that CUDA would ignore are refused") {
  using Edge = TextureOptions::Edge;
  const Buffer<float> floats(8);
  const Buffer<unsigned char> bytes(32);
  const Edge edge = GENERATE(Edge::wrap, Edge::mirror);
  CHECK_THROWS_WITH(Texture(floats, {.width = 8, .height = 1, .edge = edge}),
                    mentions("normalized_coordinates"));
  CHECK_NOTHROW(Texture(floats, {.width = 8, .height = 1, .edge = edge, .normalized_coordinates = true}));
  CHECK_THROWS_WITH(Texture(floats, {.edge = edge}), mentions("tex1Dfetch"));
  CHECK_THROWS_WITH(Texture(floats, {.interpolate = true}), mentions("tex1Dfetch"));
  CHECK_THROWS_WITH(Texture(floats, {.normalized_values = true}), mentions("8 or 16 bits"));
  CHECK_THROWS_WITH(Texture(bytes, {.width = 32, .interpolate = true}), mentions("normalized_values"));
}

TEST_CASE("an error has a kind") {
  const auto kind_of = [](const auto& action) {
    try {
      action();
    } catch (const Error& error) {
      return std::optional(error.kind());
    }
    return std::optional<Error::Kind>();
  };
  CHECK(kind_of([] { Buffer<int>(1).subspan(2, 1); }) == Error::Kind::refused);
  CHECK(kind_of([] { Buffer<char>::uninitialized(std::size_t{1} << 45); }) == Error::Kind::out_of_memory);
  CHECK(kind_of([] {
          Module::from_ptx(".version 8.8 .target sm_121a .address_size 64 .entry k() { ret; }").image();
        }) == Error::Kind::driver);
}
