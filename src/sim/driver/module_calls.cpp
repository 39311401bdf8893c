// Modules and linking.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "sim/driver/entry.hpp"
#include "sim/driver/loader.hpp"

namespace ptxbind::sim {
namespace {

// What cuLinkComplete returns is this, then the PTX. It stands for machine code, so it loads without the JIT.
constexpr std::string_view linked_prefix = "\177SIM";

// The simulator contracts nothing, so `.rn` on these makes no other machine code.
std::string without_needless_rounding(std::string text) {
  for (const std::string_view rounded : {"add.rn.", "sub.rn.", "mul.rn."}) {
    for (auto at = text.find(rounded); at != std::string::npos; at = text.find(rounded, at))
      text.erase(at + 3, 3);
  }
  return text;
}

bool is_machine_code(std::string_view image) {
  constexpr std::string_view cubin = "\177ELF";
  constexpr std::string_view fatbin = "\x50\xed\x55\xba";
  return image.starts_with(cubin) || image.starts_with(fatbin);
}

void require_jit() {
  for (const char* name : {"CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"}) {
    const char* value = std::getenv(name);
    if (value != nullptr && std::string_view(value) == "1")
      refuse(Status::jit_compilation_disabled, "{} is 1", name);
  }
}

std::span<char> error_log_in(unsigned count, const int* options, void** values) {
  char* text = nullptr;
  std::size_t bytes = 0;
  for (unsigned i = 0; i < count; ++i) {
    const int option = (&required(options))[i];
    if (option == cuda::jit_error_log) text = static_cast<char*>((&required(values))[i]);
    if (option == cuda::jit_error_log_bytes)
      bytes = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>((&required(values))[i]));
  }
  return {text, text != nullptr ? bytes : 0};
}

std::shared_ptr<const ir::Module> check_and_log(Driver& driver, const Context& context, std::string_view text,
                                                std::span<char> log) {
  try {
    return check_ptx(driver, context, text);
  } catch (const Error& error) {
    if (!log.empty()) log[std::string_view(error.what()).copy(log.data(), log.size() - 1)] = '\0';
    throw;
  }
}

cuda::Module load_image(Driver& driver, const void* image, std::span<char> log) {
  Context& context = Driver::healthy();
  std::string_view text = &required(static_cast<const char*>(image));
  if (is_machine_code(text)) refuse(Status::no_binary_for_gpu, "the simulator runs PTX, not machine code");
  if (text.starts_with(linked_prefix)) {
    text.remove_prefix(linked_prefix.size());
  } else {
    require_jit();
  }
  return load(driver, context, check_and_log(driver, context, text, log));
}

}  // namespace

extern "C" {

Status cuModuleLoadData(cuda::Module* module, const void* image) {
  return serve(Call::cuModuleLoadData, [&](Driver& driver) {
    cuda::Module& result = required(module);
    result = load_image(driver, image, {});
  });
}

Status cuModuleLoadDataEx(cuda::Module* module, const void* image, unsigned count, int* options,
                          void** values) {
  return serve(Call::cuModuleLoadDataEx, [&](Driver& driver) {
    cuda::Module& result = required(module);
    result = load_image(driver, image, error_log_in(count, options, values));
  });
}

Status cuModuleUnload(cuda::Module module) {
  return serve(Call::cuModuleUnload, [&](Driver& driver) {
    const Context& context = *driver.modules[module].context;
    driver.scheduler.drain(context);
    require_healthy(context);
    unload(driver, module);
  });
}

Status cuModuleGetFunction(cuda::Function* function, cuda::Module module, const char* name) {
  return serve(Call::cuModuleGetFunction, [&](Driver& driver) {
    Module& owner = driver.modules[module];
    const auto address = owner.loaded.addresses.find(&required(name));
    const ir::Function* kernel =
        address != owner.loaded.addresses.end() ? owner.loaded.function_at(address->second) : nullptr;
    if (kernel == nullptr || !kernel->is_kernel || !kernel->is_defined)
      refuse(Status::not_found, "the module has no kernel {}", name);
    cuda::Function& handle = owner.functions[name];
    if (handle == nullptr)
      handle = driver.functions.add({.context = owner.context, .module = &owner, .kernel = kernel});
    required(function) = handle;
  });
}

Status cuModuleGetGlobal_v2(cuda::Address* address, std::size_t* bytes, cuda::Module module,
                            const char* name) {
  return serve(Call::cuModuleGetGlobal, [&](Driver& driver) {
    const auto& addresses = driver.modules[module].loaded.addresses;
    const auto found = addresses.find(&required(name));
    const Allocation* variable = found != addresses.end() ? driver.memory.find(found->second) : nullptr;
    if (variable == nullptr) refuse(Status::not_found, "the module has no variable {}", name);
    if (address != nullptr) *address = variable->region.base;
    if (bytes != nullptr) *bytes = variable->region.bytes;
  });
}

Status cuModuleGetLoadingMode(int* mode) {
  return serve(Call::cuModuleGetLoadingMode, [&](Driver& /*driver*/) {
    const char* setting = std::getenv("CUDA_MODULE_LOADING");
    const bool is_eager = setting != nullptr && std::string_view(setting) == "EAGER";
    required(mode) = is_eager ? cuda::module_eager_loading : cuda::module_lazy_loading;
  });
}

Status cuLibraryLoadData(cuda::Library* library, const void* image, int* jit_options, void** jit_values,
                         unsigned jit_count, int* /*options*/, void** /*values*/, unsigned /*count*/) {
  return serve(Call::cuLibraryLoadData, [&](Driver& driver) {
    cuda::Library& result = required(library);
    require_jit();
    result = driver.libraries.add(
        {.ptx = check_and_log(driver, Driver::healthy(), &required(static_cast<const char*>(image)),
                              error_log_in(jit_count, jit_options, jit_values))});
  });
}

Status cuLibraryGetModule(cuda::Module* module, cuda::Library library) {
  return serve(Call::cuLibraryGetModule, [&](Driver& driver) {
    cuda::Module& result = required(module);
    Context& context = Driver::healthy();
    CodeLibrary& code = driver.libraries[library];
    const auto own = std::ranges::find_if(code.modules, [&](cuda::Module each) {
      return driver.modules.contains(each) && driver.modules[each].context == &context;
    });
    result = own != code.modules.end() ? *own : code.modules.emplace_back(load(driver, context, code.ptx));
  });
}

Status cuLibraryUnload(cuda::Library library) {
  return serve(Call::cuLibraryUnload, [&](Driver& driver) {
    for (const cuda::Module module : std::vector(driver.libraries[library].modules)) {
      if (!driver.modules.contains(module)) continue;
      driver.scheduler.drain(*driver.modules[module].context);
      unload(driver, module);
    }
    driver.libraries.remove(library);
  });
}

Status cuLinkCreate_v2(unsigned count, int* options, void** values, cuda::Linker* linker) {
  return serve(Call::cuLinkCreate, [&](Driver& driver) {
    cuda::Linker& result = required(linker);
    result = driver.linkers.add(
        {.context = &Driver::healthy(), .error_log = error_log_in(count, options, values)});
  });
}

Status cuLinkAddData_v2(cuda::Linker linker, int type, void* data, std::size_t bytes, const char* /*name*/,
                        unsigned /*count*/, int* /*options*/, void** /*values*/) {
  return serve(Call::cuLinkAddData, [&](Driver& driver) {
    Linker& state = driver.linkers[linker];
    if (type != cuda::jit_input_ptx || !state.image.empty())
      refuse(Status::not_supported, "the simulator links one PTX input only");
    require_jit();
    const char* start = &required(static_cast<const char*>(data));
    const std::string_view text(start, strnlen(start, bytes));
    check_and_log(driver, *state.context, text, state.error_log);
    state.image.append(linked_prefix).append(without_needless_rounding(std::string(text)));
  });
}

Status cuLinkComplete(cuda::Linker linker, void** image, std::size_t* bytes) {
  return serve(Call::cuLinkComplete, [&](Driver& driver) {
    std::string& linked = driver.linkers[linker].image;
    if (linked.empty()) refuse(Status::invalid_value, "the linker has no input");
    required(image) = linked.data();
    if (bytes != nullptr) *bytes = linked.size() + 1;
  });
}

Status cuLinkDestroy(cuda::Linker linker) {
  return serve(Call::cuLinkDestroy, [&](Driver& driver) { driver.linkers.remove(linker); });
}
}

}  // namespace ptxbind::sim
