#include <atomic>
#include <memory>

#include "capi/handles.hpp"
#include "capi/status.hpp"
#include "driver/lifetime.hpp"

using namespace ptxbind;
using namespace ptxbind::capi;

namespace {

/// The two statics of a generated C++ file.
struct RegisteredModule {
  explicit RegisteredModule(std::string_view table) : module(table), registration(module) {}

  Module module;
  detail::Registration registration;
};

std::size_t bytes_of(std::size_t element_size, std::size_t count) {
  std::size_t bytes = 0;
  return __builtin_mul_overflow(element_size, count, &bytes) ? SIZE_MAX : bytes;
}

}  // namespace

[[gnu::hot]] const Module& capi::module_of(ptxbind_module* module) {
  const std::atomic_ref shared(given(module, "module")->state);
  void* state = shared.load(std::memory_order_acquire);
  if (state == nullptr) [[unlikely]] {
    auto fresh = std::make_unique<RegisteredModule>(std::string_view(module->table, module->table_size));
    if (shared.compare_exchange_strong(state, fresh.get())) state = fresh.release();
  }
  return static_cast<RegisteredModule*>(state)->module;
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
