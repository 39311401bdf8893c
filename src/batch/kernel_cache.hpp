// Rewritten kernels, compiled once for each context and shared by its batches.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "dispatch/context.hpp"
#include "driver/library.hpp"
#include "opt/schedule.hpp"

namespace ptxbind::detail {

class CompiledKernel {
 public:
  CompiledKernel(Context& home, std::shared_ptr<const opt::RewrittenKernel> source)
      : context_(home), source_(std::move(source)) {}

  /// Makes its machine code, which waits for no kernel. Does nothing the second time.
  void compile();

  bool needs_loading() const { return needs_loading_.load(std::memory_order_acquire); }

  /// Only for a caller that has passed the LoadGate.
  void load();

  /// Readies the loaded kernel for launches with this block, or says why it cannot stand in for them.
  std::optional<ir::Refusal> prepare_for(const ir::Extents& block, std::uint32_t shared_bytes) const;

  cuda::Function function() const { return function_; }
  int registers() const { return registers_; }  ///< of each thread

 private:
  Context& context_;
  const std::shared_ptr<const opt::RewrittenKernel> source_;
  std::mutex mutex_;  ///< held while it is compiled or loaded
  std::unique_ptr<driver::Library> library_;
  std::string machine_code_;  ///< where there is no library
  std::atomic<bool> needs_loading_{false};
  OwnedModule module_;
  cuda::Function function_ = nullptr;
  int max_block_threads_ = 0;
  int registers_ = 0;
  std::string rejection_;
};

/// The context's kernel with this text, which may not be compiled yet.
std::shared_ptr<CompiledKernel> find_kernel(const Context& context,
                                            const std::shared_ptr<const opt::RewrittenKernel>& source);

/// Unloads kernels that no plan uses, once there are many or their context is gone. Only for a caller that
/// has passed the LoadGate.
void trim_kernels(const Context& context);

}  // namespace ptxbind::detail
