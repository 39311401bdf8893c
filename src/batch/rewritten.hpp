// Rewritten kernels, compiled once for each context and shared by its batches.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "dispatch/context.hpp"
#include "dispatch/shape.hpp"

namespace ptxbind::detail {

class Rewritten {
 public:
  /// The kernel with this text, which may not be compiled yet.
  static std::shared_ptr<Rewritten> find(Context& context, std::string ptx, std::string symbol);

  /// Unloads kernels that no plan uses, once there are many. Only for a caller that has passed the LoadGate.
  static void trim(Context& context);

  Rewritten(Context& context, std::string ptx, std::string symbol)
      : context_(context), ptx_(std::move(ptx)), symbol_(std::move(symbol)) {}

  /// Makes its machine code, which waits for no kernel. Does nothing the second time.
  void compile();

  bool needs_loading() const { return needs_loading_.load(std::memory_order_acquire); }

  /// Only for a caller that has passed the LoadGate.
  void load();

  /// Why the compiled kernel cannot stand in for launches of this shape; empty if it can.
  std::string refusal(const Shape& shape) const;

  cuda::Function function() const { return function_; }

 private:
  Context& context_;
  const std::string ptx_;
  const std::string symbol_;
  std::mutex mutex_;
  std::string machine_code_;
  std::atomic<bool> needs_loading_{false};
  OwnedModule module_;
  cuda::Function function_ = nullptr;
  int max_block_threads_ = 0;
  std::string rejection_;
};

}  // namespace ptxbind::detail
