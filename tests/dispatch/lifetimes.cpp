// Ends with everything alive: statics of each kind and a compilation in the background. Its argument
// adds noted work, steps that may be held back, a fault or an exit from another thread.
// On the simulator it prints the first driver call that the main thread makes during exit.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

#include <ptxbind/ptxbind.hpp>

#include "sim/hooks.hpp"
#include "stateful.hpp"

namespace {

decltype(ptxbind_sim_fail_call)* fail_call = nullptr;
decltype(ptxbind_sim_failed_call)* failed_call = nullptr;

/// Constructed first, and so destroyed last.
struct Witness {
  ~Witness() {
    if (failed_call != nullptr)
      std::printf("during exit: %s\n", failed_call() != nullptr ? failed_call() : "no call");
  }
} witness;

bool is_loaded(const char* library) { return dlopen(library, RTLD_NOW | RTLD_NOLOAD) != nullptr; }

}  // namespace

int main(int argc, char** argv) {
  if (is_loaded("libptxbind-sim.so") || is_loaded("libcuda.so.1")) return 1;
  static ptxbind::Buffer<float> values{1, 2, 3, 4};
  static ptxbind::Buffer<float> copy(4);
  static const ptxbind::Stream stream;
  static const ptxbind::Event event;
  static ptxbind::Batch batch(stream);
  ptxbind::preload(ptxbind::Preload::in_background);
  kernels::weights.set({2, 2, 2, 2});
  for (int i = 0; i < 4; ++i) {
    values.fill(1, batch);
    kernels::weigh(ptxbind::Launch{.block = 4}.on(batch), values);
    copy.copy_from(values, batch);
    batch.submit();
  }
  if (copy.to_host()[3] != 2) return 2;
  kernels::weigh(ptxbind::Launch{.block = 4}.on(batch), values);

  const std::string_view ending = argc > 1 ? argv[1] : "";
  if (ending == "from-thread") std::thread([] { std::exit(0); }).join();
  if (ending != "noted") batch.submit();
  for (int i = 0; ending == "held" && i < 11; ++i) {
    batch.wait_for_compiler();
    copy.fill(1, batch);
    batch.submit();
  }
  if (ending == "fault" || ending == "reported-fault") {
    const ptxbind::Buffer<float> freed_after_the_report(4);
    {
      ptxbind::Buffer<float> used(4);
      kernels::weigh(ptxbind::Launch{.block = 4}, used);
      kernels::weigh(ptxbind::Launch{.block = 4}, nullptr);
    }
    try {
      if (ending == "reported-fault") ptxbind::synchronize();
    } catch (const ptxbind::Error&) {
      std::puts("caught");
    }
    return 0;
  }
  if (void* simulator = dlopen("libptxbind-sim.so", RTLD_NOW | RTLD_NOLOAD)) {
    fail_call = reinterpret_cast<decltype(fail_call)>(dlsym(simulator, "ptxbind_sim_fail_call"));
    failed_call = reinterpret_cast<decltype(failed_call)>(dlsym(simulator, "ptxbind_sim_failed_call"));
    fail_call(1, 999);
  }
}
