#include <ptxbind/module.hpp>

#include <algorithm>

#include "base/fail.hpp"
#include "dispatch/host_wait.hpp"
#include "dispatch/module_state.hpp"
#include "dispatch/queued_memory.hpp"
#include "dispatch/self_contained.hpp"
#include "image/table_format.hpp"

namespace ptxbind {
namespace {

using namespace detail;

ImageInfo info_of(const image::Image& image) {
  return {to_string(image.target), image.format == image::Format::ptx ? "ptx" : "cubin",
          to_string(image::oldest_driver(image))};
}

LoadedKernel& load(const Kernel& kernel) {
  ModuleState& module = *Internals::state(kernel.module());
  return module.load_kernel(module.kernel(Internals::index(kernel)), Context::current());
}

const image::Kernel& description_of(const Kernel& kernel) {
  return Internals::state(kernel.module())->table().kernels.at(Internals::index(kernel));
}

std::optional<image::Target> target_or_none(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(image::parse_target(text));
}

cuda::Address find_variable(ModuleState& module, std::string_view name, std::size_t bytes, Context& context) {
  const image::Table& table = module.table();
  const auto variable = std::ranges::find(table.variables, name, &image::Variable::name);
  if (variable == table.variables.end()) fail("module {} has no variable {}", table.name, name);
  const auto [image, loaded] = module.load_whole(context);
  if (variable->symbols[image].empty()) {
    fail("variable {} is not in the image of module {} that runs here, {}", name, table.name,
         to_string(table.images[image]));
  }
  cuda::Address address = 0;
  std::size_t size = 0;
  driver::api().cuModuleGetGlobal(&address, &size, loaded, variable->symbols[image].c_str());
  if (size != bytes) fail("variable {} has {} bytes, and the host's value has {}", name, size, bytes);
  return address;
}

void transfer_variable(ModuleState& module, std::string_view name, std::size_t bytes,
                       const std::function<void(cuda::Address, cuda::Stream)>& transfer) {
  Context& context = Context::current();
  const cuda::Address address = find_variable(module, name, bytes, context);
  transfer_now(context, {.is_exposed = true}, [&](cuda::Stream stream) { transfer(address, stream); });
}

}  // namespace

Module::Module(std::shared_ptr<ModuleState> state) : handle_(new ModuleHandle{std::move(state)}) {}

Module::Module(const Module& other) : Module(other.state()) {}

Module& Module::operator=(const Module& other) {
  if (this != &other) delete handle_.exchange(new ModuleHandle{other.state()});
  return *this;
}

Module::~Module() {
  // At exit it stays usable: another static's destructor may still launch from it.
  if (!driver::is_off_limits()) delete handle_.load();
}

const std::shared_ptr<ModuleState>& Module::state() const {
  ModuleHandle* handle = handle_.load(std::memory_order_acquire);
  if (handle == nullptr) {
    auto fresh = std::make_unique<ModuleHandle>(
        ModuleHandle{std::make_shared<ModuleState>(image::read_table(table_))});
    if (handle_.compare_exchange_strong(handle, fresh.get())) handle = fresh.release();
  }
  return handle->state;
}

Module Module::from_ptx(std::string_view text, std::string_view name) {
  try {
    return Module(std::make_shared<ModuleState>(image::table_from_ptx(name, text)));
  } catch (const Error& error) {
    fail("module {}: {}", name, error.what());
  }
}

std::string Module::name() const { return state()->table().name; }

std::vector<ImageInfo> Module::images() const {
  std::vector<ImageInfo> images;
  for (const image::Image& image : state()->table().images) images.push_back(info_of(image));
  return images;
}

ImageInfo Module::image() const {
  return info_of(state()->table().images[state()->load_whole(Context::current()).image]);
}

std::vector<Kernel> Module::kernels() const {
  std::vector<Kernel> kernels;
  for (std::size_t i = 0; i < state()->table().kernels.size(); ++i) kernels.emplace_back(*this, i);
  return kernels;
}

bool Module::contains(std::string_view name) const { return !state()->names().find_all(name).empty(); }

Kernel Module::kernel(std::string_view name) const { return {*this, state()->names().find(name)}; }

void Module::write_variable(std::string_view name, const void* from, std::size_t bytes) const {
  transfer_variable(*state(), name, bytes, [&](cuda::Address to, cuda::Stream stream) {
    driver::api().cuMemcpyHtoDAsync(to, from, bytes, stream);
  });
}

void Module::write_variable(std::string_view name, const void* from, std::size_t bytes, Queue queue) const {
  QueueState& named = resolve(queue);
  const ContextScope scope(named.stream->context());
  upload_to_variable(named, find_variable(*state(), name, bytes, named.stream->context()), from, bytes);
}

void Module::read_variable(std::string_view name, void* to, std::size_t bytes) const {
  transfer_variable(*state(), name, bytes, [&](cuda::Address from, cuda::Stream stream) {
    driver::api().cuMemcpyDtoHAsync(to, from, bytes, stream);
  });
}

std::string Kernel::name() const { return description_of(*this).name; }

std::vector<ParameterInfo> Kernel::parameters() const {
  std::vector<ParameterInfo> parameters;
  for (const image::Parameter& parameter : description_of(*this).parameters) {
    parameters.push_back({parameter.name, parameter.spelling, parameter.type, parameter.element});
  }
  return parameters;
}

void Kernel::check_struct_names(std::initializer_list<std::string_view> names) const {
  const image::Kernel& kernel = description_of(*this);
  for (std::size_t i = 0; i < std::min(names.size(), kernel.parameters.size()); ++i) {
    const std::string_view wanted = struct_of(kernel.parameters[i]);
    const std::string_view given = names.begin()[i];
    if (!given.empty() && !wanted.empty() && given != wanted)
      reject_argument(kernel, i, fmt::format("cannot take the mirror of {}", given));
  }
}

ImageInfo Kernel::image() const {
  return info_of(Internals::state(module_)->table().images[load(*this).image()]);
}

KernelResources Kernel::resources() const { return load(*this).resources(); }

int Kernel::best_block_size(Count shared_bytes) const { return load(*this).best_block_size(shared_bytes); }

int Kernel::resident_blocks(Count block_threads, Count shared_bytes) const {
  return load(*this).resident_blocks(block_threads, shared_bytes) *
         Context::current().device().multiprocessors;
}

void detail::mark_self_contained(const Module& module) {
  Internals::state(module)->parsed().is_self_contained.store(true, std::memory_order_relaxed);
}

void set_target(std::string_view target) { ModuleState::set_target(nullptr, target_or_none(target)); }

void set_target(const Module& module, std::string_view target) {
  ModuleState::set_target(Internals::state(module).get(), target_or_none(target));
}

}  // namespace ptxbind
