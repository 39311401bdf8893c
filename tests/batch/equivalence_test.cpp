// A batch leaves the bits that plain launches leave. PTXBIND_TEST_SEQUENCES and PTXBIND_TEST_SEED set how
// many random programs run, and which.
#include <atomic>
#include <bit>
#include <cstdlib>
#include <future>
#include <iostream>
#include <map>
#include <thread>

#include <fmt/core.h>

#include "placement.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

using Bits = std::vector<std::uint32_t>;
using Kind = Operation::Kind;

int setting_or(const char* name, int fallback) {
  return std::getenv(name) != nullptr ? std::atoi(std::getenv(name)) : fallback;
}

/// Large launches have so many idle threads that a batch tries each of their variants. Grouped ones keep to
/// what lets a batch hold a step back.
enum class Launches : std::uint8_t { small, large, grouped };

/// The memory that programs work on: buffers of ours, and one that belongs to another library.
class Machine {
 public:
  Machine(const Module& module, Launches launches)
      : module_(module),
        least_threads_(launches == Launches::large ? 1024 * Device::current().multiprocessors() : 0) {
    for (int i = 0; i < array_count; ++i) buffers_.emplace_back(array_size);
    raw().cuMemAlloc(&foreign_, array_size * sizeof(float));
  }
  Machine(const Machine&) = delete;
  ~Machine() { raw().cuMemFree.attempt(foreign_); }

  Bits run(const std::vector<Iteration>& program, unsigned seed, Placement& placement) {
    reset(seed);
    for (const Iteration& iteration : program) {
      arrays_ = iteration.arrays;
      for (std::size_t i = 0; i < iteration.operations.size(); ++i) {
        const Operation& operation = iteration.operations[i];
        placement.place(i, operation, [&](const Site& site) { perform(operation, site); });
      }
      placement.end_iteration();
    }
    placement.finish();
    return collect();
  }

 private:
  struct Pointers {
    DevicePointer<float> out, a, b;
  };

  void reset(unsigned seed) {
    std::mt19937 random(seed);
    std::vector<float> values(array_size);
    for (Buffer<float>& buffer : buffers_) {
      for (float& value : values) value = std::uniform_real_distribution<float>(-0.5F, 1)(random);
      buffer.upload(values);
    }
    raw().cuMemcpyHtoDAsync(foreign_, values.data(), array_size * sizeof(float), nullptr);
    raw().cuStreamSynchronize(nullptr);
    state().set(0.5F);
    reads_.clear();
    values_read_.clear();
  }

  Bits collect() {
    std::vector<float> all(array_size);
    synchronize();
    raw().cuMemcpyDtoHAsync(all.data(), foreign_, array_size * sizeof(float), nullptr);
    all.push_back(state().get());
    const auto append = [&](const std::vector<float>& more) {
      all.insert(all.end(), more.begin(), more.end());
    };
    for (const Buffer<float>& buffer : buffers_) append(buffer.to_host());
    for (const PendingRead<float>& read : reads_) append(read.get());
    append(values_read_);
    Bits bits;
    for (const float value : all) bits.push_back(std::bit_cast<std::uint32_t>(value));
    return bits;
  }

  Variable<float> state() const { return {module_, "state"}; }
  Slice<float> slice(Place place, int n) { return buffers_[arrays_[place.array]].subspan(place.offset, n); }

  Ptr<float> pointer(Place place, const Operation& op) {
    const Slice<float> part = slice(place, op.n);
    if (op.passing == Operation::Passing::foreign && place.array < 2) {
      return device_ptr(place.array == 0 ? reinterpret_cast<float*>(foreign_) + place.offset : part.data());
    }
    const bool stays_within = op.kernel->kind != KernelKind::stencil && op.n >= 8;
    return op.passing == Operation::Passing::span && stays_within ? device_span(part.data(), op.n)
                                                                  : Ptr<float>(part);
  }

  void launch(const Operation& op, Queue queue) {
    const int threads = op.block * op.layers * op.layers;
    const int blocks =
        op.kernel->kind == KernelKind::strided ? 2 : (std::max(op.n, least_threads_) + threads - 1) / threads;
    const Launch shape = Launch{.grid = {blocks, op.layers, op.layers}, .block = op.block}.on(queue);
    const Kernel& kernel = op.kernel->kernel;
    const Ptr<float> out = pointer(op.out, op);
    const Ptr<float> a = pointer(op.a, op);
    const Ptr<float> b = op.b_is_null ? nullptr : pointer(op.b, op);
    if (op.kernel->kind == KernelKind::in_struct) return kernel(shape, Pointers{out, a, b}, op.n, op.k, op.s);
    if (op.kernel->kind == KernelKind::loads_pointer)
      return kernel(shape, table_holding(out), a, b, op.n, op.k, op.s);
    if (op.passing == Operation::Passing::integer)
      return kernel(shape, DevicePointer<float>(out).address(), a, b, op.n, op.k, op.s);
    kernel(shape, out, a, b, op.n, op.k, op.s);
  }

  /// Made once for each address, so that using it breaks no run in two.
  Slice<DevicePointer<float>> table_holding(DevicePointer<float> pointer) {
    auto& table = tables_[pointer.address()];
    if (table.empty()) table = Buffer<DevicePointer<float>>(std::vector{pointer});
    return table;
  }

  void call(const Operation& op, const Site& site) {
    const Slice<float> out = slice(op.out, op.n);
    const Slice<float> a = slice(op.a, op.n);
    const auto copy = [to = DevicePointer<float>(out), from = DevicePointer<float>(a),
                       bytes = a.size_bytes()](cuda::Stream native) {
      raw().cuMemcpyAsync(to.address(), from.address(), bytes, native);
    };
    if (site.batch == nullptr) return copy(site.native);
    if (op.kind == Kind::call) return site.batch->call(copy);
    if (op.k <= 2) return site.batch->call("copy", {a}, {out}, copy);
    site.batch->call("copy", {a}, {out}, {op.k == 3 ? "one plan" : "another plan"}, copy);
  }

  void read_at_once(const Operation& op, Queue queue) {
    const Slice<float> part = slice(op.a, op.n);
    for (const float value : op.k % 2 == 0 ? part.to_host() : part.read(queue).get())
      values_read_.push_back(value);
  }

  /// Where it copies only half, the rest must be zeros.
  void copy_through_temporary(const Operation& op, Queue queue) {
    const int copied = op.k % 2 == 0 ? op.n : op.n / 2;
    Buffer<float> temporary = op.k == 2 ? Buffer<float>::uninitialized(op.n) : Buffer<float>(op.n);
    temporary.subspan(0, copied).copy_from(slice(op.a, copied), queue);
    slice(op.out, op.n).copy_from(temporary, queue);
  }

  void perform(const Operation& op, const Site& site) {
    const Queue queue = site.queue;
    switch (op.kind) {
      case Kind::launch:
      case Kind::direct_launch:
        return launch(op, queue);
      case Kind::fill:
        return slice(op.out, op.n).fill(op.s, queue);
      case Kind::copy:
        return slice(op.out, op.n).copy_from(slice(op.a, op.n), queue);
      case Kind::upload:
        return op.k % 2 == 0 ? slice(op.out, op.n).upload(std::vector(op.n, op.s), queue)
                             : slice(op.out, op.n).upload(std::vector(op.n, op.s));
      case Kind::read:
        return reads_.push_back(slice(op.a, op.n).read(queue));
      case Kind::set_variable:
        return op.k % 2 == 0 ? state().set(op.s, queue) : state().set(op.s);
      case Kind::read_at_once:
        return read_at_once(op, queue);
      case Kind::through_temporary:
        return copy_through_temporary(op, queue);
      case Kind::renew:
        buffers_[arrays_[op.out.array]] = Buffer<float>(array_size);
        return;
      case Kind::pause:
        return std::this_thread::sleep_for(std::chrono::milliseconds(1));
      default:
        return call(op, site);
    }
  }

  Module module_;
  int least_threads_;
  std::vector<Buffer<float>> buffers_;
  cuda::Address foreign_ = 0;
  std::array<int, array_count> arrays_{};
  std::vector<PendingRead<float>> reads_;
  std::vector<float> values_read_;
  std::map<std::uint64_t, Slice<DevicePointer<float>>> tables_;
};

std::string first_difference(const Bits& found, const Bits& expected) {
  const auto [one, other] = std::ranges::mismatch(found, expected);
  if (one == found.end() || other == expected.end())
    return found.size() == expected.size() ? "" : "the lengths";
  return fmt::format("word {} is {:#x}, not {:#x}", one - found.begin(), *one, *other);
}

BatchOptions random_options(std::mt19937& random) {
  if (random() % 8 == 0)
    return {.merge = false, .fuse = false, .bake = false, .dependent_launch = false, .tune = false};
  const auto mostly = [&] { return random() % 4 != 0; };
  return {.merge = mostly(),
          .fuse = mostly(),
          .bake = mostly(),
          .dependent_launch = mostly(),
          .tune = random() % 24 == 0};
}

/// Only the last iteration keeps the work that other code could see. Each of the others comes several times.
std::vector<Iteration> as_short_steps(std::vector<Iteration> program) {
  const auto is_visible = [](const Operation& op) {
    if (op.kind != Kind::launch)
      return op.kind != Kind::fill && op.kind != Kind::copy && op.kind != Kind::through_temporary;
    return op.passing != Operation::Passing{} || op.kernel->kind == KernelKind::in_struct ||
           op.kernel->kind == KernelKind::loads_pointer;
  };
  std::vector<Iteration> steps;
  for (Iteration& iteration : std::span(program).first(program.size() - 1)) {
    std::erase_if(iteration.operations, is_visible);
    steps.insert(steps.end(), 5, iteration);
  }
  steps.push_back(program.back());
  return steps;
}

/// Another thread's batch, reads and frees, for as long as it lives.
class Neighbour {
 public:
  Neighbour() : is_right_(std::async(std::launch::async, [this] { return work(); })) {}
  Neighbour(const Neighbour&) = delete;
  ~Neighbour() { stops_ = true; }

  bool stop() {
    stops_ = true;
    return is_right_.get();
  }

 private:
  bool work() const {
    Batch batch(Stream(), {.tune = false});
    Buffer<int> kept(64);
    for (int i = 0; !stops_; ++i) {
      Buffer<int> temporary(64);
      const BatchScope scope(batch);
      temporary.fill(i);
      kept.copy_from(temporary);
      if (kept.to_host() != std::vector(64, i)) return false;
    }
    return true;
  }

  std::atomic<bool> stops_{false};
  std::future<bool> is_right_;
};

/// `place` gives the placement to compare with plain launches on one stream. Some program's explanation must
/// have each of `remarks`, which shows that the test reaches it.
template <class Place>
void compare_random_programs(int sequences, const std::vector<std::string>& remarks, const Place& place,
                             Launches launches = Launches::small) {
  std::map<std::string, int> seen;
  constexpr int sequences_for_each_module = 100;
  const int first_seed = setting_or("PTXBIND_TEST_SEED", 0);
  for (int first = first_seed; first < first_seed + sequences; first += sequences_for_each_module) {
    std::mt19937 module_random(first);
    const std::vector<RandomKernel> kernels = random_kernels(module_random, 44);
    for (int seed = first; seed < std::min(first + sequences_for_each_module, first_seed + sequences);
         ++seed) {
      std::mt19937 random(seed);
      const BatchOptions options = launches == Launches::large ? BatchOptions() : random_options(random);
      std::vector<Iteration> program = random_program(random, kernels, options.tune ? 40 : 10);
      if (launches == Launches::grouped) program = as_short_steps(std::move(program));
      const Stream::Mode mode = random() % 2 == 0 ? Stream::Mode::blocking : Stream::Mode::non_blocking;
      const Stream stream(mode);
      const Module& module = kernels.front().kernel.module();
      // Each has its own buffers: once an address has been given out, a scope no longer notes work with it.
      const Bits expected = Machine(module, launches).run(program, seed, *on_stream(Stream(mode)));
      Machine machine(module, launches);
      const std::unique_ptr<Placement> placement = place(random, stream, options);
      const std::string difference = first_difference(machine.run(program, seed, *placement), expected);
      const std::string& explanation = placement->explanations;
      INFO("seed " << seed << "\n"
                   << explanation.substr(explanation.size() -
                                         std::min<std::size_t>(explanation.size(), 4000)));
      REQUIRE(difference == "");  // NOLINT(readability-container-size-empty): prints the difference
      REQUIRE_THAT(explanation, !mentions("optimising failed") && !mentions("driver rejected") &&
                                    !mentions("could not be"));
      for (const std::string& remark : remarks)
        seen[remark] += explanation.find(remark) != std::string::npos ? 1 : 0;
    }
  }
  for (const auto& [remark, count] : seen) {
    std::cout << count << " of " << sequences << " programs had:" << remark.substr(0, remark.find('\n'))
              << "\n";
    if (remark != "  dependent launch" || Device::current().capability() >= 90) CHECK(count > 0);
  }
}

int sequences() { return setting_or("PTXBIND_TEST_SEQUENCES", 1000); }

}  // namespace

TEST_CASE("random programs give the same bits in a batch") {
  compare_random_programs(sequences(),
                          {"  fused\n", "  merged\n", "  packed\n", "  flattened", "  fused into a reduction",
                           "  dropped stores", "  baked", "  dependent launch", "  loads issued first",
                           " fell back", " keeps its place", ". call copy", " reads were made ahead"},
                          [](std::mt19937& /*random*/, const Stream& stream, const BatchOptions& options) {
                            return in_batch(stream, options);
                          });
}

TEST_CASE("random programs give the same bits in each variant of their large launches") {
  compare_random_programs(
      std::max(sequences() / 40, 10),
      {"  read-only loads", " threads in one", "  vector accesses", "  blocks of", "  timed alone"},
      [](std::mt19937& /*random*/, const Stream& stream, const BatchOptions& options) {
        return in_batch(stream, options);
      },
      Launches::large);
}

TEST_CASE("random programs give the same bits when their steps are grouped") {
  if (!in_child({"PTXBIND_GROUP_STEPS=2"})) return;
  compare_random_programs(
      sequences() / 10, {" steps that were held back", "  fused\n", "  dropped stores"},
      [](std::mt19937& /*random*/, const Stream& stream, const BatchOptions& options) {
        return in_batch(stream, options, 3);
      },
      Launches::grouped);
}

TEST_CASE("random programs give the same bits across streams, batches and scopes") {
  compare_random_programs(sequences(), {"  fused\n", " went straight to the default stream"},
                          [](std::mt19937& random, const Stream& /*stream*/, const BatchOptions& options) {
                            return scattered(random, options);
                          });
}

TEST_CASE("random programs give the same bits beside another thread's work") {
  Neighbour neighbour;
  compare_random_programs(sequences() / 10, {" replays"},
                          [](std::mt19937& random, const Stream& stream, const BatchOptions& options) {
                            return random() % 2 == 0 ? scattered(random, options) : in_batch(stream, options);
                          });
  CHECK(neighbour.stop());
}
