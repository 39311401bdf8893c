#pragma once

#include <array>
#include <deque>
#include <random>
#include <vector>

#include "sim/driver/device.hpp"
#include "sim/driver/objects.hpp"
#include "sim/driver/options.hpp"
#include "sim/driver/registry.hpp"
#include "sim/driver/scheduler.hpp"
#include "sim/machine/processor.hpp"

namespace ptxbind::sim {

/// What the driver keeps for each host thread. It has no destructor, so calls made during exit still work.
struct HostThread {
  std::array<Context*, 256> contexts{};
  std::size_t depth = 0;
  int capture_mode = cuda::capture_mode_global;

  Context* top() const { return depth == 0 ? nullptr : contexts[depth - 1]; }
};

HostThread& host_thread();

/// Everything behind the driver's C interface.
class Driver {
 public:
  explicit Driver(const Options& chosen);

  const Device& device(cuda::Device ordinal) const;
  const Device& device_of(const Context& context) const { return devices_[context.device]; }

  Context& primary_context(cuda::Device ordinal);
  Context& create_context(cuda::Device ordinal);
  void activate(Context& context);
  /// Frees all that the context owns. Its address stays valid, and a later context may get it.
  void destroy(Context& context);

  /// Any context that was ever handed out, live or not.
  Context& context(cuda::Context handle);
  const Context& context_with_id(std::uint64_t id) const;
  /// The thread's context, which must be live.
  static Context& current();
  /// The same, and it must not have faulted.
  static Context& healthy();

  /// Resolves the legacy and the per-thread handle too. The stream's context must not have faulted.
  Stream& stream(cuda::Stream handle);

  Address allocate(const Context& context, Allocation::Kind kind, std::size_t bytes, std::string name = {});
  std::size_t live_objects() const;

  const Options options;
  Memory memory{options.gaps};
  Processor processor;
  Scheduler scheduler{*this};
  std::mt19937 random;

  Registry<cuda::Module, Module> modules{"module"};
  Registry<cuda::Function, Function> functions{"function"};
  Registry<cuda::Library, CodeLibrary> libraries{"library"};
  Registry<cuda::Linker, Linker> linkers{"linker"};
  Registry<cuda::Stream, Stream> streams{"stream"};
  Registry<cuda::Event, Event> events{"event"};
  Registry<cuda::Texture, Texture> textures{"texture"};
  Registry<cuda::Pool, cuda::Device> pools{"memory pool"};
  Registry<cuda::Graph, Graph> graphs{"graph"};
  Registry<cuda::UserObject, std::shared_ptr<void>> user_objects{"user object"};
  Registry<cuda::GraphExec, Executable> executables{"executable graph"};

 private:
  std::vector<Device> devices_;
  std::deque<Context> contexts_;  ///< the primary ones first
  std::uint64_t last_context_id_ = 0;
};

inline cuda::Context handle_of(Context* context) { return reinterpret_cast<cuda::Context>(context); }

/// Throws the fault that a kernel left in the context, if there is one.
void require_healthy(const Context& context);

}  // namespace ptxbind::sim
