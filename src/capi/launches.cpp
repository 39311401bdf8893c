// Turns a C launch into a C++ one, on the stack.
#include <cstring>
#include <memory>
#include <vector>

#include <ptxbind/baked_kernel.hpp>

#include "capi/handles.hpp"
#include "capi/status.hpp"

using namespace ptxbind;
using namespace ptxbind::capi;

namespace {

constexpr std::size_t arguments_on_stack = 64;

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
  if (launch.shape == PTXBIND_TILED) return tiled(extent.x, extent.y, extent.z);
  return launch.shape == PTXBIND_LINEAR ? linear(extent.x) : occupying(extent.x);
}

Launch launch_of(const ptxbind_launch& from) {
  Launch launch = shape_of(from);
  launch.shared_bytes = from.shared_bytes;
  launch.cluster = dim3_of(from.cluster);
  launch.cooperative = from.cooperative;
  launch.queue = queue_of(from.queue);
  return launch;
}

template <class Unsigned>
std::uint64_t widened(const ptxbind_argument& number) {
  Unsigned bits = 0;
  std::memcpy(&bits, number.value, sizeof bits);
  if (number.kind != PTXBIND_SIGNED) return bits;
  return static_cast<std::int64_t>(static_cast<std::make_signed_t<Unsigned>>(bits));
}

std::uint64_t bits_of(const ptxbind_argument& number) {
  if (number.size == 8) return widened<std::uint64_t>(number);
  if (number.size == 4) return widened<std::uint32_t>(number);
  return number.size == 2 ? widened<std::uint16_t>(number) : widened<std::uint8_t>(number);
}

/// `argument` starts as a null pointer.
void convert(const ptxbind_argument& from, std::size_t index, Argument& argument) {
  if (from.kind == PTXBIND_POINTER) {
    if (const auto* buffer = static_cast<const ptxbind_buffer*>(from.value)) {
      if (!is_address(buffer)) argument.element = buffer->element;
      argument.reference = reference_of(buffer);
    }
    return;
  }
  if (from.value == nullptr) fail("the pointer to the value of argument {} is null", index + 1);
  argument.type = value_type_of(from.kind == PTXBIND_UNTYPED ? PTXBIND_RECORD : from.kind, from.size);
  if (argument.type.kind == ValueType::Kind::record) {
    argument.bytes = from.value;
  } else {
    argument.reference.address = bits_of(from);
  }
}

/// Gives `use` the arguments as C++ takes them.
template <class Use>
void with_converted(const ptxbind_argument* arguments, std::size_t count, const Use& use) {
  alignas(Argument) std::byte stack[arguments_on_stack * sizeof(Argument)];
  std::vector<Argument> heap;
  if (count > arguments_on_stack) heap.assign(count, nullptr);
  Argument* converted = heap.empty() ? reinterpret_cast<Argument*>(stack) : heap.data();
  for (std::size_t i = 0; i < count; ++i)
    convert(given(arguments, "arguments")[i], i, *std::construct_at(converted + i, nullptr));
  use(std::span<const Argument>(converted, count));
}

}  // namespace

struct ptxbind_baked {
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
    with_converted(arguments, count, [&](std::span<const Argument> converted) {
      module_of(module).launch_arguments(kernel, launch_of(*given(launch, "launch")), converted);
    });
  });
}

ptxbind_status ptxbind_baked_create(ptxbind_module* module, size_t kernel, const char* const* parameters,
                                    const ptxbind_argument* values, size_t count, ptxbind_baked** baked) {
  return answer(baked, "baked", [&] {
    std::vector<BakedKernel::Value> named;
    with_converted(values, count, [&](std::span<const Argument> converted) {
      for (std::size_t i = 0; i < count; ++i)
        named.push_back({given(given(parameters, "parameters")[i], "parameters"), converted[i]});
    });
    return new ptxbind_baked{BakedKernel(kernel_of(module, kernel), named)};
  });
}

void ptxbind_baked_destroy(ptxbind_baked* baked) { delete baked; }

const char* ptxbind_baked_refusal(const ptxbind_baked* baked) {
  return baked != nullptr ? baked->refusal.c_str() : "";
}

ptxbind_status ptxbind_baked_launch(const ptxbind_baked* baked, const ptxbind_launch* launch,
                                    const ptxbind_argument* arguments, size_t count) {
  return guarded([&] {
    with_converted(arguments, count, [&](std::span<const Argument> converted) {
      given(baked, "baked")->kernel.launch(launch_of(*given(launch, "launch")), converted);
    });
  });
}
