#include "batch/kernel_cache.hpp"

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <vector>

#include "base/immortal.hpp"
#include "dispatch/host_wait.hpp"
#include "driver/jit.hpp"

namespace ptxbind::detail {
namespace {

using driver::api;

// Unused kernels are kept for the next plan that needs them, as compiling one takes 13 ms or more.
constexpr std::size_t most_unused = 256;

struct CachingContexts {
  std::mutex mutex;
  std::vector<Context*> homes;
};

struct KernelCache {
  static constexpr ContextPart slot = ContextPart::kernel_cache;
  explicit KernelCache(Context& home) {
    auto& all = immortal<CachingContexts>();
    const std::lock_guard lock(all.mutex);
    all.homes.push_back(&home);
  }

  std::mutex mutex;
  std::unordered_map<std::string_view, std::shared_ptr<CompiledKernel>> kernels;  ///< by their text
};

/// Unlike a module, a library outlives the contexts that it was loaded into.
void drop_kernels_of_dead_contexts() {
  auto& all = immortal<CachingContexts>();
  std::unique_lock list_lock(all.mutex);
  const auto first_dead = std::partition(all.homes.begin(), all.homes.end(), std::mem_fn(&Context::is_alive));
  const std::vector<Context*> dead(first_dead, all.homes.end());
  all.homes.erase(first_dead, all.homes.end());
  list_lock.unlock();
  for (Context* home : dead) {
    auto& cache = home->part<KernelCache>();
    decltype(cache.kernels) removed;
    const std::lock_guard lock(cache.mutex);
    removed.swap(cache.kernels);
  }
}

}  // namespace

std::shared_ptr<CompiledKernel> find_kernel(const Context& context,
                                            const std::shared_ptr<const opt::RewrittenKernel>& source) {
  auto& cache = context.home().part<KernelCache>();
  const std::lock_guard lock(cache.mutex);
  std::shared_ptr<CompiledKernel>& kernel = cache.kernels[source->ptx];
  if (!kernel) kernel = std::make_shared<CompiledKernel>(context.home(), source);
  return kernel;
}

void trim_kernels(const Context& context) {
  drop_kernels_of_dead_contexts();
  auto& cache = context.home().part<KernelCache>();
  std::vector<decltype(cache.kernels)::node_type> removed;
  {
    const std::lock_guard lock(cache.mutex);
    std::vector<std::string_view> unused;
    for (const auto& [text, kernel] : cache.kernels) {
      if (kernel.use_count() == 1) unused.push_back(text);
    }
    if (unused.size() <= most_unused) return;
    for (const std::string_view text : unused) removed.push_back(cache.kernels.extract(text));
  }
  wait_for_submitted(context);
}

void CompiledKernel::compile() {
  const std::lock_guard lock(mutex_);
  if (function_ != nullptr || needs_loading_ || !rejection_.empty()) return;
  const ContextScope scope(context_);
  library_ = driver::Library::compile(source_->ptx);
  needs_loading_ = library_ != nullptr;
  if (library_) return;
  driver::CompileResult result = driver::compile(source_->ptx);
  rejection_ = std::move(result.rejection);
  machine_code_ = std::move(result.machine_code);
  needs_loading_ = !machine_code_.empty();
}

void CompiledKernel::load() {
  const std::lock_guard lock(mutex_);
  if (!needs_loading_) return;
  const ContextScope scope(context_);
  const driver::RelaxedCapture relaxed;
  driver::LoadResult result = library_ ? library_->load() : driver::load_compiled(machine_code_);
  rejection_ = std::move(result.rejection);
  if (result.module != nullptr) {
    OwnedModule loaded(context_, library_ ? nullptr : result.module);
    cuda::Function function = nullptr;
    api().cuModuleGetFunction(&function, result.module, source_->symbol.c_str());
    api().cuFuncGetAttribute(&max_block_threads_, cuda::function_max_threads, function);
    api().cuFuncGetAttribute(&registers_, cuda::function_registers, function);
    module_ = std::move(loaded);
    function_ = function;
  }
  machine_code_ = std::string();
  needs_loading_ = false;
}

std::optional<ir::Refusal> CompiledKernel::prepare_for(const ir::Extents& block,
                                                       std::uint32_t shared_bytes) const {
  if (function_ == nullptr) return ir::Refusal{"the driver rejected the rewritten kernel: " + rejection_};
  if (ir::volume(block) > max_block_threads_)
    return ir::Refusal{"the rewritten kernel needs too many registers for this block", ir::Obstacle::size};
  if (shared_bytes != 0) {
    int declared = 0;
    api().cuFuncGetAttribute(&declared, cuda::function_static_shared, function_);
    if (declared + shared_bytes > context_.device().shared_without_opt_in)
      api().cuFuncSetAttribute(function_, cuda::function_max_dynamic_shared,
                               static_cast<int>(context_.device().shared) - declared);
  }
  return {};
}

}  // namespace ptxbind::detail
