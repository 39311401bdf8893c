// The path of every launch. Once warm it takes no lock that it must wait for, and allocates nothing.
#include <ptxbind/module.hpp>

#include "base/fail.hpp"
#include "dispatch/allocation.hpp"
#include "dispatch/batch_order.hpp"
#include "dispatch/enqueue.hpp"
#include "dispatch/module_state.hpp"

namespace ptxbind {
namespace {

using namespace detail;

[[noreturn, gnu::noinline]] void fail_refused(const image::Kernel& kernel) {
  fail("{} cannot be launched: {}", kernel.name, kernel.refusal);
}

[[noreturn, gnu::noinline]] void fail_wrong_context(const LoadedKernel& kernel, std::size_t argument,
                                                    const Context& owner) {
  fail(
      "{}: argument {} ({}) belongs to {}, but the launch is on device {}. "
      "Launch on a stream of the buffer's device, or make that device current.",
      kernel.name(), argument + 1, kernel.signature().kernel().parameters[argument].name,
      owner.name_beside(kernel.context()), kernel.context().device().ordinal);
}

[[gnu::noinline]] void keep_all_in_place(std::span<const Argument> arguments) {
  for (const Argument& argument : arguments) {
    if (argument.reference.owner != nullptr) argument.reference.owner->keep_in_place();
  }
}

/// Tells whether any of them has kept its address to itself.
bool mark_buffers(LoadedKernel& kernel, std::span<const Argument> arguments, QueueState& queue) {
  bool has_private_buffer = false;
  for (const Argument& argument : arguments) {
    Allocation* owner = argument.reference.owner;
    if (owner == nullptr) continue;
    if (&owner->context() != &kernel.context()) [[unlikely]]
      fail_wrong_context(kernel, &argument - arguments.data(), owner->context());
    owner->add_user(queue);
    has_private_buffer |= !owner->is_exposed();
  }
  const StreamState& stream = *queue.stream;
  if (Shadow::are_in_use() && kernel.may_pass_addresses_through_memory(arguments)) [[unlikely]] {
    keep_all_in_place(arguments);
    Shadow::yield_all_to(stream);
  }
  if (stream.is_default()) add_to(stream.activity().default_in_use, stream.bit());
  if (!kernel.is_bounded(arguments) && (!stream.is_default() || queue.recorder != nullptr)) {
    add_to(stream.activity().unbounded, stream.bit());
    if (kernel.may_pass_addresses_through_memory(arguments))
      add_to(stream.activity().storing_addresses, stream.bit());
  }
  if (kernel.may_store_addresses()) {
    add_to(stream.activity().storing_addresses, stream.bit());
    keep_all_in_place(arguments);
  }
  return has_private_buffer;
}

[[gnu::noinline]] QueueState& route_scope_work(QueueState& scope, LoadedKernel& kernel,
                                               std::span<const Argument> arguments) {
  const bool is_seen = (related_streams(kernel, arguments) & all_streams) == all_streams;
  return is_seen ? bypass(scope, kernel.name(), buffers_of(arguments)) : scope;
}

[[gnu::noinline]] void launch_after_batches(StreamState& stream, LoadedKernel& kernel, const Shape& shape,
                                            std::span<const Argument> arguments, void** pointers) {
  const DirectWork direct(stream, related_streams(kernel, arguments));
  launch_on(stream, kernel, shape, pointers);
}

[[gnu::noinline]] void expose_all(std::span<const Argument> arguments) {
  for (const Argument& argument : arguments) expose(argument.reference, /*may_move=*/false);
}

[[gnu::noinline]] void publish_all(std::span<const Argument> arguments) {
  for (const Argument& argument : arguments) {
    if (argument.reference.owner != nullptr) argument.reference.owner->expose_in_order(Exposure::to_the_end);
  }
}

}  // namespace

StreamSet detail::related_streams(LoadedKernel& kernel, std::span<const Argument> arguments) {
  StreamSet related = kernel.is_bounded(arguments) ? 0 : all_streams;
  for (const ir::Slot& slot : kernel.signature().pointer_slots()) {
    const Argument& argument = arguments[slot.parameter];
    const bool is_null = argument.bytes == nullptr && argument.reference.address == 0;
    if (is_null || !kernel.signature().holds_pointer(slot, arguments)) continue;
    related |= argument.reference.owner != nullptr ? argument.reference.owner->possible_users() : all_streams;
  }
  return related;
}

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

  QueueState* queue = &resolve(launch.queue);
  LoadedKernel& loaded = module.load_kernel(kernel, queue->stream->context());
  const Shape shape = loaded.shape_for(launch);
  if (loaded.publishes_addresses(arguments)) [[unlikely]]
    publish_all(arguments);
  if (queue->standing == Standing::default_stream) queue = &route_scope_work(*queue, loaded, arguments);
  const bool has_private_buffer = mark_buffers(loaded, arguments, *queue);
  if (queue->recorder != nullptr)
    return queue->recorder->note(queue->standing, loaded, shape, block->bytes, arguments);

  StreamState& stream = *queue->stream;
  std::optional<ContextScope> scope;  // The default stream is the current context's already.
  if (Internals::state(launch.queue) != nullptr && !stream.context().is_current()) [[unlikely]]
    scope.emplace(stream.context());
  // The program may run its graph on any stream, unseen.
  if (has_private_buffer && stream.is_captured_by_program() && !CallCapture::is_active()) [[unlikely]]
    expose_all(arguments);
  if (has_batches(stream)) [[unlikely]]
    return launch_after_batches(stream, loaded, shape, arguments, block->pointers.data());
  launch_on(stream, loaded, shape, block->pointers.data());
}

}  // namespace ptxbind
