// Kernels as people write them, compiled by nvcc, through a batch.
#include <random>

#include "helpers.hpp"
#include "own_idioms.hpp"

#if __has_include("idioms.hpp")
#include "idioms.hpp"
#endif

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

constexpr int idiom_count = 1000;

std::vector<float> random_floats(unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> numbers(0.5F, 1.5F);
  std::vector<float> all(4096);
  for (float& each : all) each = numbers(random);
  return all;
}

/// Runs `step(queue, y, x)` as plain launches and rewritten, and returns how many launches that took.
template <class Step>
std::size_t launches_of_idiom(const Step& step) {
  const Stream stream;
  const Buffer<float> x(random_floats(1));
  Buffer<float> y(random_floats(2));
  const auto run = [&](Queue queue, Batch* batch) {
    kernels::clear_halfway(linear(4096).on(stream));
    y.upload(random_floats(2));
    step(queue, y, x);
    if (batch != nullptr) batch->submit();
    return y.to_host();
  };
  const std::vector<float> plain = run(stream, nullptr);
  REQUIRE(plain != random_floats(2));
  Batch batch(stream, {.merge = false, .tune = false});
  std::size_t launches = 0;
  for (int round = 0; round < 6; ++round) {
    const std::size_t before = batch.counts().launches_run;
    const bool is_same = run(batch, &batch) == plain;
    REQUIRE(is_same);
    batch.wait_for_compiler();
    launches = batch.counts().launches_run - before;
  }
  UNSCOPED_INFO(batch.explain());
  return launches;
}

}  // namespace

TEST_CASE("kernels that keep to their own elements are fused") {
  for (const Kernel& kernel : kernels::own_idioms_module.kernels()) {
    const std::string name = kernel.name();
    if (!name.starts_with("own_") && !name.starts_with("near_")) continue;
    CAPTURE(name);
    const std::size_t launches =
        launches_of_idiom([&](Queue queue, Buffer<float>& y, const Buffer<float>& x) {
          for (const char tag : {0, 1})
            kernel(linear(idiom_count).on(queue), y, x, idiom_count, kernels::Mesh{tag, 30, 33, 40, 0.3F});
        });
    CHECK((launches == 1 || name.starts_with("near_")));
  }
}

TEST_CASE("so are the shared idioms") {
#if __has_include("idioms.hpp")
  kernels::gain.set(0.7F);
  for (const Kernel& kernel : kernels::idioms_module.kernels()) {
    CAPTURE(kernel.name());
    const std::size_t launches =
        launches_of_idiom([&](Queue queue, Buffer<float>& y, const Buffer<float>& x) {
          for (int i = 0; i < 2; ++i) kernel(linear(idiom_count).on(queue), y, x, idiom_count, 32, 0.3F);
        });
    CHECK(launches == 1);
  }
#else
  mark_skipped("needs ../shared");
#endif
}

TEST_CASE("a fused kernel sees constants and a struct's sizes change") {
  Batch batch(any_stream(), {.tune = false});
  const Buffer<float> x(std::vector(64, 1.0F));
  Buffer<float> y(64);
  for (int round = 0; round < 16; ++round) {
    const auto gain = static_cast<float>(round);
    const int width = round < 8 ? 8 : round % 2 + 6;
    kernels::gains.set({gain, 1, gain, gain});
    y.fill(0);
    const kernels::Mesh mesh{0, width, 4, 16, 100};
    kernels::own_constants(linear(64).on(batch), y, x, 64, mesh);
    kernels::own_struct_sizes(linear(64).on(batch), y, x, 64, mesh);
    batch.submit();
    batch.wait_for_compiler();
    for (const int i : {0, 6, 7, 22, 63}) CHECK(y.get(i) == (i % 16 < width ? 100 : 0) - gain);
    if (round == 7) CHECK_THAT(batch.explain(), mentions("baked"));
  }
  kernels::gains.set({0.5F, 0.25F, 1.5F, 3.0F});
}

TEST_CASE("a kernel with variables is left alone if one of its pointers may lead anywhere") {
  Batch batch(any_stream(), {.tune = false});
  Buffer<float> y(64);
  repeat(batch, 6, [&](int /*step*/) {
    kernels::own_device_array(linear(64).on(batch), device_ptr(y.data()), y, 64, kernels::Mesh{});
  });
  CHECK_THAT(batch.explain(), mentions("keeps its place") && !mentions("baked:"));
}

TEST_CASE("a failed assertion in a fused kernel is reported as one") {
  if (!in_child()) return;
  Batch batch(Stream{}, {.tune = false});
  Buffer<float> x(std::vector(32, 1.0F));
  Buffer<float> y(32);
  const auto step = [&](int /*step*/) {
    for (int i = 0; i < 2; ++i) kernels::own_assertion(linear(32).on(batch), y, x, 32, kernels::Mesh{});
  };
  repeat(batch, 6, step);
  CHECK(y.get(5) == 12);
  REQUIRE(batch.counts().launches_run < 12);
  x.fill(0);
  CHECK_THROWS_WITH((step(0), batch.submit(), y.get(0)), mentions("ASSERT"));
}
