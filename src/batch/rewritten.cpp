#include "batch/rewritten.hpp"

#include <map>
#include <unordered_map>
#include <vector>

#include "base/immortal.hpp"
#include "dispatch/ordering.hpp"
#include "driver/jit.hpp"

namespace ptxbind::detail {
namespace {

using driver::api;

// Unused kernels are kept for the next plan that needs them, as compiling one takes 13 ms or more.
constexpr std::size_t most_unused = 256;

struct Cache {
  std::mutex mutex;
  std::map<const Context*, std::unordered_map<std::string_view, std::shared_ptr<Rewritten>>> kernels;
};

}  // namespace

std::shared_ptr<Rewritten> Rewritten::find(Context& context, std::string ptx, std::string symbol) {
  auto& cache = immortal<Cache>();
  const std::lock_guard lock(cache.mutex);
  auto& kernels = cache.kernels[&context];
  if (const auto known = kernels.find(ptx); known != kernels.end()) return known->second;
  const auto kernel = std::make_shared<Rewritten>(context, std::move(ptx), std::move(symbol));
  return kernels[kernel->ptx_] = kernel;
}

void Rewritten::trim(Context& context) {
  auto& cache = immortal<Cache>();
  std::vector<std::shared_ptr<Rewritten>> unused;
  {
    const std::lock_guard lock(cache.mutex);
    auto& kernels = cache.kernels[&context];
    if (kernels.size() <= most_unused) return;
    for (const auto& entry : kernels) {
      if (entry.second.use_count() == 1) unused.push_back(entry.second);
    }
    if (unused.size() <= most_unused) return;
    for (const auto& kernel : unused) kernels.erase(kernel->ptx_);
  }
  context.ordering().wait_for_submitted();
}

void Rewritten::compile() {
  const std::lock_guard lock(mutex_);
  if (module_ || !rejection_.empty()) return;
  const ContextScope scope(context_);
  driver::LoadResult result = driver::load(ptx_, driver::Compiler::linker);
  rejection_ = std::move(result.rejection);
  OwnedModule loaded(context_, result.module);
  if (!loaded) return;
  api().cuModuleGetFunction(&function_, loaded.get(), symbol_.c_str());
  api().cuFuncGetAttribute(&max_block_threads_, cuda::function_max_threads, function_);
  module_ = std::move(loaded);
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
