#include <algorithm>
#include <mutex>
#include <thread>
#include <vector>

#include <ptxbind/module.hpp>

#include "base/immortal.hpp"
#include "dispatch/background.hpp"
#include "dispatch/module_state.hpp"
#include "dispatch/polled_reads.hpp"

namespace ptxbind {
namespace {

using namespace detail;
using States = std::vector<std::shared_ptr<ModuleState>>;

struct Registry {
  std::mutex mutex;
  std::vector<const Module*> modules;
};

std::size_t size_of(const std::shared_ptr<ModuleState>& module) {
  const auto& bodies = module->table().bodies;
  return bodies.empty() ? 0 : bodies.back().size();
}

/// Leaves out damaged tables, which are reported when they are used.
States read_tables(Context& context, const std::vector<const Module*>& modules) {
  States states(modules.size());
  for_each_in_parallel(context, modules.size(), [&](std::size_t i) {
    try {
      states[i] = Internals::state(*modules[i]);
    } catch (const Error&) {
      states[i] = nullptr;
    }
  });
  std::erase(states, nullptr);
  return states;
}

/// With a warm cache the driver's locks make 16 threads slower than one, so a helper takes a module only when
/// a millisecond has passed in which none was finished.
void load_on_all_cores(const States& states, Context& context) {
  std::atomic<std::size_t> next{0};
  std::atomic<std::size_t> finished{0};
  const auto work = [&](std::size_t worker) {
    while (next < states.size()) {
      if (const std::size_t before = finished; worker != 0) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        if (finished != before) continue;
      }
      try {
        if (const std::size_t i = next++; i < states.size())
          states[i]->load_whole(context, driver::Compiler::linker);
      } catch (const Error& error) {
        if (!driver::blames_code(static_cast<cuda::Status>(error.status()))) throw;
      }
      ++finished;
    }
  };
  share_work(context, std::max<std::size_t>(states.size(), 1) - 1, work);
}

void load_all(States states, Context& context, Preload when) {
  // The largest first, so that no core is left with one at the end.
  std::ranges::stable_sort(states, std::greater{}, size_of);
  if (when == Preload::in_background) {
    for (const auto& state : states) {
      run_in_background(context, [weak = std::weak_ptr(state), &context] {
        if (const auto module = weak.lock()) module->load_whole(context, driver::Compiler::linker);
      });
    }
    return run_in_background(context, [&context] { PolledReads::of(context).preload(); });
  }
  load_on_all_cores(states, context);
  PolledReads::of(context).preload();
}

}  // namespace

Registration::Registration(const Module& module) : module_(&module) {
  if (driver::is_off_limits()) return;
  auto& registry = immortal<Registry>();
  const std::lock_guard lock(registry.mutex);
  registry.modules.push_back(module_);
}

Registration::~Registration() {
  if (driver::is_off_limits()) return;
  auto& registry = immortal<Registry>();
  const std::lock_guard lock(registry.mutex);
  std::erase(registry.modules, module_);
}

void preload(Preload when) {
  Context& context = Context::current();
  auto& registry = immortal<Registry>();
  std::unique_lock lock(registry.mutex);
  States states = read_tables(context, registry.modules);
  lock.unlock();
  load_all(std::move(states), context, when);
}

void preload(std::span<const Module> modules, Preload when) {
  States states;
  for (const Module& module : modules) states.push_back(Internals::state(module));
  load_all(std::move(states), Context::current(), when);
}

}  // namespace ptxbind
