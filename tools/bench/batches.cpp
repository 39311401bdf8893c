// What a batch costs where it cannot gain:
// in a scope on memory that others hold, and on work that never repeats.
#include <optional>
#include <random>

#include <fmt/core.h>

#include "batch/heun_step.hpp"
#include "bench.hpp"
#include "harness/recording.hpp"

namespace ptxbind::bench {
namespace {

/// What it costs that a scope changes nothing that other code can see.
void scopes() {
  constexpr int steps = 300;
  const Stream stream;
  for (const bool is_held : {false, true}) {
    test::HeunStep heun(128);
    heun.run(stream, 0);
    if (is_held) {  // A graph holds its buffers' addresses.
      Recording graph(stream, {});
      heun.run(stream, 0);
      graph.finish();
    }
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
    compare(is_held ? "buffers that other code holds" : "private buffers",
            {{"no scope", [&] { return sample(nullptr); }},
             {"batch on the default stream", [&] { return sample(&on_default); }},
             {"batch on its own stream", [&] { return sample(&on_own); }},
             {"exclusive batch", [&] { return sample(&exclusive); }}},
            11, "us");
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
    compare(fmt::format("{} launches a submit", length),
            {{"plain launches", [&] { return sample(stream); }}, {"batch", [&] { return sample(batch); }}},
            15, "us a launch");
  }
}

const Section scopes_section("scopes", scopes);
const Section never_repeating_section("never-repeating", never_repeating);

}  // namespace
}  // namespace ptxbind::bench
