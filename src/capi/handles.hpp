// What the C API's opaque pointers point to.
#pragma once

#include <optional>
#include <string>

#include <ptxbind/ptxbind.h>
#include <ptxbind/batch.hpp>
#include <ptxbind/module.hpp>

struct ptxbind_queue {
  ptxbind::Stream stream;
  std::optional<ptxbind::Batch> batch{};
  std::string explanation{};
};

struct ptxbind_event {
  ptxbind::Event event;
};

struct ptxbind_buffer {
  ptxbind::ValueType element;
  std::size_t count;
  ptxbind::detail::Reference reference;
  std::optional<ptxbind::detail::Memory> memory{};  ///< none if another library owns it
};

namespace ptxbind::capi {

inline Queue queue_of(const ptxbind_queue* queue) {
  if (queue == nullptr) return {};
  return queue->batch ? Queue(*queue->batch) : Queue(queue->stream);
}

/// Throws unless C has such a type.
ValueType value_type_of(ptxbind_kind kind, std::size_t size);

/// Made on first use, so a constructor may launch before ptxbind_module_enter() has run.
const Module& module_of(ptxbind_module* module);

}  // namespace ptxbind::capi
