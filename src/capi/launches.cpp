// Turns a C launch into a C++ one, on the stack.
#include <cstring>
#include <memory>
#include <vector>

#include <ptxbind/baked_kernel.hpp>

#include "capi/handles.hpp"
#include "capi/status.hpp"
#include "dispatch/module_state.hpp"

using namespace ptxbind;
using namespace ptxbind::capi;

namespace {

// Few enough to leave the driver's own frames near the top of the stack, which is in the cache.
constexpr std::size_t arguments_on_stack = 32;

ptxbind_launch covering(ptxbind_shape shape, int64_t x, int64_t y, int64_t z, ptxbind_queue* queue) {
  return {queue, {x, y, z}, {0, 1, 1}, {1, 1, 1}, 0, shape, false};
}

Dim3 dim3_of(const int64_t (&extents)[3]) { return {extents[0], extents[1], extents[2]}; }

Launch shape_of(const ptxbind_launch& launch) {
  const Dim3 extent = dim3_of(launch.extent);
  if (launch.shape == PTXBIND_GRID) return {.grid = extent, .block = dim3_of(launch.block)};
  if (launch.shape < PTXBIND_GRID || launch.shape > PTXBIND_TILED)
    fail("the launch has no shape: begin it with ptxbind_linear, ptxbind_tiled or ptxbind_grid");
  if (launch.block[0] != 0) return tiled(extent.x, extent.y, extent.z, dim3_of(launch.block));
  if (((launch.block[1] | launch.block[2]) & ~1) != 0)
    fail("the launch sets its block's second or third extent, so it must set the first too");
  if (launch.shape == PTXBIND_TILED) return tiled(extent.x, extent.y, extent.z);
  if (extent.y != 1 || extent.z != 1)
    fail("a launch from ptxbind_linear or ptxbind_occupying has one axis; use ptxbind_tiled");
  return launch.shape == PTXBIND_LINEAR ? linear(extent.x) : occupying(extent.x);
}

[[gnu::noinline]] Launch any_launch_of(const ptxbind_launch& from) {
  Launch launch = shape_of(from);
  launch.shared_bytes = from.shared_bytes;
  launch.cluster = dim3_of(from.cluster);
  launch.cooperative = from.cooperative;
  return launch.on(queue_of(from.queue));
}

// The driver empties the caches at every launch, so the usual one takes a short, straight path.
Launch launch_of(const ptxbind_launch& from) {
  const bool is_usual =
      ((from.shape ^ PTXBIND_LINEAR) | (from.extent[1] ^ 1) | (from.extent[2] ^ 1) | from.block[0] |
       (from.block[1] ^ 1) | (from.block[2] ^ 1) | from.shared_bytes | (from.cluster[0] ^ 1) |
       (from.cluster[1] ^ 1) | (from.cluster[2] ^ 1) | (from.cooperative ? 1 : 0)) == 0;
  if (!is_usual) [[unlikely]]
    return any_launch_of(from);
  Launch launch = linear(from.extent[0]);
  launch.queue = queue_of(from.queue);
  return launch;
}

template <class T>
T read_as(const void* unaligned) {
  T value{};
  std::memcpy(&value, unaligned, sizeof value);
  return value;
}

template <class Unsigned>
std::uint64_t widened(const ptxbind_argument& number) {
  const auto bits = read_as<Unsigned>(number.value);
  if (number.kind != PTXBIND_SIGNED) return bits;
  return static_cast<std::int64_t>(static_cast<std::make_signed_t<Unsigned>>(bits));
}

std::uint64_t bits_of(const ptxbind_argument& number) {
  if (number.size == 8) return widened<std::uint64_t>(number);
  if (number.size == 4) return widened<std::uint32_t>(number);
  return number.size == 2 ? widened<std::uint16_t>(number) : widened<std::uint8_t>(number);
}

/// The kernel that a list of arguments is for.
struct Callee {
  const Module* module = nullptr;  ///< null where they are not the kernel's own list
  std::size_t kernel = 0;
};

[[gnu::noinline]] void check_struct(const ptxbind_buffer& buffer, const Callee& callee, std::size_t index) {
  if (callee.module == nullptr) return;
  const image::Kernel& kernel =
      detail::Internals::state(*callee.module)->kernel(callee.kernel).signature.kernel();
  // The launch reports a wrong count, kind or size.
  if (index >= kernel.parameters.size() || kernel.parameters[index].element.size != buffer.element.size)
    return;
  const std::string_view wanted = detail::struct_of(kernel.parameters[index]);
  if (wanted.empty() || buffer.held->settle(wanted)) return;
  detail::reject_argument(
      kernel, index,
      fmt::format("cannot take a buffer of {}. A PTXBIND_UNTYPED buffer suits any pointer",
                  buffer.held->name()));
}

Argument pointer_argument(const ptxbind_buffer* buffer, const Callee& callee, std::size_t index) {
  Argument argument = nullptr;
  if (buffer == nullptr) [[unlikely]]
    return argument;
  if (!is_address(buffer)) argument.element = buffer->element;
  if (argument.element.kind == ValueType::Kind::record) [[unlikely]]
    check_struct(*buffer, callee, index);
  argument.reference = reference_of(buffer);
  return argument;
}

[[gnu::noinline]] Argument any_value_argument(const ptxbind_argument& from, std::size_t index) {
  if (from.value == nullptr) fail("the pointer to the value of argument {} is null", index + 1);
  Argument argument = nullptr;
  argument.type = value_type_of(from.kind == PTXBIND_UNTYPED ? PTXBIND_RECORD : from.kind, from.size);
  if (argument.type.kind == ValueType::Kind::record) {
    argument.bytes = from.value;
  } else {
    argument.reference.address = bits_of(from);
  }
  return argument;
}

Argument argument_of(const ptxbind_argument& from, const Callee& callee, std::size_t index) {
  if (from.kind == PTXBIND_POINTER)
    return pointer_argument(static_cast<const ptxbind_buffer*>(from.value), callee, index);
  if (from.value != nullptr) [[likely]] {
    if (from.kind == PTXBIND_FLOATING && from.size == 4) return read_as<float>(from.value);
    if (from.kind == PTXBIND_SIGNED && from.size == 8) [[likely]]
      return read_as<std::int64_t>(from.value);
  }
  return any_value_argument(from, index);
}

/// Gives `use` the arguments as C++ takes them, in `room`.
template <class Use>
void convert_in(Argument* room, const ptxbind_argument* arguments, std::size_t count, const Callee& callee,
                const Use& use) {
  if (count != 0) given(arguments, "arguments");
  for (std::size_t i = 0; i < count; ++i) new (room + i) Argument(argument_of(arguments[i], callee, i));
  use(std::span<const Argument>(room, count));
}

template <class Use>
[[gnu::noinline]] void convert_on_heap(const ptxbind_argument* arguments, std::size_t count,
                                       const Callee& callee, const Use& use) {
  std::vector<Argument> heap(count, nullptr);
  convert_in(heap.data(), arguments, count, callee, use);
}

template <class Use>
void with_converted(const ptxbind_argument* arguments, std::size_t count, const Callee& callee,
                    const Use& use) {
  if (count > arguments_on_stack) [[unlikely]]
    return convert_on_heap(arguments, count, callee, use);
  alignas(Argument) std::byte stack[arguments_on_stack * sizeof(Argument)];
  convert_in(reinterpret_cast<Argument*>(stack), arguments, count, callee, use);
}

}  // namespace

struct ptxbind_baked {
  Kernel original;
  BakedKernel kernel;
  std::string refusal = kernel.refusal();
};

// The functions that every launch runs are marked hot, which puts them on the same pages.
[[gnu::hot]] ptxbind_launch ptxbind_linear(int64_t n, ptxbind_queue* queue) {
  return covering(PTXBIND_LINEAR, n, 1, 1, queue);
}

ptxbind_launch ptxbind_occupying(int64_t n, ptxbind_queue* queue) {
  return covering(PTXBIND_OCCUPYING, n, 1, 1, queue);
}

ptxbind_launch ptxbind_tiled(int64_t nx, int64_t ny, int64_t nz, ptxbind_queue* queue) {
  return covering(PTXBIND_TILED, nx, ny, nz, queue);
}

ptxbind_launch ptxbind_grid(int64_t grid_x, int64_t grid_y, int64_t grid_z, int64_t block_x, int64_t block_y,
                            int64_t block_z, ptxbind_queue* queue) {
  return {queue, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, {1, 1, 1}, 0, PTXBIND_GRID, false};
}

[[gnu::hot, gnu::flatten]] ptxbind_status ptxbind_module_launch(ptxbind_module* module, size_t kernel,
                                                                const ptxbind_launch* launch,
                                                                const ptxbind_argument* arguments,
                                                                size_t count) {
  return guarded([&] {
    const Module& found = module_of(module);
    with_converted(arguments, count, {&found, kernel}, [&](std::span<const Argument> converted) {
      found.launch_arguments(kernel, launch_of(*given(launch, "launch")), converted);
    });
  });
}

ptxbind_status ptxbind_baked_create(ptxbind_module* module, size_t kernel, const char* const* parameters,
                                    const ptxbind_argument* values, size_t count, ptxbind_baked** baked) {
  return answer(baked, "baked", [&] {
    std::vector<BakedKernel::Value> named;
    with_converted(values, count, {}, [&](std::span<const Argument> converted) {
      for (std::size_t i = 0; i < count; ++i)
        named.push_back({given(given(parameters, "parameters")[i], "parameters"), converted[i]});
    });
    const Kernel original = kernel_of(module, kernel);
    return new ptxbind_baked{original, BakedKernel(original, named)};
  });
}

void ptxbind_baked_destroy(ptxbind_baked* baked) { delete baked; }

const char* ptxbind_baked_refusal(const ptxbind_baked* baked) {
  return baked != nullptr ? baked->refusal.c_str() : "";
}

ptxbind_status ptxbind_baked_launch(const ptxbind_baked* baked, const ptxbind_launch* launch,
                                    const ptxbind_argument* arguments, size_t count) {
  return guarded([&] {
    const Kernel& original = given(baked, "baked")->original;
    const Callee callee{&original.module(), detail::Internals::index(original)};
    with_converted(arguments, count, callee, [&](std::span<const Argument> converted) {
      baked->kernel.launch(launch_of(*given(launch, "launch")), converted);
    });
  });
}
