#include "harness/runner.hpp"

#include "timing.hpp"

namespace ptxbind::bench {

Runner::Runner(const ProgramEntry& entry, int size, Way way, const Stream& stream,
               const BatchOptions& options)
    : stream_(stream),
      program_(entry.make(size)),
      batch_(way == Way::plain || way == Way::graph ? std::nullopt
                                                    : std::optional<Batch>(std::in_place, stream, options)),
      step_(stream, batch_ ? &*batch_ : nullptr, way == Way::graph || way == Way::batch_with_kept_buffers) {
  if (way == Way::graph) record_sweep();
  synchronize();
}

void Runner::run_step() {
  step_.temporaries_ = 0;
  program_->step(step_);
  step_.submit();
}

void Runner::record_sweep() {
  pinned_ = Buffer<std::byte>::pinned(1 << 16);
  const std::span<std::byte> pinned = pinned_.host_span();
  // The first sweep loads the kernels, makes the temporaries and does whatever the program does only once.
  do {
    run_step();
  } while (program_->is_within_sweep());
  do {
    step_.recording_ = &recordings_.emplace_back(stream_, pinned);
    run_step();
    step_.recording_->finish();
  } while (program_->is_within_sweep());
}

double Runner::run(std::size_t steps) {
  return seconds_of([&] {
    for (std::size_t i = 0; i < steps; ++i) {
      if (recordings_.empty()) {
        run_step();
      } else {
        recordings_[next_recording_++ % recordings_.size()].replay();
      }
    }
    stream_.synchronize();
  });
}

}  // namespace ptxbind::bench
