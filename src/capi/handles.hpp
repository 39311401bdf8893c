// What the C API's opaque pointers point to.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include <ptxbind/ptxbind.h>
#include <ptxbind/batch.hpp>
#include <ptxbind/module.hpp>

#include "base/fail.hpp"
#include "capi/structs.hpp"
#include "dispatch/program_memory.hpp"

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
  std::optional<ptxbind::detail::Memory> memory{};    ///< none if another library owns it
  std::shared_ptr<ptxbind::capi::HeldStruct> held{};  ///< none unless its elements are records
};

namespace ptxbind::capi {

/// Set in what ptxbind_address() returns, and in no address of a program or a device.
inline constexpr std::uintptr_t address_tag = std::uintptr_t{1} << 63;

inline bool is_address(const ptxbind_buffer* buffer) {
  return (reinterpret_cast<std::uintptr_t>(buffer) & address_tag) != 0;
}

inline detail::Reference reference_of(const ptxbind_buffer* buffer) {
  return is_address(buffer)
             ? detail::program_reference(reinterpret_cast<std::uintptr_t>(buffer) & ~address_tag)
             : buffer->reference;
}

/// Throws unless the library allocated the buffer.
const detail::Memory& memory_of(const ptxbind_buffer* buffer, const char* name = "buffer");

/// Throws if the size does not fit a signed number, with which no address wraps round.
std::size_t bytes_of(std::size_t element_size, std::size_t count);

/// The legacy default stream for a null queue.
inline Stream stream_of(const ptxbind_queue* queue) {
  return queue != nullptr ? queue->stream : Stream::borrow(nullptr);
}

inline Queue queue_of(const ptxbind_queue* queue) {
  if (queue == nullptr) return {};
  return queue->batch ? Queue(*queue->batch) : Queue(queue->stream);
}

inline bool is_type(ptxbind_kind kind, std::size_t size) {
  switch (kind) {
    case PTXBIND_BOOL:
      return size == 1;
    case PTXBIND_SIGNED:
    case PTXBIND_UNSIGNED:
      return size == 1 || size == 2 || size == 4 || size == 8;
    case PTXBIND_FLOATING:
      return size == 4 || size == 8;
    case PTXBIND_POINTER:
      return size == 8;
    case PTXBIND_UNTYPED:
    case PTXBIND_RECORD:
      return size > 0 && size <= UINT32_MAX;
  }
  return false;
}

/// Throws unless C has such a type.
inline ValueType value_type_of(ptxbind_kind kind, std::size_t size) {
  if (!is_type(kind, size)) fail("there is no type of kind {} with {} bytes", static_cast<int>(kind), size);
  return {.kind = static_cast<ValueType::Kind>(kind), .size = static_cast<std::uint32_t>(size)};
}

/// What a module's `state` points to: the two statics of a generated C++ file, or a module from PTX text.
struct RegisteredModule {
  explicit RegisteredModule(std::string_view table) : module(table), registration(std::in_place, module) {}
  explicit RegisteredModule(const Module& from_ptx) : module(from_ptx) {}

  Module module;
  std::optional<detail::Registration> registration;
};

/// Made on first use, so a constructor may launch before ptxbind_module_enter() has run.
const Module& register_module(ptxbind_module* module);

inline const Module& module_of(ptxbind_module* module) {
  const void* state =
      module != nullptr ? std::atomic_ref(module->state).load(std::memory_order_acquire) : nullptr;
  if (state == nullptr) [[unlikely]]
    return register_module(module);
  return static_cast<const RegisteredModule*>(state)->module;
}

/// Throws unless the module has such a kernel.
Kernel kernel_of(ptxbind_module* module, std::size_t index);

}  // namespace ptxbind::capi
