#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <ptxbind/module.hpp>

#include "dispatch/context.hpp"
#include "dispatch/parsed_images.hpp"
#include "dispatch/shape.hpp"
#include "dispatch/signature.hpp"

namespace ptxbind::detail {

struct KernelDetails;

/// Has the driver do a kernel's work, given the kernel's arguments.
using Substitute = std::function<void(void* const* arguments, cuda::Stream stream)>;

/// A kernel in one context and image: its function, and the limits that a launch of it must keep.
class LoadedKernel {
 public:
  /// The context must be current.
  LoadedKernel(ParsedImages& images, const Signature& signature, std::size_t image, Context& context,
               cuda::Module loaded);

  /// One that is never compiled as it is, and has no function.
  /// A batch compiles it with its rewritten kernels.
  LoadedKernel(ParsedImages& images, const Signature& signature, Context& context, Substitute substitute);

  const Signature& signature() const { return signature_; }
  const std::string& name() const { return signature_.kernel().name; }
  const std::string& symbol() const { return signature_.kernel().symbols[image_]; }
  std::size_t image() const { return image_; }
  Context& context() const { return context_; }
  cuda::Function function() const { return function_; }
  bool is_substituted() const { return function_ == nullptr; }
  const KernelResources& resources() const { return resources_; }
  bool needs_clusters() const { return required_cluster_ != Dim3{}; }

  /// Unlike its address, never used again for another kernel.
  std::uint64_t serial() const { return serial_; }

  /// The PTX that runs; null for machine code that has none of the same target.
  std::shared_ptr<const ParsedPtx> ptx() const;
  bool runs_machine_code() const;

  /// Found at the first call. Empty where there is no PTX.
  const KernelDetails& details() const;

  /// Whether it provably reaches no memory but through its pointer arguments.
  bool is_bounded(std::span<const Argument> arguments) {
    if (reach_.load(std::memory_order_relaxed) == Reach::unexamined) [[unlikely]]
      examine(arguments);
    const Reach reach = reach_.load(std::memory_order_acquire);
    return reach == Reach::bounded ||
           (reach == Reach::bounded_if_given_pointers && has_examined_pointers(arguments));
  }

  /// Whether it may store its pointers in a table, as the set-up for a batched library call does.
  bool publishes_addresses(std::span<const Argument> arguments) {
    is_bounded(arguments);
    return publishes_addresses_;
  }

  /// Whether it may store an address, of whatever type,
  /// or follow one that it has not been given as a pointer.
  bool may_pass_addresses_through_memory(std::span<const Argument> arguments) {
    is_bounded(arguments);
    return loads_or_stores_addresses_ || !has_examined_pointers(arguments);
  }

  /// True before is_bounded() has been asked.
  bool may_store_addresses() const { return loads_or_stores_addresses_; }

  /// Settles the block, and throws for a launch past a limit.
  Shape shape_for(const Launch& launch) {
    const DeviceLimits& device = context_.device();
    const bool is_ordinary = is_within(launch.block, device.block) && is_within(launch.grid, device.grid) &&
                             volume(launch.block) <= ordinary_block_threads_ && launch.cluster == Dim3{} &&
                             launch.shared_bytes <= shared_allowed_.load(std::memory_order_acquire) &&
                             launch.block_choice != BlockChoice::occupancy;
    return is_ordinary ? as_shape(launch) : special_shape(launch);
  }

  /// On one multiprocessor.
  int resident_blocks(std::uint64_t block_threads, std::size_t shared_bytes);
  int best_block_size(std::size_t shared_bytes);

  /// The context must be current.
  void launch(const Shape& shape, cuda::Stream stream, void** arguments) const {
    if (is_substituted()) [[unlikely]]
      return substitute_(arguments, stream);
    if (const auto status = enqueue(function_, shape, stream, arguments); status != cuda::Status::success)
        [[unlikely]] {
      fail_to_launch(status, shape);
    }
  }

 private:
  /// In bare PTX one call may pass a buffer where the next passes an address as an integer.
  enum class Reach : std::uint8_t { unexamined, bounded, bounded_if_given_pointers, unbounded };

  static Shape as_shape(const Launch& launch) {
    return {narrow(launch.grid), narrow(launch.block), narrow(launch.cluster),
            static_cast<std::uint32_t>(launch.shared_bytes), launch.cooperative};
  }

  Shape special_shape(const Launch& launch);
  void examine(std::span<const Argument> arguments);
  bool has_examined_pointers(std::span<const Argument> arguments) const;
  Launch refitted(const Launch& launch);
  Shape checked(const Launch& launch);
  void allow_shared(std::size_t bytes);
  void check_cluster(const Launch& launch);
  [[noreturn]] void fail_to_launch(cuda::Status status, const Shape& shape) const;

  ParsedImages& images_;
  const Signature& signature_;
  std::size_t image_;
  Context& context_;
  std::uint64_t serial_;
  cuda::Module module_;
  cuda::Function function_ = nullptr;
  std::uint64_t ordinary_block_threads_ = 0;  ///< 0 if the kernel requires a block or cluster
  bool publishes_addresses_ = false;          ///< set before `reach_`
  bool loads_or_stores_addresses_ = true;     ///< set before `reach_`
  KernelResources resources_;
  std::optional<Dim3> required_block_;
  Dim3 required_cluster_;
  std::atomic<std::size_t> shared_allowed_{0};
  /// Shared bytes in the high half, and the answer for them in the low.
  std::atomic<std::uint64_t> best_block_{0};
  std::atomic<Reach> reach_{Reach::unexamined};
  mutable std::mutex examining_;
  mutable std::shared_ptr<const KernelDetails> details_;
  std::vector<ir::Slot> examined_pointers_;  ///< written once, before `reach_`
  Substitute substitute_;
};

}  // namespace ptxbind::detail
