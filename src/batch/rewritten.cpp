#include "batch/rewritten.hpp"

#include <unordered_map>
#include <vector>

#include "dispatch/host_wait.hpp"
#include "driver/jit.hpp"

namespace ptxbind::detail {
namespace {

using driver::api;

// Unused kernels are kept for the next plan that needs them, as compiling one takes 13 ms or more.
constexpr std::size_t most_unused = 256;

struct Cache {
  static constexpr ContextPart slot = ContextPart::kernel_cache;
  explicit Cache(Context& /*home*/) {}

  std::mutex mutex;
  std::unordered_map<std::string_view, std::shared_ptr<Rewritten>> kernels;
};

}  // namespace

std::shared_ptr<Rewritten> Rewritten::find(Context& context, std::string ptx, std::string symbol) {
  auto& cache = context.home().part<Cache>();
  const std::lock_guard lock(cache.mutex);
  auto& kernels = cache.kernels;
  if (const auto known = kernels.find(ptx); known != kernels.end()) return known->second;
  const auto kernel = std::make_shared<Rewritten>(context.home(), std::move(ptx), std::move(symbol));
  return kernels[kernel->ptx_] = kernel;
}

void Rewritten::trim(Context& context) {
  auto& cache = context.home().part<Cache>();
  std::vector<std::shared_ptr<Rewritten>> unused;
  {
    const std::lock_guard lock(cache.mutex);
    auto& kernels = cache.kernels;
    if (kernels.size() <= most_unused) return;
    for (const auto& entry : kernels) {
      if (entry.second.use_count() == 1) unused.push_back(entry.second);
    }
    if (unused.size() <= most_unused) return;
    for (const auto& kernel : unused) kernels.erase(kernel->ptx_);
  }
  wait_for_submitted(context);
}

void Rewritten::compile() {
  const std::lock_guard lock(mutex_);
  if (module_ || needs_loading_ || !rejection_.empty()) return;
  const ContextScope scope(context_);
  driver::CompileResult result = driver::compile(ptx_);
  rejection_ = std::move(result.rejection);
  machine_code_ = std::move(result.machine_code);
  needs_loading_ = !machine_code_.empty();
}

void Rewritten::load() {
  const std::lock_guard lock(mutex_);
  if (!needs_loading_) return;
  const ContextScope scope(context_);
  const driver::RelaxedCapture relaxed;
  driver::LoadResult result = driver::load_compiled(machine_code_);
  rejection_ = std::move(result.rejection);
  OwnedModule loaded(context_, result.module);
  if (loaded) {
    api().cuModuleGetFunction(&function_, loaded.get(), symbol_.c_str());
    api().cuFuncGetAttribute(&max_block_threads_, cuda::function_max_threads, function_);
    module_ = std::move(loaded);
  }
  machine_code_ = std::string();
  needs_loading_ = false;
}

std::string Rewritten::refusal(const Shape& shape) const {
  if (!module_) return "the driver rejected the rewritten kernel: " + rejection_;
  if (shape.block[0] * shape.block[1] * shape.block[2] > static_cast<unsigned>(max_block_threads_)) {
    return "the rewritten kernel needs too many registers for this block";
  }
  if (shape.shared_bytes != 0) {
    int declared = 0;
    api().cuFuncGetAttribute(&declared, cuda::function_static_shared, function_);
    if (declared + shape.shared_bytes > context_.device().shared_without_opt_in) {
      api().cuFuncSetAttribute(function_, cuda::function_max_dynamic_shared,
                               static_cast<int>(context_.device().shared) - declared);
    }
  }
  return {};
}

}  // namespace ptxbind::detail
