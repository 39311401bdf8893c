#include "elembinop.hpp"
#include "heun_step.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;

TEST_CASE("the solver step gives the same bits under every schedule") {
  const int n = test::on_real_gpu() ? GENERATE(37, 64, 512) : GENERATE(37, 32);
  test::HeunStep step(n);
  Batch batch;
  const auto run = [&](Queue queue) {
    step.reset();
    for (int i = 0; i < 104; ++i) {
      step.run(queue, 0.001F * static_cast<float>(i % 7 + 1));
      batch.submit();
      batch.wait_for_compiler();
      if (i == 4 && batch.counts().submits > 0) {
        INFO(batch.explain());
        CHECK(batch.counts().launches_run <= 4 * 17 + 5);
      }
    }
    return step.result();
  };
  const std::vector<float> expected = run({});
  CHECK((run(batch) == expected));
}

TEST_CASE("a chain of elembinop.cu's kernels becomes one") {
  constexpr int n = 1000;
  Batch batch(Stream(), {.tune = false});
  const auto run = [&](Queue queue) {
    Buffer<float> a(test::counting<float>(n, 0.1F));
    Buffer<float> b(test::counting<float>(n, 0.7F));
    Buffer<float> scalar{0.3F};
    for (int i = 0; i < 6; ++i) {
      const Launch launch = linear(n).on(queue);
      reference::mul_vv_f32(launch, a, b, n);
      reference::add_vs_f32(launch, a, scalar, n);
      reference::div_vv_f32(launch, a, b, n);
      reference::sub_sv_f32(launch, scalar, a, n);
      batch.submit();
      batch.wait_for_compiler();
    }
    return a.to_host();
  };
  CHECK((run(batch) == run({})));
  CHECK_THAT(batch.explain(), mentions("4 launches in 1 steps"));
}
