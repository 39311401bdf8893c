// Batches of the reference kernels: a solver step, a chain of operations, and sequences that do not repeat.
#include <optional>
#include <random>

#include <fmt/core.h>

#include "batch/heun_step.hpp"
#include "elembinop.hpp"
#include "steps.hpp"

namespace ptxbind::bench {
namespace {

/// The graph that an expert would build: a branch for each component, joined where all three are needed.
void queue_with_true_dependencies(test::HeunStep& heun, const Stream& stream) {
  const Stream branches[] = {Stream(Stream::Mode::non_blocking), Stream(Stream::Mode::non_blocking)};
  const auto follow = [](const Stream& later, const Stream& earlier) {
    Event event(Event::Timing::off);
    event.record(earlier);
    later.wait(event);
  };
  const auto fork = [&] {
    for (const Stream& branch : branches) follow(branch, stream);
  };
  const auto join = [&] {
    for (const Stream& branch : branches) follow(stream, branch);
  };
  fork();
  heun.run({stream, branches[0], branches[1]}, 1e-3F, join, fork);
  join();
}

void solver_steps() {
  for (const int n : {64, 128, 256, 512, 1024, 2048}) {
    const Stream stream;
    test::HeunStep heun(n);
    heun.run(stream, 0);
    const CapturedGraph by_hand(stream, [&] { queue_with_true_dependencies(heun, stream); });
    const Program program{.parts = {[&](const Destination& to, float dt) { heun.run(to, dt); }},
                          .reset = [&] { heun.reset(); },
                          .result = [&] { return heun.result(); }};
    compare_steps(fmt::format("17 launches, N={}", n), program, stream,
                  {{"hand-built graph", [&] { by_hand.launch(); }}});
  }
}

/// What it costs that a scope changes nothing that other code can see.
void scopes() {
  constexpr int steps = 300;
  const Stream stream;
  for (const bool is_held : {false, true}) {
    test::HeunStep heun(128);
    heun.run(stream, 0);
    if (is_held)
      CapturedGraph(stream, [&] { heun.run(stream, 0); });  // A graph holds its buffers' addresses.
    Batch on_default;
    Batch on_own(stream);
    Batch exclusive(stream, {.exclusive = true});
    const auto sample = [&](Batch* batch) {
      if (batch != nullptr) batch->wait_for_compiler();
      const auto work = [&] {
        for (int i = 0; i < steps; ++i) {
          std::optional<BatchScope> scope;
          if (batch != nullptr) scope.emplace(*batch);
          heun.run(Queue(), 1e-3F + 1e-6F * static_cast<float>(i));
        }
        synchronize();
      };
      return seconds_of(work) / steps * 1e6;
    };
    compare(is_held ? "scopes, on memory that other code holds" : "scopes",
            {{"no scope", [&] { return sample(nullptr); }},
             {"batch on the default stream", [&] { return sample(&on_default); }},
             {"batch on its own stream", [&] { return sample(&on_own); }},
             {"exclusive batch", [&] { return sample(&exclusive); }}},
            11, "us");
  }
}

void chains() {
  for (const int n : {4'000, 64'000'000}) {
    Buffer<float> a(n), b(n), c(n), scalar{0.75F};
    const auto chain = [&](const Destination& to, float /*dt*/) {
      const Launch launch = linear(n).on(to);
      reference::add_vv_f32(launch, a, b, n);
      reference::mul_vs_f32(launch, a, scalar, n);
      reference::sub_vv_f32(launch, a, c, n);
      reference::div_vv_f32(launch, a, b, n);
      reference::add_vs_f32(launch, a, scalar, n);
      reference::mul_vv_f32(launch, a, c, n);
      reference::sub_sv_f32(launch, scalar, a, n);
      reference::add_vv_f32(launch, a, b, n);
    };
    const auto reset = [&] {
      a.fill(0.3F);
      b.fill(1.7F);
      c.fill(0.9F);
    };
    compare_steps(fmt::format("8 chained operations, n={}", n),
                  {.parts = {chain}, .reset = reset, .result = [&] { return a.subspan(n - 1000).to_host(); }},
                  Stream());
  }
}

void never_repeating() {
  constexpr int n = 4096;
  const Stream stream;
  Batch batch(stream);
  std::vector<Buffer<float>> buffers(16);
  for (Buffer<float>& buffer : buffers) buffer = Buffer<float>(n);
  std::minstd_rand random(1);
  for (const int length : {4, 17, 100}) {
    const auto sample = [&](Queue queue) {
      constexpr int launches = 3400;
      return seconds_of([&] {
               for (int i = 1; i <= launches; ++i) {
                 const auto any = [&]() -> Buffer<float>& { return buffers[random() % buffers.size()]; };
                 const int size = 1 + static_cast<int>(random() % n);
                 reference::madd2(linear(size, 32 + random() % 512).on(queue), any(), any(), 0.5F, any(),
                                  0.5F, size);
                 if (i % length == 0) batch.submit();
               }
               stream.synchronize();
             }) /
             launches * 1e6;
    };
    compare(fmt::format("never repeating, {} launches a submit", length),
            {{"plain launches", [&] { return sample(stream); }}, {"batch", [&] { return sample(batch); }}},
            15, "us a launch");
  }
}

const Section scopes_section("scopes", scopes);

const Section section("batches", [] {
  solver_steps();
  chains();
  never_repeating();
});

}  // namespace
}  // namespace ptxbind::bench
