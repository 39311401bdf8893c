#include "dispatch/memory_kernels.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <mutex>
#include <optional>

#include <fmt/core.h>

#include <ptxbind/error.hpp>
#include <ptxbind/module.hpp>

#include "base/immortal.hpp"
#include "base/status.hpp"
#include "dispatch/module_state.hpp"
#include "dispatch/pending_read.hpp"

namespace ptxbind::detail {
namespace {

using driver::api;

constexpr std::size_t widest_word = 16;

// Below this a launch costs more than the bytes, and one thread an element lets it fuse with its neighbours.
// Above it only 16-byte words reach the speed of the driver's own copy.
constexpr std::size_t wide_from_bytes = std::size_t{1} << 20;

// A quarter of the room for a launch's arguments, so that a few uploads can be merged.
constexpr std::size_t largest_upload = 1024;

constexpr const char* kernel_text = R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry {name}(.param .u64 to, .param .u64 count, {parameters})
{{
  .reg .pred %past;
  .reg .b32 %block, %width, %thread;
  .reg .b64 %index, %count, %offset, %to, %from;
  .reg .{type} %low, %high;
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %thread, %tid.x;
  cvt.u64.u32 %index, %thread;
  mad.wide.u32 %index, %block, %width, %index;
  ld.param.u64 %count, [count];
  setp.ge.u64 %past, %index, %count;
  @%past bra done;
  mul.lo.u64 %offset, %index, {word};
  {fetch}
  ld.param.u64 %to, [to];
  cvta.to.global.u64 %to, %to;
  add.u64 %to, %to, %offset;
  st.global.{access} [%to], {value};
done:
  ret;
}}
)";

enum class Operation : std::uint8_t { copy, fill, upload };

Module make_module(Operation operation, std::size_t word) {
  const std::string type = fmt::format("b{}", std::clamp<std::size_t>(word, 2, 8) * 8);
  const std::string access = word == widest_word ? "v2.b64" : fmt::format("b{}", word * 8);
  const char* value = word == widest_word ? "{%low, %high}" : "%low";
  std::string name;
  std::string parameters;
  std::string fetch;
  if (operation == Operation::copy) {
    name = fmt::format("copy{}", word);
    parameters = ".param .u64 from";
    fetch = fmt::format(
        "ld.param.u64 %from, [from]; cvta.to.global.u64 %from, %from; "
        "add.u64 %from, %from, %offset; ld.global.{} {}, [%from];",
        access, value);
  } else if (operation == Operation::fill) {
    // The pattern is typed as bytes: a batch would otherwise compile a kernel for each value.
    name = fmt::format("fill{}", word);
    parameters = ".param .align 16 .b8 pattern[16]";
    fetch = fmt::format("ld.param.{} {}, [pattern];", access, value);
  } else {
    name = fmt::format("upload{}", word);
    parameters = fmt::format(".param .align 16 .b8 values[{}]", largest_upload);
    fetch = fmt::format("mov.u64 %from, values; add.u64 %from, %from, %offset; ld.param.{} {}, [%from];",
                        access, value);
  }
  return Module::from_ptx(
      fmt::format(kernel_text, fmt::arg("name", name), fmt::arg("parameters", parameters),
                  fmt::arg("type", type), fmt::arg("word", word), fmt::arg("fetch", fetch),
                  fmt::arg("access", access), fmt::arg("value", value)),
      name);
}

Module with_substitute(Operation operation, std::size_t word) {
  const Module module = make_module(operation, word);
  Internals::state(module)->set_substitute([operation, word](void* const* arguments, cuda::Stream stream) {
    const auto number = [&](int place) {
      std::uint64_t value = 0;
      std::memcpy(&value, arguments[place], sizeof value);
      return value;
    };
    const cuda::Address to = number(0);
    const std::size_t bytes = number(1) * word;
    if (operation == Operation::copy) return api().cuMemcpyAsync(to, number(2), bytes, stream);
    if (operation == Operation::fill)
      return memset_by_driver(to, bytes, arguments[2], period_of(arguments[2], widest_word), stream);
    refuse_captured_transfer(stream);
    api().cuMemcpyHtoDAsync(to, arguments[2], bytes, stream);
  });
  return module;
}

/// A module for each, made at its first use.
class Kernels {
 public:
  const Module& get(Operation operation, std::size_t word, bool is_substituted) {
    Entry& entry = entries_[is_substituted ? 1 : 0][static_cast<int>(operation)][std::countr_zero(word)];
    std::call_once(entry.is_made, [&] {
      entry.module = is_substituted ? with_substitute(operation, word) : make_module(operation, word);
    });
    return *entry.module;
  }

  std::atomic<bool> jit_refused{false};

 private:
  struct Entry {
    std::once_flag is_made;
    std::optional<Module> module;
  };

  Entry entries_[2][3][std::bit_width(widest_word)];
};

/// The widest word worth using that divides every number in `bits`.
std::size_t word_for(std::uint64_t bits, std::size_t bytes, std::size_t element_size) {
  bits |= bytes | widest_word | (bytes < wide_from_bytes ? element_size : 0);
  return std::size_t{1} << std::countr_zero(bits);
}

void launch_words(Operation operation, QueueState& queue, const Memory& to, std::size_t word,
                  const Argument& source, bool is_substituted = true) {
  const std::size_t count = to.bytes() / word;
  immortal<Kernels>()
      .get(operation, word, is_substituted)
      .launch(0, linear(count).on(queue.queue()), Ptr<void>(to.reference()), count, source);
}

bool is_without_jit(const Error& error) {
  const auto status = static_cast<cuda::Status>(error.status());
  return status == cuda::Status::jit_compilation_disabled || status == cuda::Status::jit_compiler_not_found ||
         status == cuda::Status::no_binary_for_gpu;
}

}  // namespace

std::size_t period_of(const void* element, std::size_t size) {
  const auto* bytes = static_cast<const std::byte*>(element);
  for (std::size_t period = 1; size % period == 0; period *= 2) {
    if (std::equal(bytes + period, bytes + size, bytes)) return period;
  }
  return size;
}

bool suits_memset(cuda::Address to, std::size_t period) {
  return period <= 4 && period != 3 && to % period == 0;
}

void memset_by_driver(cuda::Address to, std::size_t bytes, const void* pattern, std::size_t period,
                      cuda::Stream stream) {
  unsigned value = 0;
  std::memcpy(&value, pattern, period);
  if (period == 1) return api().cuMemsetD8Async(to, value, bytes, stream);
  if (period == 2) return api().cuMemsetD16Async(to, value, bytes / 2, stream);
  api().cuMemsetD32Async(to, value, bytes / 4, stream);
}

bool copy_by_kernel(QueueState& queue, const Memory& to, const Memory& from, std::size_t element_size) {
  const std::size_t word =
      word_for(to.reference().address | from.reference().address, to.bytes(), element_size);
  if (word < widest_word && to.bytes() >= wide_from_bytes) return false;
  launch_words(Operation::copy, queue, to, word, Ptr<const void>(from.reference()));
  return true;
}

bool upload_by_kernel(QueueState& queue, const Memory& to, const void* from) {
  if (to.bytes() > largest_upload) return false;
  std::array<std::byte, largest_upload> values{};
  std::memcpy(values.data(), from, to.bytes());
  launch_words(Operation::upload, queue, to, word_for(to.reference().address, to.bytes(), 4), values);
  return true;
}

bool fill_by_kernel(QueueState& queue, const Memory& to, const void* element, std::size_t element_size,
                    std::size_t period) {
  const std::size_t word = word_for(to.reference().address, to.bytes(), element_size);
  if (word % period != 0 || (word < widest_word && to.bytes() >= wide_from_bytes && period <= 4))
    return false;
  std::array<std::byte, widest_word> pattern{};
  for (std::size_t at = 0; at < pattern.size(); at += period) std::memcpy(&pattern[at], element, period);
  const bool is_substituted = suits_memset(to.reference().address, period);
  auto& refused = immortal<Kernels>().jit_refused;
  if (!is_substituted && refused) return false;
  try {
    launch_words(Operation::fill, queue, to, word, pattern, is_substituted);
    return true;
  } catch (const Error& error) {
    if (is_substituted || !is_without_jit(error)) throw;
    refused = true;
    return false;
  }
}

}  // namespace ptxbind::detail
