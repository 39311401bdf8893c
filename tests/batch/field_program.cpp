#include "field_program.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>

#include <fmt/core.h>

#include "support/test.hpp"

namespace ptxbind::test {
namespace {

constexpr int field_count = 5;

/// Calls the function with a number of that type.
template <class Function>
auto with_scalar(FieldScalar scalar, const Function& function) {
  switch (scalar) {
    case FieldScalar::f32:
      return function(float{});
    case FieldScalar::f64:
      return function(double{});
    case FieldScalar::u32:
      return function(std::uint32_t{});
    case FieldScalar::i16:
      return function(std::int16_t{});
    default:
      return function(std::uint8_t{});
  }
}

template <class T>
T scaled_to(float fraction) {
  return static_cast<T>(std::is_integral_v<T> ? fraction * 400 : fraction / 0.9);
}

}  // namespace

FieldProgram::FieldProgram(unsigned seed, const FieldKernels& kernels, bool is_large)
    : seed_(seed), kernels_(kernels), random_(seed) {
  const int multiprocessors = is_large ? Device::current().multiprocessors() : 0;
  const bool is_round = below(4) == 0;
  nx_ = (is_round ? 8 << below(3) : 4 + below(below(4) == 0 ? 90 : 20)) + (is_large ? 128 : 0);
  ny_ = (is_round ? 8 << below(2) : 6 + below(9)) + 8 * multiprocessors;
  least_blocks_ = 1 + 16 * multiprocessors;
  storage_ = static_cast<Storage>(below(2) == 0 ? 0 : below(5));
  slack_ = storage_ == Storage::buffers ? 0 : 1 + below(4);
  has_temporary_ = storage_ <= Storage::longer_buffers && below(4) == 0;
  takes_turns_ = storage_ != Storage::one_buffer && below(5) == 0;
  const auto theme = static_cast<FieldKernel::Job>(below(4) == 0 ? 1 : below(5));
  for (int count = 2 + below(6); count > 0; --count) steps_.push_back(random_step(theme));
  first_steps_ = steps_;
  for (int i = 0; i < (storage_ == Storage::one_buffer ? 1 : field_count); ++i)
    buffers_.push_back(Buffer<std::uint8_t>::uninitialized(
        bytes_of(nx_ * ny_ + slack_) * (storage_ == Storage::one_buffer ? field_count : 1)));
}

float FieldProgram::fraction() { return 0.1F + static_cast<float>(below(1 << 20)) / (1 << 21); }

std::size_t FieldProgram::bytes_of(int elements) const {
  return with_scalar(kernels_.scalar, [](auto scalar) { return sizeof scalar; }) * kernels_.components *
         elements;
}

std::vector<std::uint8_t> FieldProgram::values(std::size_t bytes) {
  std::vector<std::uint8_t> all(bytes);
  with_scalar(kernels_.scalar, [&]<class T>(T value) {
    for (std::size_t at = 0; at < bytes; at += sizeof value)
      std::memcpy(&all[at], &(value = scaled_to<T>(fraction())), sizeof value);
  });
  return all;
}

void FieldProgram::restart(const Stream& stream) {
  random_.seed(seed_);
  seen_.clear();
  steps_ = first_steps_;
  for (Buffer<std::uint8_t>& buffer : buffers_) buffer.upload(values(buffer.size()), stream);
}

FieldProgram::View FieldProgram::random_view() {
  return {below(field_count), below(5) == 0 ? below(slack_ + 1) : 0};
}

FieldProgram::Step FieldProgram::random_step(FieldKernel::Job theme) {
  using Job = FieldKernel::Job;
  using Layout = FieldKernel::Layout;
  for (;;) {
    Step step{.kind = below(5) == 0 ? static_cast<Step::Kind>(1 + below(2 + below(3))) : Step::Kind::launch,
              .kernel = &kernels_.all[below(static_cast<int>(kernels_.all.size()))],
              .out = random_view(),
              .a = !steps_.empty() && below(4) != 0 ? steps_.back().out : random_view(),
              .b = random_view(),
              .nx = nx_,
              .ny = below(12) == 0 ? ny_ - 1 - below(3) : ny_,
              .block_x = 32 << below(3),
              .blocks = least_blocks_ + below(3),
              .pointer_kinds = below(1000)};
    const Job job = step.kernel->job;
    // A theme's launches take turns with maps, which feed them.
    const bool is_maps_turn = theme != Job::edge && steps_.size() % 2 == 0;
    if (job != (is_maps_turn ? Job::map : theme) && below(10) != 0) continue;
    if (!steps_.empty() && below(3) == 0)
      step.out = job == Job::edge || below(4) == 0 ? steps_.back().out : steps_.back().a;
    const Layout layout = step.kernel->layout;
    if ((layout >= Layout::tiles && layout <= Layout::boxes) || layout == Layout::strided_tiles)
      std::tie(step.block_x, step.block_y) =
          below(6) == 0 ? std::pair(7, 3) : std::pair(4 << below(3), 2 << below(3));
    if (step.kernel->block != 0) step.block_x = step.kernel->block;
    if (!races(step)) return step;
  }
}

bool FieldProgram::races(const Step& step) {
  using Job = FieldKernel::Job;
  const auto clash = [](const View& one, const View& other, bool may_be_same) {
    return one.field == other.field && (!may_be_same || one != other);
  };
  const bool may_alias = step.kernel->job < Job::block_sum && !step.kernel->forbids_aliases;
  return clash(step.out, step.a, may_alias && step.kernel->job != Job::stencil) ||
         clash(step.out, step.b, may_alias) || clash(step.a, step.b, may_alias);
}

Launch FieldProgram::shape_of(const Step& step) const {
  using Layout = FieldKernel::Layout;
  const FieldKernel& kernel = *step.kernel;
  const auto blocks = [](int threads, int block) { return (threads + block - 1) / block; };
  const auto tiles = [&](int nx, int ny, int nz) {
    return Dim3{blocks(nx, step.block_x), blocks(ny, step.block_y), nz};
  };
  const int row = blocks(step.nx * step.ny, step.block_x * kernel.elements_a_thread);
  const auto grid = [&]() -> Dim3 {
    switch (kernel.job == FieldKernel::Job::edge ? Layout::lines : kernel.layout) {
      case Layout::row:
        return row;
      case Layout::tiles:
        return tiles(step.nx, step.ny, 1);
      case Layout::transposed_tiles:
        return tiles(step.ny, step.nx, 1);
      case Layout::inner_tiles:
        return tiles(step.nx - 2, step.ny - 2, 1);
      case Layout::boxes:
        return tiles(step.nx, step.ny, kernels_.components);
      case Layout::folded_row:
        return {blocks(row, 2), 2};
      case Layout::strided_row:
        return step.blocks;
      case Layout::strided_tiles:
        return {2, step.blocks};
      default:
        return blocks(std::max(step.nx, step.ny), step.block_x);
    }
  };
  return {.grid = grid(),
          .block = {step.block_x, step.block_y},
          .shared_bytes = kernel.needs_shared ? bytes_of(step.block_x) : 0};
}

FieldProgram::Bytes FieldProgram::memory(const View& view, int elements) {
  const bool is_shared = storage_ == Storage::one_buffer;
  return buffers_[is_shared ? 0 : view.field].subspan(
      bytes_of((is_shared ? view.field * (nx_ * ny_ + slack_) : 0) + view.shift), bytes_of(elements));
}

Ptr<std::uint8_t> FieldProgram::pointer(const View& view, int elements, int kind) {
  const Bytes bytes = memory(view, elements);
  if (storage_ < Storage::addresses) return bytes;
  if (storage_ == Storage::addresses || kind < 2)
    return Ptr<std::uint8_t>(capi::reference_of(ptxbind_address(bytes.data())));
  return kind < 5 ? bytes : kind < 9 ? device_span(bytes.data(), bytes.size()) : device_ptr(bytes.data());
}

void FieldProgram::perform(const Step& step, ptxbind_queue& queue) {
  if (step.kind != Step::Kind::launch) return transfer(step, queue);
  const int count = step.nx * step.ny;
  const int kinds = step.pointer_kinds;
  kernels_.module.kernel(step.kernel->name)(
      shape_of(step).on(capi::queue_of(&queue)), pointer(step.out, count, kinds % 10),
      pointer(step.a, count, kinds / 10 % 10), pointer(step.b, count, kinds / 100), step.nx, step.ny,
      fraction());
}

void FieldProgram::transfer(const Step& step, ptxbind_queue& queue) {
  using Kind = Step::Kind;
  const int count = step.kind <= Kind::copy ? step.nx * step.ny : step.nx;
  const Bytes out = memory(step.out, count), in = memory(step.a, count);
  std::vector<std::uint8_t> host = values(bytes_of(step.nx));
  if (storage_ == Storage::addresses) {
    const ptxbind_status status =
        step.kind == Kind::fill     ? ptxbind_fill(out.data(), host.data(), bytes_of(1), count, &queue)
        : step.kind == Kind::copy   ? ptxbind_copy(out.data(), in.data(), in.size(), &queue)
        : step.kind == Kind::upload ? ptxbind_upload(out.data(), host.data(), host.size(), &queue)
                                    : ptxbind_download(host.data(), in.data(), host.size(), &queue);
    REQUIRE(status == PTXBIND_OK);
    return see(host);
  }
  const Queue target = capi::queue_of(&queue);
  if (step.kind == Kind::upload) return out.upload(host, target);
  if (step.kind == Kind::read) return see(in.read(target).get());
  with_scalar(kernels_.scalar, [&]<class T>(T /*scalar*/) {
    step.kind == Kind::fill ? out.as<T>().fill(scaled_to<T>(fraction()), target)
                            : out.as<T>().copy_from(in.as<T>(), target);
  });
}

void FieldProgram::step(ptxbind_queue& queue) {
  std::optional<Buffer<std::uint8_t>> kept;
  if (has_temporary_) kept = std::exchange(buffers_.back(), Buffer<std::uint8_t>(buffers_.back().size()));
  for (const Step& step : steps_) perform(step, queue);
  if (kept) buffers_.back() = *std::move(kept);
  if (takes_turns_) std::swap(buffers_[0], buffers_[1]);
}

/// What a plan may have taken for constant.
void FieldProgram::change(Step& step) {
  if (slack_ == 0 || below(2) == 0) return void(step.ny = ny_ - below(3));
  for (View* view : {&step.out, &step.a, &step.b}) view->shift = (view->shift + 1) % (slack_ + 1);
}

void FieldProgram::interrupt(ptxbind_queue& queue) {
  const Bytes field = memory({below(field_count)}, nx_ * ny_);
  ptxbind_queue without_batch{queue.stream};
  switch (below(30)) {
    case 0:
      return see(field.to_host());
    case 1:
      return see(field.read(capi::queue_of(&queue)).get());
    case 2:
      return field.subspan(bytes_of(1), bytes_of(2)).upload(values(bytes_of(2)));
    case 3:
      return std::swap(buffers_.front(), buffers_[below(static_cast<int>(buffers_.size()))]);
    case 4:
      return perform(steps_[0], without_batch);
    case 5:
      if (below(4) != 0) return;  // This ends the fields' shadows for good.
      synchronize();
      perform(steps_.back(), other_stream_);
      return other_stream_.stream.synchronize();
    case 6:
      return below(3) == 0 ? change(steps_[below(static_cast<int>(steps_.size()))]) : void();
    default:
      return;
  }
}

void FieldProgram::see(std::vector<std::uint8_t> bytes) {
  with_scalar(kernels_.scalar, [&]<class T>(T value) {
    constexpr T usual_nan = std::numeric_limits<T>::quiet_NaN();
    for (std::size_t at = 0; std::is_floating_point_v<T> && at < bytes.size(); at += sizeof value) {
      std::memcpy(&value, &bytes[at], sizeof value);
      if (std::isnan(value)) std::memcpy(&bytes[at], &usual_nan, sizeof value);
    }
  });
  seen_.insert(seen_.end(), bytes.begin(), bytes.end());
}

std::vector<std::uint8_t> FieldProgram::outcome(const Stream& stream) {
  std::vector<PendingRead<std::uint8_t>> reads;  // Each wait is slow where many tests share a GPU.
  reads.reserve(buffers_.size());
  for (const Buffer<std::uint8_t>& buffer : buffers_) reads.push_back(buffer.read(stream));
  for (PendingRead<std::uint8_t>& read : reads) see(read.get());
  return seen_;
}

std::string FieldProgram::describe() const {
  std::string text = fmt::format("seed {}: {} x {} and {} more, storage {}, temporary {}, turns {}\n", seed_,
                                 nx_, ny_, slack_, static_cast<int>(storage_), has_temporary_, takes_turns_);
  constexpr const char* transfers[] = {"fill", "copy", "upload", "read"};
  std::string sources;
  for (const Step& step : first_steps_) {
    const bool is_launch = step.kind == Step::Kind::launch;
    text += fmt::format("{}({}+{}, {}+{}, {}+{}) on {} rows, in blocks of {} x {}, {} if free\n",
                        is_launch ? step.kernel->name : transfers[static_cast<int>(step.kind) - 1],
                        step.out.field, step.out.shift, step.a.field, step.a.shift, step.b.field,
                        step.b.shift, step.ny, step.block_x, step.block_y, step.blocks);
    if (is_launch) sources += step.kernel->source;
  }
  return text + sources;
}

}  // namespace ptxbind::test
