#include "dispatch/polled_reads.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <thread>

#include "base/fail.hpp"
#include "dispatch/background.hpp"
#include "dispatch/load_gate.hpp"
#include "dispatch/profile.hpp"
#include "driver/jit.hpp"

namespace ptxbind::detail {
namespace {

using namespace std::chrono_literals;
using driver::api;

// Compiling the kernel takes about 10 ms unless the driver has it in its cache.
constexpr std::size_t copies_before_polling = 16;

// Only the driver knows of a fault. Asking takes a microsecond, in which the value may come unseen.
constexpr auto time_between_queries = 50us;

// After that a wait sleeps, in slices that add at most a few percent to it.
constexpr auto longest_spin = 5ms;
constexpr auto longest_sleep = 2ms;
constexpr int sleeps_in_wait_so_far = 64;

PolledWord load_word(PolledWord& word) { return std::atomic_ref(word).load(std::memory_order_acquire); }

void copy_value(std::byte* to, PolledWord& word, std::size_t bytes) {
  const PolledWord value = load_word(word);
  std::memcpy(to, &value, bytes);
}

}  // namespace

void ReadSlot::launch(cuda::Stream stream) {
  ReadLaunch launch;
  add_to(launch);
  launch.order_host_memory();
  void* argument = nullptr;
  const cuda::KernelNode parameters = launch.node(owner_->function(), argument);
  if (!executable_) {
    graph_ = OwnedGraph::create(owner_->context_, api().cuGraphCreate, 0U);
    api().cuGraphAddKernelNode(&node_, graph_.get(), nullptr, 0, &parameters);
    executable_ =
        OwnedExecutable::create(owner_->context_, api().cuGraphInstantiateWithFlags, graph_.get(), 0ULL);
  } else if (launch != launched_) {
    api().cuGraphExecKernelNodeSetParams(executable_.get(), node_, &parameters);
  }
  launched_ = launch;
  api().cuGraphLaunch(executable_.get(), stream);
  mark(stream);
}

void ReadSlot::mark(cuda::Stream stream) {
  is_in_flight_ = true;
  after_queued_read(stream, [&] {
    if (!ended_) ended_ = create_event(owner_->context_);
    api().cuEventRecord(ended_.get(), stream);
  });
}

void ReadSlot::move_to_end_of(cuda::Stream stream) {
  mark(stream);
  waits_for_end_ = true;
}

bool ReadSlot::is_over() {
  is_in_flight_ = is_in_flight_ && !has_arrived();
  return !is_in_flight_;
}

bool ReadSlot::has_arrived() {
  while (arrived_ < polled_words(bytes_) && load_word(words_[arrived_]) != 0) ++arrived_;
  return arrived_ == polled_words(bytes_);
}

bool ReadSlot::has_ended() const {
  return driver::is_done(api().cuEventQuery.attempt(ended_.get()), "waiting for a read");
}

void ReadSlot::collect(void* to) {
  using Clock = std::chrono::steady_clock;
  if (owner_->waits_through_driver_) api().cuEventSynchronize(ended_.get());
  const Clock::time_point start = Clock::now();
  for (Clock::time_point next_query = start + time_between_queries;
       !has_arrived() || (waits_for_end_ && !has_ended());) {
    const Clock::time_point now = Clock::now();
    if (now < next_query) continue;
    if (has_ended() && !has_arrived()) fail("a read has ended without its value");
    next_query = now + time_between_queries;
    if (now - start > longest_spin)
      std::this_thread::sleep_for(
          std::min<Clock::duration>((now - start) / sleeps_in_wait_so_far, longest_sleep));
  }
  is_in_flight_ = false;
  static_assert(std::endian::native == std::endian::little);
  auto* out = static_cast<std::byte*>(to);
  const std::size_t whole_words = bytes_ / 4;
  for (std::size_t i = 0; i < whole_words; ++i) copy_value(out + 4 * i, words_[i], 4);
  if (bytes_ % 4 != 0) copy_value(out + 4 * whole_words, words_[whole_words], bytes_ % 4);
}

PolledReads::Lease PolledReads::take(cuda::Address from, std::size_t bytes) {
  if (bytes > largest_polled_read || function() == nullptr) return nullptr;
  std::uint64_t taken = taken_.load();
  while (taken != UINT64_MAX && !taken_.compare_exchange_weak(taken, taken | (taken + 1))) continue;
  if (taken == UINT64_MAX) return nullptr;
  if (!context_.is_alive()) return nullptr;  // Its pinned memory is gone too.
  ReadSlot& free = slots_[std::countr_one(taken)];
  free.from_ = from;
  free.bytes_ = bytes;
  free.arrived_ = 0;
  free.waits_for_end_ = false;
  std::fill_n(free.words_, polled_words(bytes), 0);
  return Lease(&free);
}

void PolledReads::give_back(ReadSlot& used) noexcept {
  if (used.is_in_flight_) {
    context_.clean_up([&] {
      api().cuEventSynchronize(used.ended_.get());
      used.is_in_flight_ = !used.has_arrived();
    });
  }
  // A slot that a kernel may yet write to is never used again.
  if (!used.is_in_flight_) taken_ &= ~(std::uint64_t{1} << (&used - slots_.data()));
}

void PolledReads::count_copy(std::size_t bytes) noexcept {
  if (bytes > largest_polled_read) return;
  const std::unique_lock lock(load_mutex_, std::try_to_lock);
  if (lock && ++copies_ >= copies_before_polling) try_to_load(&LoadGate::of(context_));
}

void PolledReads::preload() noexcept {
  const std::lock_guard lock(load_mutex_);
  try_to_load(/*gate=*/nullptr);
}

void PolledReads::try_to_load(LoadGate* gate) noexcept {
  if (has_tried_to_load_ || is_tracing()) return;
  try {
    if (gate != nullptr && background_users_ > 0 && !compiled_.valid()) start_compiling();
    if (gate == nullptr || ((!compiled_.valid() || is_compiled()) && gate->try_pass())) load();
  } catch (const std::exception&) {
    has_tried_to_load_ = true;  // Copies go on working, or report the failure themselves.
  }
}

PolledReads::BackgroundCompiling::BackgroundCompiling(const Context& context) : reads_(of(context)) {
  const std::lock_guard lock(reads_.load_mutex_);
  ++reads_.background_users_;
}

PolledReads::BackgroundCompiling::~BackgroundCompiling() {
  {
    const std::lock_guard lock(reads_.load_mutex_);
    if (--reads_.background_users_ > 0) return;
  }
  wait();
}

void PolledReads::BackgroundCompiling::wait() const {
  std::unique_lock lock(reads_.load_mutex_);
  const auto compiled = reads_.compiled_;
  lock.unlock();
  while (compiled.valid() && !driver::is_off_limits() &&
         compiled.wait_for(10ms) != std::future_status::ready) {
  }
}

driver::CompileResult PolledReads::compile() const {
  return driver::compile(read_kernel_text(context_.device().sm));
}

bool PolledReads::is_compiled() const {
  return compiled_.valid() && compiled_.wait_for(0s) == std::future_status::ready;
}

void PolledReads::start_compiling() {
  const auto job =
      std::make_shared<std::packaged_task<driver::CompileResult()>>([this] { return compile(); });
  compiled_ = job->get_future();
  run_in_background(context_, [job] { (*job)(); });
}

void PolledReads::load() {
  has_tried_to_load_ = true;
  const ContextScope scope(context_);
  const driver::RelaxedCapture relaxed;
  // On such a device the host may touch managed memory only after one of the driver's own waits.
  if (device_attribute(context_.device().ordinal, cuda::device_concurrent_managed_access) == 0)
    wait_through_driver();
  const std::string machine_code = (is_compiled() ? compiled_.get() : compile()).machine_code;
  if (machine_code.empty()) return;
  module_ = {context_, driver::load_compiled(machine_code).module};
  if (!module_) return;
  constexpr std::size_t words = polled_words(largest_polled_read);
  memory_ =
      OwnedHostMemory::create(context_, api().cuMemHostAlloc, slots_.size() * words * sizeof(PolledWord), 0U);
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    slots_[i].owner_ = this;
    slots_[i].words_ = static_cast<PolledWord*>(memory_.get()) + i * words;
  }
  cuda::Function function = nullptr;
  api().cuModuleGetFunction(&function, module_.get(), read_kernel_name);
  function_.store(function, std::memory_order_release);
}

}  // namespace ptxbind::detail
