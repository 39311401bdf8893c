#include <atomic>
#include <memory>

#include "capi/handles.hpp"
#include "capi/status.hpp"
#include "driver/lifetime.hpp"

using namespace ptxbind;
using namespace ptxbind::capi;

const Module& capi::register_module(ptxbind_module* module) {
  const std::atomic_ref shared(given(module, "module")->state);
  void* state = shared.load(std::memory_order_acquire);
  if (state == nullptr) {
    auto fresh = std::make_unique<RegisteredModule>(std::string_view(module->table, module->table_size));
    if (shared.compare_exchange_strong(state, fresh.get())) state = fresh.release();
  }
  return static_cast<RegisteredModule*>(state)->module;
}

Kernel capi::kernel_of(ptxbind_module* module, std::size_t index) {
  std::vector<Kernel> kernels = module_of(module).kernels();
  if (index >= kernels.size()) fail("the module {} has no kernel number {}", module_of(module).name(), index);
  return kernels[index];
}

ptxbind_status ptxbind_module_from_ptx(const char* text, ptxbind_module** module) {
  return answer(module, "module", [&] {
    auto state = std::make_unique<RegisteredModule>(Module::from_ptx(given(text, "text")));
    return new ptxbind_module{nullptr, 0, state.release()};
  });
}

void ptxbind_module_destroy(ptxbind_module* module) {
  if (module == nullptr || module->table != nullptr) return;
  delete static_cast<RegisteredModule*>(module->state);
  delete module;
}

ptxbind_status ptxbind_kernel_resources(ptxbind_module* module, size_t kernel, ptxbind_resources* resources) {
  return answer(resources, "resources", [&] {
    const KernelResources found = kernel_of(module, kernel).resources();
    return ptxbind_resources{found.max_block_threads, found.registers, found.static_shared_bytes,
                             found.local_bytes};
  });
}

ptxbind_status ptxbind_kernel_best_block_size(ptxbind_module* module, size_t kernel, size_t shared_bytes,
                                              int* threads) {
  return answer(threads, "threads", [&] { return kernel_of(module, kernel).best_block_size(shared_bytes); });
}

ptxbind_status ptxbind_kernel_resident_blocks(ptxbind_module* module, size_t kernel, size_t block_threads,
                                              size_t shared_bytes, int* blocks) {
  return answer(blocks, "blocks",
                [&] { return kernel_of(module, kernel).resident_blocks(block_threads, shared_bytes); });
}

void ptxbind_module_enter(ptxbind_module* module) {
  guarded([&] { module_of(module); });  // If this fails, the first launch tries again.
}

void ptxbind_module_leave(ptxbind_module* module) {
  // At exit it stays usable: another destructor may still launch from it.
  if (module == nullptr || driver::is_off_limits()) return;
  delete static_cast<RegisteredModule*>(std::atomic_ref(module->state).exchange(nullptr));
}

ptxbind_status ptxbind_module_find(ptxbind_module* module, const char* name, size_t* kernel) {
  return answer(kernel, "kernel",
                [&] { return detail::Internals::index(module_of(module).kernel(given(name, "name"))); });
}

ptxbind_status ptxbind_module_set(ptxbind_module* module, const char* variable, const void* values,
                                  size_t element_size, size_t count) {
  return guarded([&] {
    module_of(module).write_variable(given(variable, "variable"), given(values, "values"),
                                     bytes_of(element_size, count));
  });
}

ptxbind_status ptxbind_module_set_on(ptxbind_module* module, const char* variable, const void* values,
                                     size_t bytes, ptxbind_queue* queue) {
  return guarded([&] {
    module_of(module).write_variable(given(variable, "variable"), given(values, "values"), bytes,
                                     queue_of(queue));
  });
}

ptxbind_status ptxbind_module_get(ptxbind_module* module, const char* variable, void* values,
                                  size_t element_size, size_t count) {
  return guarded([&] {
    module_of(module).read_variable(given(variable, "variable"), given(values, "values"),
                                    bytes_of(element_size, count));
  });
}

ptxbind_status ptxbind_set_target(ptxbind_module* module, const char* target) {
  return guarded([&] {
    if (module == nullptr) return set_target(given(target, "target"));
    set_target(module_of(module), given(target, "target"));
  });
}

ptxbind_status ptxbind_preload(bool in_background) {
  return guarded([&] { preload(in_background ? Preload::in_background : Preload::now); });
}
