// Random programs on fields, whose launches have all sorts of shapes, leave the same bits in a batch.
// PTXBIND_TEST_FIELDS and PTXBIND_TEST_SEED set how many programs run, and which.
#include <cstdlib>
#include <iostream>
#include <map>

#include "field_program.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

int field_setting(const char* name, int fallback) {
  return std::getenv(name) != nullptr ? std::atoi(std::getenv(name)) : fallback;
}

/// Counts the programs that each rewrite was applied to.
class Coverage {
 public:
  Coverage(std::initializer_list<const char*> more_remarks = {}) {
    for (const char* remark : more_remarks) programs_with_[remark] = 0;
  }

  void add(const std::string& explanation) {
    for (const char* fault : {"optimising failed", "driver rejected", "could not be"})
      CHECK_THAT(explanation, !mentions(fault));
    for (auto& [remark, programs] : programs_with_)
      programs += explanation.find(remark) != std::string::npos ? 1 : 0;
    ++programs_;
  }

  void require_all() const {
    for (const auto& [remark, programs] : programs_with_) {
      std::cout << programs << " of " << programs_ << " programs had:" << remark.substr(0, remark.find('\n'))
                << "\n";
      CHECK(programs > 0);
    }
  }

 private:
  std::map<std::string, int> programs_with_{{"  flattened", 0},
                                            {"  packed\n", 0},
                                            {"  fused into a reduction\n", 0},
                                            {"  dropped stores", 0},
                                            {" through shadows", 0},
                                            {"  its tree is redone", 0},
                                            {"  fused across a stencil", 0}};
  int programs_ = 0;
};

ptxbind_queue batch_for(int seed) {
  const Stream stream = seed % 7 == 0
                            ? Stream::borrow(nullptr)
                            : Stream(seed % 2 == 0 ? Stream::Mode::blocking : Stream::Mode::non_blocking);
  return {stream, Batch(stream)};
}

/// Runs the program in the batch for as long as `goes_on` says, and then for as many steps without it.
template <class GoesOn>
void compare_with_plain(FieldProgram& program, ptxbind_queue& queue, const GoesOn& goes_on) {
  Batch& batch = *queue.batch;
  ptxbind_queue stream{queue.stream};
  int steps = 0;
  program.restart(queue.stream);
  do {
    program.step(queue);
    program.interrupt(queue);
    batch.submit();
  } while (goes_on(++steps));
  const std::vector<std::uint8_t> actual = program.outcome(queue.stream);
  for (program.restart(queue.stream); steps > 0; --steps) {
    program.step(stream);
    program.interrupt(stream);
  }
  const bool is_same = actual == program.outcome(queue.stream);
  INFO((is_same ? "" : program.describe() + batch.explain()));
  CHECK(is_same);
}

/// Each program's batch holds steps back until it has `group` of them, where it may.
void compare_cuda_programs(int usual_count, int group, Coverage coverage) {
  constexpr int programs_for_each_compilation = 500;
  const int first = field_setting("PTXBIND_TEST_SEED", 0);
  const int count = field_setting("PTXBIND_TEST_FIELDS", usual_count);
  std::vector<FieldKernels> families;
  for (int seed = first; seed < first + count; ++seed) {
    if (families.empty() || seed % programs_for_each_compilation == 0) {
      std::mt19937 random(seed / programs_for_each_compilation);
      families = cuda_field_kernels(random, 24);
    }
    FieldProgram program(seed, families[seed % families.size()], seed % 199 == 7);
    ptxbind_queue queue = batch_for(seed);
    Batch& batch = *queue.batch;
    program.restart(queue.stream);
    for (int round = 0; round < 12 && (group > 1 || batch.counts().rewritten_replays == 0); ++round) {
      for (int step = 0; step < group; ++step) {
        program.step(queue);
        batch.submit();
      }
      batch.wait_for_compiler();
    }
    coverage.add(batch.explain());
    // A difference may fade over several steps, but a shadow keeps its contents only from the third run on.
    for (const int length : {group, 5 * group + seed % 2})
      compare_with_plain(program, queue, [&](int steps) { return steps < length; });
  }
  coverage.require_all();
}

}  // namespace

TEST_CASE("random programs on fields give the same bits in every schedule that is timed") {
  const int first = field_setting("PTXBIND_TEST_SEED", 0);
  const int count = field_setting("PTXBIND_TEST_FIELDS", 100);
  Coverage coverage;
  for (int seed = first; seed < first + count; ++seed) {
    std::mt19937 random(seed);
    const FieldKernels kernels = ptx_field_kernels(random, 16);
    FieldProgram program(seed, kernels, seed % 40 == 7);
    ptxbind_queue queue = batch_for(seed);
    Batch& batch = *queue.batch;
    std::string explanations;
    compare_with_plain(program, queue, [&](int steps) {
      batch.wait_for_compiler();
      const std::string explanation = batch.explain();
      explanations += explanation;
      return steps < 200 && explanation.find("timed at") == std::string::npos;
    });
    coverage.add(explanations);
  }
  coverage.require_all();
}

TEST_CASE("random programs in CUDA give the same bits in a schedule picked by chance") {
  NEEDS_NVCC();
  if (std::getenv("PTXBIND_SHUFFLE") == nullptr && !in_child({"PTXBIND_SHUFFLE=1"})) return;
  compare_cuda_programs(400, 1,
                        {" threads in one", " vector accesses", " with warps along", " in reverse order",
                         " loads issued first"});
}

TEST_CASE("random programs on fields give the same bits when two steps go as one") {
  NEEDS_NVCC();
  if (std::getenv("PTXBIND_GROUP_STEPS") == nullptr &&
      !in_child({"PTXBIND_SHUFFLE=1", "PTXBIND_GROUP_STEPS=2"}))
    return;
  compare_cuda_programs(200, 2, {" steps that were held back"});
}
