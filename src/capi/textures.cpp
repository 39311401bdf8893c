#include <ptxbind/texture.hpp>

#include "capi/handles.hpp"
#include "capi/status.hpp"

using namespace ptxbind;
using namespace ptxbind::capi;

struct ptxbind_texture {
  Texture texture;
};

namespace {

TextureOptions texture_options(const ptxbind_texture_options& options) {
  using Edge = TextureOptions::Edge;
  constexpr Edge edges[] = {Edge::clamp, Edge::wrap, Edge::mirror, Edge::border};
  if (static_cast<unsigned>(options.edge) >= std::size(edges))
    fail("{} is not a kind of edge", static_cast<int>(options.edge));
  return {.width = options.width,
          .height = options.height,
          .channels = options.channels != 0 ? options.channels : 1,
          .edge = edges[options.edge],
          .interpolate = options.interpolate,
          .normalized_coordinates = options.normalized_coordinates,
          .normalized_values = options.normalized_values};
}

}  // namespace

ptxbind_status ptxbind_texture_create(const ptxbind_buffer* buffer, const ptxbind_texture_options* options,
                                      ptxbind_texture** texture) {
  return answer(texture, "texture", [&] {
    const detail::Memory& memory = memory_of(buffer);
    return new ptxbind_texture{detail::Internals::make<Texture>(
        memory, buffer->element, options != nullptr ? texture_options(*options) : TextureOptions{})};
  });
}

void ptxbind_texture_destroy(ptxbind_texture* texture) { delete texture; }

uint64_t ptxbind_texture_handle(const ptxbind_texture* texture) {
  return texture != nullptr ? texture->texture.handle() : 0;
}
