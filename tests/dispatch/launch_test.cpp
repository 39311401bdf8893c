#include <atomic>
#include <climits>
#include <thread>

#include "basics.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;
using test::counting;

TEST_CASE("a wrapper launches its kernel") {
  const int n = GENERATE(1, 255, 256, 1000);
  const Buffer<float> x(counting<float>(n));
  Buffer<float> y(std::vector<float>(n, 1));
  kernels::axpy(linear(n), 2.0F, x, y, n);
  const std::vector<float> result = y.to_host();
  for (int i = 0; i < n; ++i) REQUIRE(result[i] == 2.0F * i + 1);
}

TEST_CASE("an empty range launches nothing") {
  Buffer<int> value(1);
  kernels::increment(linear(0), value, 1);
  kernels::increment(tiled(4, 0, 4), value, 1);
  CHECK(value.to_host()[0] == 0);
}

TEST_CASE("tiled covers each cell once, whatever the shape") {
  const auto [nx, ny, nz] =
      GENERATE(table<int, int, int>({{33, 9, 3}, {1, 1, 700}, {1000, 1, 1}, {2, 300, 1}, {1, 1, 70000}}));
  Buffer<int> counts(nx * ny * nz);
  kernels::count_cells(tiled(nx, ny, nz), counts, nx, ny, nz);
  CHECK(counts.to_host() == std::vector<int>(nx * ny * nz, 1));
}

TEST_CASE("an integer that does not fit its parameter is an error") {
  Buffer<long long> out(5);
  kernels::store_integers({}, out, -128L, 65535U, std::size_t{INT_MAX}, 7, true);
  CHECK(out.to_host() == std::vector<long long>{-128, 65535, INT_MAX, 7, 1});
  CHECK_THROWS_WITH(kernels::store_integers({}, out, -129, 0, 0, 0, false),
                    mentions("argument 2") && mentions("-129"));
  CHECK_THROWS_WITH(kernels::store_integers({}, out, 0, 65536, 0, 0, false), mentions("65536"));
  CHECK_THROWS_WITH(kernels::store_integers({}, out, 0, 0, 1U << 31, 0, false), mentions("2147483648"));
  CHECK_THROWS_WITH(kernels::store_integers({}, out, 0, 0, 0, -1, false), mentions("cannot hold -1"));
}

TEST_CASE("a launch past a limit names the limit and the value") {
  Buffer<int> v(1);
  CHECK_THROWS_WITH(kernels::increment(linear(1ULL << 40), v, 1),
                    mentions("4294967296") && mentions("2147483647"));
  CHECK_THROWS_WITH(kernels::increment({.grid = {1, 65536}}, v, 1), mentions("65536") && mentions("65535"));
  CHECK_THROWS_WITH(kernels::increment({.block = {64, 32}}, v, 1), mentions("2048") && mentions("1024"));
  CHECK_THROWS_WITH(kernels::increment(linear(10, 0), v, 1), mentions("block of 0x1x1"));
  CHECK_THROWS_WITH(kernels::increment({.shared_bytes = 1 << 20}, v, 1),
                    mentions("1048576") && mentions("shared"));
  CHECK_THROWS_WITH(kernels::narrow_blocks(linear(128, 128), v, 1),
                    mentions("128") && mentions("limit of 64"));
  CHECK_THROWS_WITH(kernels::increment({.grid = 3, .cluster = 2}, v, 1), mentions("clusters"));
  CHECK_THROWS_WITH(kernels::increment({.grid = 1'000'000, .block = 1024, .cooperative = true}, v, 1),
                    mentions("1000000 blocks"));
  CHECK_THROWS_WITH(linear(-1), mentions("negative"));
  CHECK(v.to_host()[0] == 0);
}

TEST_CASE("the block follows the kernel's own bounds") {
  Buffer<int> widths(300);
  kernels::narrow_blocks(GENERATE(linear(300), occupying(300)), widths, 300);
  CHECK(widths.to_host() == std::vector<int>(300, 64));
}

TEST_CASE("a block that the PTX requires is used, and enforced") {
  const Kernel kernel = Module::from_ptx(R"(.version 6.0 .target sm_50 .address_size 64
    .visible .entry width(.param .u64 out) .reqntid 512 {
      .reg .b32 %w; .reg .b64 %p;
      ld.param.u64 %p, [out]; mov.u32 %w, %ntid.x; st.u32 [%p], %w; ret; })")
                            .kernel("width");
  Buffer<int> out(1);
  kernel(linear(10), out);
  CHECK(out.to_host()[0] == 512);
  CHECK_THROWS_WITH(kernel(linear(10, 32), out), mentions("requires a block of 512x1x1"));
}

TEST_CASE("dynamic shared memory reaches the device's limit") {
  const std::size_t n = Device::current().max_shared_bytes() / sizeof(int);
  std::vector<int> values = counting<int>(n);
  Buffer<int> buffer(values);
  kernels::reverse_through_shared({.block = 256, .shared_bytes = n * sizeof(int)}, buffer, n);
  std::reverse(values.begin(), values.end());
  CHECK(buffer.to_host() == values);
}

TEST_CASE("a large parameter arrives whole") {
  kernels::Large large{};
  std::iota(std::begin(large.values), std::end(large.values), 1);
  Buffer<int> sum(1);
  kernels::sum_large({}, sum, large);
  CHECK(sum.to_host()[0] == 500500);
}

TEST_CASE("parameters may fill 32,764 bytes") {
  const Kernel kernel = Module::from_ptx(R"(.version 8.1 .target sm_70 .address_size 64
    .visible .entry last(.param .u64 out, .param .align 4 .b8 values[32756]) {
      .reg .b32 %v; .reg .b64 %p;
      ld.param.u64 %p, [out]; ld.param.u32 %v, [values+32752]; st.u32 [%p], %v; ret; })")
                            .kernel("last");
  std::array<int, 8189> values{};
  Buffer<int> out(1);
  Batch batch;
  for (int i = 0; i < 8; ++i) {
    values.back() = i;
    kernel(Launch{}.on(batch), out, values);
    CHECK(out.to_host()[0] == i);
    batch.wait_for_compiler();
  }
}

TEST_CASE("a cooperative grid synchronises") {
  NEEDS_GPU();
  const int blocks = kernels::basics_module.kernel("shift_across_grid").resident_blocks(32);
  Buffer<int> values(blocks);
  Buffer<int> out(blocks);
  kernels::shift_across_grid({.grid = blocks, .block = 32, .cooperative = true}, values, out);
  std::vector<int> expected = counting<int>(blocks, 1);
  expected.back() = 0;
  CHECK(out.to_host() == expected);
}

TEST_CASE("blocks run in clusters") {
  SKIP_UNLESS(test::on_real_gpu() && Device::current().capability() >= 90,
              "needs a GPU of compute capability 9.0");
  Buffer<int> ranks(16);
  kernels::store_cluster_rank({.grid = 8, .cluster = 4}, ranks);
  CHECK(ranks.subspan(0, 8).to_host() == std::vector{0, 1, 2, 3, 0, 1, 2, 3});
  kernels::store_cluster_rank({.grid = 16, .cluster = 16}, ranks);
  CHECK(ranks.to_host() == counting<int>(16));
  Buffer<int> paired(700);
  kernels::in_pairs(linear(700), paired, 700);
  CHECK(paired.subspan(255, 2).to_host() == std::vector{0, 1});
}

TEST_CASE("textures are read") {
  const Buffer<float> texels(counting<float>(64 * 4));
  CHECK_THROWS_WITH(Texture(texels, {.width = 65, .height = 4}), mentions("equal rows"));
  CHECK_THROWS_WITH(Texture(Buffer<double>(4)), mentions("32 bits"));
  const Texture line(texels);
  const Texture image(texels, {.width = 60, .height = 4, .interpolate = true});
  NEEDS_GPU();
  Buffer<float> out(8);
  kernels::fetch_texels({.block = 8}, out, line);
  CHECK(out.to_host() == counting<float>(8));
  kernels::sample_image({}, out, image, 3.0F, 2.5F);
  CHECK(out.to_host()[0] == 2 * 64 + 2.5F);
}

TEST_CASE("many threads with no context make the first launch at once") {
  if (!test::in_child()) return;
  constexpr int threads = 8;
  constexpr int launches = 200;
  std::atomic<int> right{0};
  std::vector<std::thread> running;
  running.reserve(threads);
  for (int t = 0; t < threads; ++t) {
    running.emplace_back([&, t] {
      const Stream stream;
      Buffer<int> counts(t + 1);
      for (int i = 0; i < launches; ++i) kernels::increment(linear(t + 1).on(stream), counts, t + 1);
      right += counts.to_host() == std::vector<int>(t + 1, launches) ? 1 : 0;
    });
  }
  for (std::thread& thread : running) thread.join();
  CHECK(right == threads);
}
