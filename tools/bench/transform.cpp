// What a batch makes of a lone kernel of one element a thread, beside a library that is tuned for the job.
#include <fmt/core.h>

#include <ptxbind/ptxbind.hpp>

#include "base/fail.hpp"
#include "bench.hpp"
#include "harness/program.hpp"
#include "kernels_peers.hpp"
#include "scale_add.hpp"

namespace ptxbind::bench {
namespace {

void time_transform(int count) {
  const Buffer<float> x = noise<float>(count, -1, 1, 1), y = noise<float>(count, -1, 1, 2);
  Buffer<float> plain_out(count), batch_out(count);
  // CUB gets buffers of its own, because a batch must assume more of one whose address was given out.
  Buffer<float> cub_x = noise<float>(count, -1, 1, 1), cub_y = noise<float>(count, -1, 1, 2), cub_out(count);
  Batch batch;
  const auto plain = [&] { kernels::scale_add(linear(count), plain_out, x, 0.5F, y, 0.25F, count); };
  const auto batched = [&] {
    kernels::scale_add(linear(count).on(batch), batch_out, x, 0.5F, y, 0.25F, count);
    batch.submit();
  };
  const auto cub = [&] { peers::cub_madd2(cub_out.data(), 0.5F, cub_x.data(), 0.25F, cub_y.data(), count); };
  const auto sampler = [](const std::function<void()>& call) {
    return [call] {
      constexpr int calls = 50;
      const auto work = [&] {
        for (int i = 0; i < calls; ++i) call();
        synchronize();
      };
      return seconds_of(work) / calls * 1e6;
    };
  };

  for (int turn = 0; turn < 20; ++turn) {
    sampler(batched)();
    batch.wait_for_compiler();
  }
  compare(std::to_string(count),
          {{"plain", sampler(plain)}, {"batch", sampler(batched)}, {"cub", sampler(cub)}}, 7, "us");
  if (hash_of(batch_out) != hash_of(plain_out))
    fail("the batch's results differ from those of plain launches");
}

const Section transform_section("transform", [] {
  for (const int count : {1 << 24, (1 << 26) - 3}) time_transform(count);
});

}  // namespace
}  // namespace ptxbind::bench
