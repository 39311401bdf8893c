// Random programs on fields, whose launches have all sorts of shapes, leave the same bits in a batch. The
// batch times its schedules, so each of them runs. PTXBIND_TEST_FIELDS and PTXBIND_TEST_SEED set how many
// programs run, and which.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <iostream>
#include <map>

#include "field_kernels.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

using Job = FieldKernel::Job;

constexpr int field_count = 5;

struct FieldStep {
  enum class Kind : std::uint8_t { launch, fill, copy };
  Kind kind = Kind::launch;
  const FieldKernel* kernel = nullptr;
  int out = 0, a = 0, b = 0;
  int block_x = 32, block_y = 1;
  int blocks = 1;  ///< of a grid-stride loop
};

class FieldProgram {
 public:
  FieldProgram(unsigned seed, const std::vector<FieldKernel>& kernels) : seed_(seed), random_(seed) {
    // The launches of a few fill the GPU, so that their kernels go through the passes for large ones too.
    const int multiprocessors = seed % 40 == 7 ? Device::current().multiprocessors() : 0;
    nx_ = 3 + below(20) + (multiprocessors > 0 ? 128 : 0);
    ny_ = 3 + below(9) + 8 * multiprocessors;
    least_blocks_ = 1 + 16 * multiprocessors;
    const Job theme = static_cast<Job>(below(5));
    for (int count = 2 + below(5); count > 0; --count) steps_.push_back(random_step(kernels, theme));
  }

  /// Returns all that the host saw. `after_step` says whether to go on.
  template <class AfterStep>
  std::vector<std::uint32_t> run(const Stream& stream, Queue queue, const AfterStep& after_step) {
    random_.seed(seed_);
    seen_.clear();
    fields_.clear();
    for (int i = 0; i < field_count; ++i) {
      std::vector<float> values(static_cast<std::size_t>(nx_) * ny_);
      for (float& value : values) value = fraction();
      fields_.emplace_back(values);
    }
    do {
      for (const FieldStep& step : steps_) perform(step, queue);
      if (below(12) == 0) interrupt(stream, queue);
    } while (after_step());
    for (const Buffer<float>& field : fields_) see(field.to_host());
    return seen_;
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  float fraction() { return 0.1F + static_cast<float>(below(1 << 20)) / (1 << 21); }

  FieldStep random_step(const std::vector<FieldKernel>& kernels, Job theme) {
    for (;;) {
      FieldStep step{
          .kind = below(6) == 0 ? static_cast<FieldStep::Kind>(1 + below(2)) : FieldStep::Kind::launch,
          .kernel = &kernels[below(static_cast<int>(kernels.size()))],
          .out = below(field_count),
          .a = !steps_.empty() && below(4) != 0 ? steps_.back().out : below(field_count),
          .b = below(field_count),
          .block_x = 32 << below(3),
          .blocks = least_blocks_ + below(3)};
      const Job job = step.kernel->job;
      // A theme's launches take turns with maps, which feed them.
      const bool is_maps_turn = theme != Job::edge && steps_.size() % 2 == 0;
      if (job != (is_maps_turn ? Job::map : theme) && below(10) != 0) continue;
      if (!steps_.empty() && below(3) == 0) step.out = job == Job::edge ? steps_.back().out : steps_.back().a;
      if (step.kernel->layout != FieldKernel::Layout::row)
        std::tie(step.block_x, step.block_y) = std::pair(4 << below(3), 2 << below(3));
      const bool races = job >= Job::block_sum ? step.out == step.a || step.out == step.b || step.a == step.b
                                               : job == Job::stencil && step.out == step.a;
      if (!races) return step;
    }
  }

  Launch shape_of(const FieldStep& step) const {
    const auto blocks = [](int threads, int block) { return (threads + block - 1) / block; };
    const FieldKernel& kernel = *step.kernel;
    if (kernel.job == Job::grid_sum) return {.grid = step.blocks, .block = step.block_x};
    if (kernel.layout == FieldKernel::Layout::row) {
      const int threads = kernel.job == Job::edge ? std::max(nx_, ny_) : nx_ * ny_;
      return {.grid = blocks(threads, step.block_x * kernel.elements_a_thread), .block = step.block_x};
    }
    const bool is_transposed = kernel.layout == FieldKernel::Layout::transposed_tiles;
    return {.grid = {blocks(is_transposed ? ny_ : nx_, step.block_x),
                     blocks(is_transposed ? nx_ : ny_, step.block_y)},
            .block = {step.block_x, step.block_y}};
  }

  void perform(const FieldStep& step, Queue queue) {
    Buffer<float>& out = fields_[step.out];
    if (step.kind == FieldStep::Kind::fill) return out.fill(fraction(), queue);
    if (step.kind == FieldStep::Kind::copy) return out.copy_from(fields_[step.a], queue);
    step.kernel->kernel(shape_of(step).on(queue), out, fields_[step.a], fields_[step.b], nx_, ny_,
                        fraction());
  }

  /// All the ways in which something other than the step gets at a field.
  void interrupt(const Stream& stream, Queue queue) {
    Buffer<float>& field = fields_[below(field_count)];
    switch (below(6)) {
      case 0:
        return see(field.to_host());
      case 1:
        return see(field.read(queue).get());
      case 2:
        return field.subspan(1, 2).upload(std::vector{fraction(), fraction()});
      case 3:
        return std::swap(field, fields_[below(field_count)]);
      case 4:
        return perform(steps_[0], stream);
      default:
        synchronize();
        perform(steps_.back(), other_stream_);
        other_stream_.synchronize();
    }
  }

  void see(const std::vector<float>& values) {
    for (const float value : values) seen_.push_back(std::bit_cast<std::uint32_t>(value));
  }

  unsigned seed_;
  std::mt19937 random_;
  int nx_ = 0, ny_ = 0;
  int least_blocks_ = 1;
  std::vector<FieldStep> steps_;
  std::vector<Buffer<float>> fields_;
  std::vector<std::uint32_t> seen_;
  Stream other_stream_;
};

int field_setting(const char* name, int fallback) {
  return std::getenv(name) != nullptr ? std::atoi(std::getenv(name)) : fallback;
}

}  // namespace

TEST_CASE("random programs on fields give the same bits in every schedule") {
  const int first = field_setting("PTXBIND_TEST_SEED", 0);
  const int count = field_setting("PTXBIND_TEST_FIELDS", on_real_gpu() ? 40 : 120);
  std::map<std::string, int> programs_with{{"  flattened", 0},
                                           {"  packed\n", 0},
                                           {"  fused into a reduction\n", 0},
                                           {"  dropped stores", 0},
                                           {" through shadows", 0},
                                           {"  its tree is redone", 0},
                                           {"  fused across a stencil", 0}};
  for (int seed = first; seed < first + count; ++seed) {
    std::mt19937 random(seed);
    const std::vector<FieldKernel> kernels = field_kernels(random, 16);
    FieldProgram program(seed, kernels);
    const Stream stream(seed % 2 == 0 ? Stream::Mode::blocking : Stream::Mode::non_blocking);
    Batch batch(stream);
    std::string explanations;
    int steps = 0;
    const std::vector<std::uint32_t> actual = program.run(stream, batch, [&] {
      batch.submit();
      batch.wait_for_compiler();
      const std::string explanation = batch.explain();
      explanations += explanation;
      return ++steps < 200 && explanation.find("timed at") == std::string::npos;
    });
    INFO("seed " << seed << "\n" << batch.explain());
    const bool is_same = actual == program.run(stream, stream, [&] { return --steps > 0; });
    REQUIRE(is_same);
    for (const char* fault : {"optimising failed", "driver rejected", "could not be"})
      REQUIRE(explanations.find(fault) == std::string::npos);
    for (auto& [remark, programs] : programs_with)
      programs += explanations.find(remark) != std::string::npos ? 1 : 0;
  }
  for (const auto& [remark, programs] : programs_with) {
    std::cout << programs << " of " << count << " programs had:" << remark.substr(0, remark.find('\n'))
              << "\n";
    CHECK(programs > 0);
  }
}
