#include <ptxbind/texture.hpp>

#include <bit>

#include "base/fail.hpp"
#include "dispatch/allocation.hpp"
#include "dispatch/host_wait.hpp"

namespace ptxbind {
namespace {

using ValueKind = ValueType::Kind;

int format_of(ValueType element) {
  if (element.kind == ValueKind::floating && element.size == 4) return cuda::format_f32;
  if ((element.kind != ValueKind::signed_integer && element.kind != ValueKind::unsigned_integer) ||
      element.size > 4) {
    fail(
        "a texture's elements are floats or integers of up to 32 bits; "
        "for vectors use as<float>() and `channels`");
  }
  return (element.kind == ValueKind::signed_integer ? cuda::format_s8 : cuda::format_u8) +
         std::countr_zero(element.size);
}

void check_alignment(const char* what, std::uint64_t value, const detail::Context& context, int attribute) {
  const int alignment = detail::device_attribute(context.device().ordinal, attribute);
  if (value % alignment != 0)
    fail("a texture's {} must be a multiple of {} bytes, and is {}", what, alignment, value);
}

cuda::Resource resource_for(const detail::Memory& memory, ValueType element, const TextureOptions& options) {
  const std::uint64_t channels = options.channels;
  if (channels != 1 && channels != 2 && channels != 4)
    fail("a texture has 1, 2 or 4 channels, not {}", channels);
  const auto [address, owner, promise] = memory.reference();
  check_alignment("offset in its buffer", address - owner->range().begin, owner->context(),
                  cuda::device_texture_alignment);
  cuda::Resource resource{.type = cuda::resource_linear,
                          .address = address,
                          .format = format_of(element),
                          .channels = static_cast<unsigned>(channels),
                          .width = memory.bytes()};
  if (options.width == 0 && options.height == 0) return resource;

  resource.type = cuda::resource_pitched;
  resource.width = options.width;
  resource.height = std::max<std::uint64_t>(options.height, 1);
  resource.pitch = memory.bytes() / resource.height;
  if (memory.bytes() % resource.height != 0 || resource.width > resource.pitch / (channels * element.size)) {
    fail("{} bytes do not hold {} equal rows of {} texels", memory.bytes(), resource.height, resource.width);
  }
  check_alignment("row", resource.pitch, owner->context(), cuda::device_texture_pitch_alignment);
  return resource;
}

/// The driver takes these and then ignores them.
void check_sampling(ValueType element, const TextureOptions& options) {
  using Edge = TextureOptions::Edge;
  const bool repeats = options.edge == Edge::wrap || options.edge == Edge::mirror;
  const bool is_integer = element.kind != ValueKind::floating;
  if (options.width == 0 && options.height == 0 &&
      (repeats || options.interpolate || options.normalized_coordinates)) {
    fail(
        "a texture for tex1Dfetch cannot wrap, mirror, interpolate or have normalized coordinates; "
        "give it a width, and read it with tex2D");
  }
  if (repeats && !options.normalized_coordinates)
    fail("a texture can wrap or mirror only with normalized_coordinates; without them CUDA clamps");
  if (options.normalized_values && (!is_integer || element.size == 4))
    fail("a texture has normalized_values only for integers of 8 or 16 bits");
  if (options.interpolate && is_integer && !options.normalized_values)
    fail("a texture of integers can interpolate only with normalized_values");
}

cuda::Sampling sampling_for(const TextureOptions& options) {
  const int edge = static_cast<int>(options.edge);
  const int flags = (options.normalized_values ? 0 : cuda::texture_read_as_integer) |
                    (options.normalized_coordinates ? cuda::texture_normalized_coordinates : 0);
  return {.address_mode = {edge, edge, edge},
          .filter_mode = options.interpolate ? 1 : 0,
          .flags = static_cast<unsigned>(flags)};
}

}  // namespace

struct Texture::State {
  detail::Memory memory;
  detail::Owned<cuda::Texture, &cuda::Api::cuTexObjectDestroy> object;

  ~State() {
    detail::Context& context = memory.reference().owner->context();
    context.clean_up([&] { detail::wait_to_free(context, memory.reference().owner->usage()); });
  }
};

Texture::Texture(const detail::Memory& memory, ValueType element, const TextureOptions& options) {
  if (memory.bytes() == 0) fail("a texture needs a buffer that is not empty");
  detail::Allocation& allocation = *memory.reference().owner;
  const detail::ContextScope scope(allocation.context());
  const cuda::Resource resource = resource_for(memory, element, options);
  check_sampling(element, options);
  const cuda::Sampling sampling = sampling_for(options);
  allocation.expose(detail::Exposure::within);
  state_ = std::make_shared<State>();
  state_->memory = memory;
  state_->object = decltype(State::object)::create(allocation.context(), driver::api().cuTexObjectCreate,
                                                   &resource, &sampling, nullptr);
}

std::uint64_t Texture::handle() const { return state_->object.get(); }

}  // namespace ptxbind
