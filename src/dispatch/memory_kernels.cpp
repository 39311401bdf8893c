#include "dispatch/memory_kernels.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <vector>

#include <fmt/core.h>

#include <ptxbind/error.hpp>
#include <ptxbind/module.hpp>

#include "base/immortal.hpp"
#include "base/status.hpp"
#include "dispatch/load_gate.hpp"
#include "dispatch/module_state.hpp"

namespace ptxbind::detail {
namespace {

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

/// A module for each, so that first use compiles one small kernel.
struct Kernels {
  Kernels() {
    for (std::size_t word = 1; word <= widest_word; word *= 2) {
      copies.push_back(make_module(Operation::copy, word));
      fills.push_back(make_module(Operation::fill, word));
      uploads.push_back(make_module(Operation::upload, word));
    }
  }

  std::vector<Module> copies;
  std::vector<Module> fills;
  std::vector<Module> uploads;
  std::atomic<bool> jit_refused{false};
};

/// The widest word worth using that divides every number in `bits`.
std::size_t word_for(std::uint64_t bits, std::size_t bytes, std::size_t element_size) {
  bits |= bytes | widest_word | (bytes < wide_from_bytes ? element_size : 0);
  return std::size_t{1} << std::countr_zero(bits);
}

bool launch(const std::vector<Module>& modules, QueueState& queue, const Memory& to, std::size_t word,
            const Argument& source, Loading loading) {
  auto& refused = immortal<Kernels>().jit_refused;
  if (refused) return false;
  const Module& module = modules[std::countr_zero(word)];
  const StreamState& stream = *queue.stream;
  if (loading == Loading::if_safe &&
      ModuleState::find_loaded(Internals::state(module)->kernel(0), stream.context()) == nullptr &&
      !LoadGate::of(stream.context()).try_pass(stream)) {
    return false;
  }
  const std::size_t count = to.bytes() / word;
  try {
    module.launch(0, linear(count).on(queue.queue()), Ptr<void>(to.reference()), count, source);
    return true;
  } catch (const Error& error) {
    const auto status = static_cast<cuda::Status>(error.status());
    if (status != cuda::Status::jit_compilation_disabled && status != cuda::Status::jit_compiler_not_found &&
        status != cuda::Status::no_binary_for_gpu) {
      throw;
    }
    refused = true;
    return false;
  }
}

}  // namespace

bool copy_by_kernel(QueueState& queue, const Memory& to, const Memory& from, std::size_t element_size) {
  const std::size_t word =
      word_for(to.reference().address | from.reference().address, to.bytes(), element_size);
  if (word < widest_word && to.bytes() >= wide_from_bytes) return false;
  return launch(immortal<Kernels>().copies, queue, to, word, Ptr<const void>(from.reference()),
                Loading::if_safe);
}

bool upload_by_kernel(QueueState& queue, const Memory& to, const void* from) {
  if (to.bytes() > largest_upload) return false;
  std::array<std::byte, largest_upload> values{};
  std::memcpy(values.data(), from, to.bytes());
  return launch(immortal<Kernels>().uploads, queue, to, word_for(to.reference().address, to.bytes(), 4),
                values, Loading::if_safe);
}

bool fill_by_kernel(QueueState& queue, const Memory& to, const void* element, std::size_t element_size,
                    std::size_t period, Loading loading) {
  const std::size_t word = word_for(to.reference().address, to.bytes(), element_size);
  if (word % period != 0 || (word < widest_word && to.bytes() >= wide_from_bytes && period <= 4))
    return false;
  std::array<std::byte, widest_word> pattern{};
  for (std::size_t at = 0; at < pattern.size(); at += period) std::memcpy(&pattern[at], element, period);
  return launch(immortal<Kernels>().fills, queue, to, word, pattern, loading);
}

}  // namespace ptxbind::detail
