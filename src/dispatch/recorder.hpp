// The interface that a batch implements.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include <ptxbind/argument.hpp>

#include "base/cuda_types.hpp"

namespace ptxbind::detail {

class LoadedKernel;
struct Shape;

/// Work other than a launch: it puts itself on the stream that it is given.
using Action = std::function<void(cuda::Stream)>;

class Recorder {
 public:
  /// `bytes` are the checked and packed `arguments`.
  virtual void note(LoadedKernel& kernel, const Shape& shape, std::span<const std::byte> bytes,
                    std::span<const Argument> arguments) = 0;
  virtual void note(Action action) = 0;

  /// Puts the noted work on the stream.
  virtual void flush() = 0;

 protected:
  ~Recorder() = default;
};

}  // namespace ptxbind::detail
