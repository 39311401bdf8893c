#pragma once

#include <cstdint>
#include <memory>

#include <ptxbind/buffer.hpp>
#include <ptxbind/value_type.hpp>

namespace ptxbind {

/// How a Texture reads its buffer. Options that CUDA would ignore are refused.
struct TextureOptions {
  /// What lies outside. `wrap` and `mirror` need normalized coordinates.
  enum class Edge : std::uint8_t { wrap, clamp, mirror, border };

  Count width = 0;                      ///< texels in a row, for `tex2D`; 0 makes a texture for `tex1Dfetch`
  Count height = 0;                     ///< the rows share the buffer equally, so each may end in padding
  Count channels = 1;                   ///< elements in a texel: 1, 2 or 4
  Edge edge = Edge::clamp;              ///< on both axes
  bool interpolate = false;             ///< linearly, between neighbouring texels
  bool normalized_coordinates = false;  ///< from 0 to 1, in place of texel numbers
  bool normalized_values = false;       ///< read 8- and 16-bit integers as floats within [-1, 1]
};

/// A texture object over a buffer of integers or floats, which it keeps alive.
/// Pass it for a `cudaTextureObject_t`.
class PTXBIND_API Texture {
 public:
  /// Over a Buffer or Slice.
  template <class T>
  explicit Texture(const detail::Elements<T>& elements, const TextureOptions& options = {})
      : Texture(detail::memory_of(elements), detail::value_type_of<T>(), options) {}

  // With no move, none is ever left empty.
  Texture(const Texture&) = default;
  Texture& operator=(const Texture&) = default;

  std::uint64_t handle() const;  ///< the `cudaTextureObject_t`

 private:
  friend struct detail::Internals;

  struct State;
  Texture(const detail::Memory& memory, ValueType element, const TextureOptions& options);

  std::shared_ptr<State> state_;
};

}  // namespace ptxbind
