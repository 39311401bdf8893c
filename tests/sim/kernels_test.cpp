// Compiled CUDA kernels against plain C++. The same tests run on the simulator and on a GPU.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include <ptxbind/ptxbind.hpp>

#include "base/files.hpp"
#include "base/process.hpp"
#include "support/test.hpp"

namespace ptxbind::test {
namespace {

Module built(const std::string& name) {
  return Module::from_ptx(read_file(build_path("tests/sim/" + name + ".ptx")), name);
}

/// Runs the test case once for each build.
Kernel language_kernel(const char* name) {
  return built(GENERATE("language", "language_debug")).kernel(name);
}
Kernel library_kernel(const char* name) {
  return built(GENERATE("libraries_75", "libraries_90")).kernel(name);
}

template <class Function>
auto tabulate(int count, const Function& function) {
  std::vector<decltype(function(0))> values(count);
  for (int i = 0; i < count; ++i) values[i] = function(i);
  return values;
}

/// Checks a kernel that writes one int for each thread.
template <class Function>
void check_each_thread(const Kernel& kernel, const Launch& launch, const Function& expected) {
  const auto volume = [](const Dim3& extent) { return static_cast<int>(extent.x * extent.y * extent.z); };
  Buffer<int> out(volume(launch.grid) * volume(launch.block));
  kernel(launch, out);
  CHECK(out.to_host() == tabulate(static_cast<int>(out.size()), expected));
}

int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

}  // namespace

TEST_CASE("threads know their place on all three axes") {
  NEEDS_NVCC();
  check_each_thread(language_kernel("coordinates"), {.grid = {3, 2, 4}, .block = {5, 3, 7}},
                    [](int i) { return i; });
}

TEST_CASE("lanes leave a loop at different times") {
  NEEDS_NVCC();
  check_each_thread(language_kernel("collatz"), linear(3000, 100), [](int i) {
    int count = 0;
    for (long long n = i + 1; n != 1; ++count) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    return count;
  });
}

TEST_CASE("functions recurse to a different depth in each lane") {
  NEEDS_NVCC();
  check_each_thread(language_kernel("recurse"), linear(96, 48), [](int i) { return fibonacci(i % 12); });
}

TEST_CASE("structs are passed and returned by value") {
  NEEDS_NVCC();
  check_each_thread(language_kernel("pass_structs"), linear(64, 64),
                    [](int i) { return 7 + i + 10 * (i % 3 + 1); });
}

TEST_CASE("function pointers and virtual functions are called") {
  NEEDS_NVCC();
  check_each_thread(language_kernel("call_indirectly"), linear(64, 64),
                    [](int i) { return (i % 2 == 0 ? 2 : -1) * (i % 3 == 0 ? i * i : i * i / 2); });
}

TEST_CASE("generic pointers reach local, shared and global memory") {
  NEEDS_NVCC();
  check_each_thread(language_kernel("use_every_space"), linear(192, 64).with_shared(64 * sizeof(int)),
                    [](int i) {
                      return (i % 4 == 0 ? i % 8 : i % 4 * 1000) + std::array{2, 3, 5, 7, 11}[i % 5] + 200;
                    });
}

TEST_CASE("vectors are loaded and stored with cache hints") {
  NEEDS_NVCC();
  const Buffer<float> in(tabulate(256, [](int i) { return static_cast<float>(i); }));
  Buffer<float> out(256);
  language_kernel("reverse_vectors")(linear(64, 32), in, out);
  CHECK(out.to_host() == tabulate(256, [](int i) { return static_cast<float>(i ^ 3); }));
}

TEST_CASE("a sum uses shuffles, barriers and a counter of finished blocks") {
  NEEDS_NVCC();
  constexpr int count = 50001;
  const Buffer<int> in(tabulate(count, [](int i) { return i; }));
  Buffer<int> partial(count / 256 + 1);
  Buffer<unsigned> finished(1);
  Buffer<int> total(1);
  language_kernel("sum")(linear(count, 256), in, count, partial, finished, total);
  CHECK(total.to_host()[0] == count / 2 * count);
}

TEST_CASE("every lane gets through a spin lock") {
  NEEDS_NVCC();
  Buffer<int> lock(1);
  Buffer<int> counter(1);
  language_kernel("count_under_lock")(linear(384, 96), lock, counter);
  CHECK(counter.to_host()[0] == 384);
}

TEST_CASE("lanes shuffle with each other from both sides of a branch") {
  NEEDS_NVCC();
  check_each_thread(language_kernel("shuffle_on_both_sides"), linear(64, 64),
                    [](int i) { return i % 2 == 0 ? (i + 1) * 100 : -(i - 1) * 10 - 1; });
}

TEST_CASE("votes and barriers do not wait for threads that have exited") {
  NEEDS_NVCC();
  check_each_thread(language_kernel("vote_after_exits"), linear(96, 96), [](int i) {
    return i < 32 ? 0x11111111 + 20 : i < 40 ? 0x11 + 20 : 0;
  });
}

TEST_CASE("warps hand data over through named barriers") {
  NEEDS_NVCC();
  Buffer<int> out(128);
  language_kernel("hand_over")(linear(64, 64), out);
  CHECK(out.to_host() == tabulate(128, [](int i) { return i; }));
}

TEST_CASE("the math library is as accurate as the host's") {
  NEEDS_NVCC();
  const auto inputs = tabulate(64, [](int i) { return 0.75 + i / 16.0; });
  Buffer<double> out(8 * inputs.size());
  language_kernel("evaluate")(linear(64, 64), Buffer<double>(inputs), out);
  const auto results = out.to_host();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const double a = inputs[i];
    const double expected[] = {
        std::pow(a, 1.7),  std::sin(a * 1e6), std::log(a) + std::exp(a), std::erf(a) + std::atan(a),
        std::pow(a, 1.7F), std::cos(a),       std::log(a) + std::exp(a), std::cbrt(a) + std::tanh(a)};
    for (std::size_t k = 0; k < 8; ++k)
      CHECK(results[8 * i + k] == Approx(expected[k]).epsilon(k < 4 ? 1e-14 : 1e-6));
  }
}

TEST_CASE("kernels allocate from the heap and on the stack") {
  NEEDS_NVCC();
  check_each_thread(language_kernel(GENERATE("use_heap", "use_stack")), linear(256, 64),
                    [](int i) { return (i % 7 + 1) * (i % 7 + 2) / 2; });
}

TEST_CASE("the clock advances") {
  NEEDS_NVCC();
  Buffer<long long> elapsed(1);
  language_kernel("wait_a_while")(linear(1, 1), elapsed);
  CHECK(elapsed.to_host()[0] >= 10000);
}

TEST_CASE("printf writes to standard output") {
  NEEDS_NVCC();
  if (std::getenv("PTXBIND_TEST_PRINTS") != nullptr) {
    Stream stream;
    built("language").kernel("greet")(linear(1, 1).on(stream), -42, 3.14159);
    stream.synchronize();
    return;
  }
  const Outcome child = run({std::filesystem::read_symlink("/proc/self/exe"), "printf writes*"},
                            {"PTXBIND_TEST_PRINTS=1", "PTXBIND_TEST_CHILD=1"});
  CHECK_THAT(child.output, mentions("[-42| 3.14|text|123456789ab|x|7   |100%]\n"));
}

TEST_CASE("a failed assert is an error") {
  NEEDS_NVCC();
  if (!in_child()) return;
  Stream stream;
  const Kernel insist = built("language").kernel("insist");
  insist(linear(64, 32).on(stream), 64);
  stream.synchronize();
  insist(linear(64, 32).on(stream), 63);
  CHECK_THROWS_WITH(stream.synchronize(),
                    mentions("CUDA_ERROR_ASSERT") && mentions(on_real_gpu() ? "" : "global_index() < limit"));
}

TEST_CASE("a fault is reported with its line in the source") {
  NEEDS_NVCC();
  SKIP_UNLESS(!on_real_gpu(), "needs the simulator");
  if (!in_child()) return;
  Buffer<int> out(100);
  built("language").kernel("poke")(linear(64, 32), out, 102);
  CHECK_THROWS_WITH(out.to_host(), mentions("kernel poke, block (1, 0, 0), thread (5, 0, 0)") &&
                                       mentions("8 bytes past the end of the 400-byte buffer") &&
                                       mentions("language.cu:"));
}

TEST_CASE("CUB sorts and scans a block") {
  NEEDS_NVCC();
  auto values = tabulate(256, [](int i) { return i * 7919 % 1000 - 500; });
  Buffer<int> data(values);
  library_kernel("sort_and_scan")(linear(128, 128), data);
  std::ranges::sort(values);
  std::partial_sum(values.begin(), values.end(), values.begin());
  CHECK(data.to_host() == values);
}

TEST_CASE("tiles of a warp reduce by themselves") {
  NEEDS_NVCC();
  check_each_thread(library_kernel("reduce_tiles"), linear(64, 64), [](int i) { return i / 8 * 64 + 28; });
}

TEST_CASE("tiles span several warps") {
  NEEDS_NVCC();
  check_each_thread(library_kernel("reduce_warp_pairs"), linear(128, 128),
                    [](int i) { return i / 64 * 64 * 64 + 2016; });
}

TEST_CASE("a cuda::barrier goes through its phases") {
  NEEDS_NVCC();
  Buffer<int> data(tabulate(96, [](int i) { return i; }));
  library_kernel("rotate_with_barrier")(linear(96, 96), data);
  CHECK(data.to_host() == tabulate(96, [](int i) { return (i + 3 * 40) % 96; }));
}

TEST_CASE("coalesced groups share an atomic") {
  NEEDS_NVCC();
  Buffer<int> counter(1);
  Buffer<int> taken(100);
  library_kernel("take_tickets")(linear(300, 150), counter, taken);
  CHECK(taken.to_host() == std::vector(100, 1));
}

TEST_CASE("a cooperative grid synchronises") {
  NEEDS_NVCC();
  Buffer<int> data(tabulate(12 * 64, [](int i) { return i; }));
  library_kernel("rotate_grid")({.grid = 12, .block = 64, .cooperative = true}, data, 5);
  CHECK(data.to_host() == tabulate(12 * 64, [](int i) { return (i + 5 * 64) % (12 * 64); }));
}

TEST_CASE("asynchronous copies reach shared memory") {
  NEEDS_NVCC();
  Buffer<int> data(tabulate(64, [](int i) { return i; }));
  library_kernel("reverse_through_shared")(linear(64, 64), data);
  CHECK(data.to_host() == tabulate(64, [](int i) { return 63 - i; }));
}

TEST_CASE("a grid constant has an address") {
  NEEDS_NVCC();
  std::array<int, 16> table{};
  std::iota(table.begin(), table.end(), 100);
  Buffer<int> out(16);
  library_kernel("look_up")(linear(16, 16), table, out);
  CHECK(out.to_host() == tabulate(16, [](int i) { return 115 - i; }));
}

TEST_CASE("half and bfloat16 compute") {
  NEEDS_NVCC();
  Buffer<float> data(tabulate(32, [](int i) { return static_cast<float>(i); }));
  library_kernel("use_halves")(linear(32, 32), data);
  CHECK(data.to_host() == tabulate(32, [](int i) { return static_cast<float>(7 * i) + 2.5F; }));
}

}  // namespace ptxbind::test
