// The path of every launch. Once warm it takes no lock that it must wait for, and allocates nothing.
#include <ptxbind/module.hpp>

#include "base/fail.hpp"
#include "dispatch/allocation.hpp"
#include "dispatch/module_state.hpp"
#include "dispatch/ordering.hpp"
#include "dispatch/profile.hpp"

namespace ptxbind {
namespace {

using namespace detail;

[[noreturn, gnu::noinline]] void fail_refused(const image::Kernel& kernel) {
  fail("{} cannot be launched: {}", kernel.name, kernel.refusal);
}

[[noreturn, gnu::noinline]] void fail_wrong_context(const LoadedKernel& kernel, std::size_t argument,
                                                    const Context& owner) {
  fail(
      "{}: argument {} ({}) belongs to {}, but the launch is on device {}. Launch on a stream of the "
      "buffer's device, or "
      "make that device current.",
      kernel.name(), argument + 1, kernel.signature().kernel().parameters[argument].name,
      owner.name_beside(kernel.context()), kernel.context().device().ordinal);
}

void mark_buffers(LoadedKernel& kernel, std::span<const Argument> arguments, const StreamState& stream) {
  for (const Argument& argument : arguments) {
    Allocation* owner = argument.reference.owner;
    if (owner == nullptr) continue;
    if (&owner->context() != &stream.context()) [[unlikely]]
      fail_wrong_context(kernel, &argument - arguments.data(), owner->context());
    owner->add_user(stream);
  }
  // Waiting for the legacy stream is what any CUDA copy does, so its kernels are spared the analysis.
  if (stream.bit() == legacy_bit || !kernel.is_bounded(arguments))
    stream.context().ordering().mark_unbounded(stream);
}

/// The streams that use memory which this launch may reach.
[[gnu::noinline]] StreamSet related_streams(LoadedKernel& kernel, std::span<const Argument> arguments) {
  StreamSet related = kernel.is_bounded(arguments) ? 0 : all_streams;
  for (const ir::Slot& slot : kernel.signature().pointer_slots()) {
    const Argument& argument = arguments[slot.parameter];
    const bool is_null = argument.bytes == nullptr && argument.reference.address == 0;
    if (!is_null)
      related |= argument.reference.owner != nullptr ? argument.reference.owner->users() : all_streams;
  }
  return related;
}

}  // namespace

[[gnu::hot]] void Module::launch_arguments(std::size_t index, const Launch& launch,
                                           std::span<const Argument> arguments) const {
  const ModuleHandle* handle = handle_.load(std::memory_order_acquire);
  ModuleState& module = handle != nullptr ? *handle->state : *state();
  KernelState& kernel = module.kernel(index);
  if (kernel.is_refused) [[unlikely]]
    fail_refused(kernel.signature.kernel());
  const auto block = kernel.blocks.take(kernel.signature);
  kernel.signature.pack(arguments, block->bytes.data());
  if (launch.grid.x == 0 || launch.grid.y == 0 || launch.grid.z == 0) return;

  QueueState& queue = resolve(launch.queue);
  StreamState& stream = *queue.stream;
  LoadedKernel& loaded = module.load_kernel(kernel, stream.context());
  const Shape shape = loaded.shape_for(launch);
  mark_buffers(loaded, arguments, stream);
  if (queue.recorder != nullptr) return queue.recorder->note(loaded, shape, block->bytes, arguments);
  std::optional<ContextScope> scope;  // The default stream is the current context's already.
  if (launch.queue.state() != nullptr && !stream.context().is_current()) [[unlikely]]
    scope.emplace(stream.context());
  Ordering& ordering = stream.context().ordering();
  if (ordering.has_batches()) [[unlikely]]
    ordering.precede(stream, related_streams(loaded, arguments));
  launch_on(stream, loaded, shape, block->pointers.data());
}

}  // namespace ptxbind
