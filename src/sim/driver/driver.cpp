#include "sim/driver/driver.hpp"

#include <algorithm>

namespace ptxbind::sim {
namespace {

constexpr std::uintptr_t legacy_stream_handle = 1;
constexpr std::uintptr_t per_thread_stream_handle = 2;

}  // namespace

HostThread& host_thread() {
  thread_local HostThread state;
  return state;
}

void require_healthy(const Context& context) {
  if (context.fault) throw Error(*context.fault);
}

Driver::Driver(const Options& chosen) : options(chosen), processor(chosen.threads), random(chosen.seed) {
  for (const int sm : options.capabilities) {
    contexts_.push_back({.device = static_cast<int>(devices_.size()), .is_primary = true});
    devices_.push_back(Device::of_capability(sm));
  }
}

const Device& Driver::device(cuda::Device ordinal) const {
  if (ordinal < 0 || static_cast<std::size_t>(ordinal) >= devices_.size())
    refuse(Status::invalid_device, "there is no device {} among {}", ordinal, devices_.size());
  return devices_[ordinal];
}

Context& Driver::primary_context(cuda::Device ordinal) {
  device(ordinal);
  return contexts_[ordinal];
}

Context& Driver::create_context(cuda::Device ordinal) {
  device(ordinal);
  const auto unused = std::ranges::find_if(
      contexts_, [](const Context& context) { return !context.is_primary && context.id == 0; });
  Context& context = unused != contexts_.end() ? *unused : contexts_.emplace_back();
  context.device = ordinal;
  activate(context);
  return context;
}

void Driver::activate(Context& context) {
  if (context.id != 0) return;
  context.id = ++last_context_id_;
  context.legacy_stream = std::make_shared<Stream>(context, true);
}

void Driver::destroy(Context& context) {
  if (context.id == 0) return;
  scheduler.abandon_captures(context);
  scheduler.drain(context);
  functions.remove_all_in(context);
  modules.remove_all_in(context);
  linkers.remove_all_in(context);
  streams.remove_all_in(context);
  events.remove_all_in(context);
  textures.remove_all_in(context);
  executables.remove_all_in(context);
  memory.free_context(context.id);
  context = {.device = context.device, .is_primary = context.is_primary, .retains = context.retains};
}

Context& Driver::context(cuda::Context handle) {
  for (Context& context : contexts_) {
    if (handle_of(&context) == handle) return context;
  }
  refuse(Status::invalid_context, "{} is not a context", static_cast<void*>(handle));
}

const Context& Driver::context_with_id(std::uint64_t id) const {
  return *std::ranges::find(contexts_, id, &Context::id);
}

Context& Driver::current() {
  Context* context = host_thread().top();
  if (context == nullptr) refuse(Status::invalid_context, "this thread has no current context");
  if (context->id == 0) refuse(Status::context_is_destroyed, "this thread's context was destroyed or reset");
  return *context;
}

Context& Driver::healthy() {
  require_healthy(current());
  return current();
}

Stream& Driver::stream(cuda::Stream handle) {
  const auto number = reinterpret_cast<std::uintptr_t>(handle);
  if (number <= legacy_stream_handle) return *healthy().legacy_stream;
  if (number == per_thread_stream_handle) {
    std::shared_ptr<Stream>& own = healthy().thread_streams[std::this_thread::get_id()];
    if (!own) own = std::make_shared<Stream>(current(), true);
    return *own;
  }
  Stream& stream = streams[handle];
  require_healthy(*stream.context);
  return stream;
}

Address Driver::allocate(const Context& context, Allocation::Kind kind, std::size_t bytes, std::string name) {
  const std::size_t available =
      options.memory_bytes - (kind == Allocation::Kind::pinned ? 0 : memory.bytes_used(context.device));
  if (bytes > available)
    refuse(Status::out_of_memory, "{} bytes were asked for, and the simulated device has {} left", bytes,
           available);
  return memory.allocate({kind, context.device, context.id, std::move(name)}, bytes).region.base;
}

std::size_t Driver::live_objects() const {
  return memory.buffer_count() + modules.size() + linkers.size() + streams.size() + events.size() +
         textures.size() + graphs.size() + executables.size() + pools.size();
}

}  // namespace ptxbind::sim
