// The smallest or largest element, or its position. Each element becomes an unsigned key, and the largest key
// wins, so one kernel serves every order of one type.
#include "reduction.cuh"

/// Turns elements into keys and back. An integer `T` is unsigned.
template <class T>
struct Keys {
  using Key = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  static constexpr int sign_shift = 8 * sizeof(T) - 1;
  Search search;

  /// Negative floats order backwards, and must come before the others.
  __device__ static Key float_mask(Key bits) {
    return static_cast<std::make_signed_t<Key>>(bits) >> sign_shift | Key{1} << sign_shift;
  }

  __device__ Key key_of(T element) const {
    if constexpr (std::is_integral_v<T>) {
      return element ^ static_cast<Key>(search.flipped_bits);
    } else {
      Key bits;
      memcpy(&bits, &element, sizeof(bits));
      bits &= search.kept_bits;
      const Key key = bits ^ float_mask(bits) ^ search.flipped_bits;
      return element != element ? static_cast<Key>(search.nan_key) : key;
    }
  }

  /// The lowest and the highest key of a float both give a NaN.
  __device__ T element_of(Key key) const {
    key ^= search.flipped_bits;
    if constexpr (std::is_integral_v<T>) {
      return key;
    } else {
      key ^= float_mask(~key);
      T element;
      memcpy(&element, &key, sizeof(key));
      return element;
    }
  }
};

template <class Key>
struct Highest {
  Key key;

  __device__ void add(const Highest& other) { key = max(key, other.key); }
};

/// The position stays zero as long as the key does, which is right: every key is then zero.
template <class Key>
struct FirstHighest {
  Key key;
  std::int64_t position;

  __device__ void add(const FirstHighest& other) {
    if (other.key > key || (other.key == key && other.position < position)) *this = other;
  }
};

template <class T, bool finds_position>
struct Extreme : Keys<T> {
  using Key = typename Keys<T>::Key;
  using Pack = Elements<T>;
  using Tile = ::Tile<Pack, reduction_packs>;
  using Total = std::conditional_t<finds_position, FirstHighest<Key>, Highest<Key>>;

  const T* x;

  template <bool packed>
  __device__ void add_tile(Total& total, Tile tile) const {
    Pack packs[reduction_packs];
#pragma unroll
    for (int pack = 0; pack < reduction_packs; ++pack)
      packs[pack] = Pack::template load<packed>(x, this->search.stride, tile.first(pack));
#pragma unroll
    for (int pack = 0; pack < reduction_packs; ++pack) add_pack(total, packs[pack], tile.first(pack));
  }

  __device__ void add_pack(Total& total, const Pack& pack, std::int64_t first) const {
    Key highest = total.key;
#pragma unroll
    for (const T element : pack.reals) highest = max(highest, this->key_of(element));
    if constexpr (finds_position) {
      if (highest == total.key) return;
      int offset = 0;
#pragma unroll
      for (int i = Pack::count - 1; i >= 0; --i) offset = this->key_of(pack.reals[i]) == highest ? i : offset;
      total.position = first + offset;
    }
    total.key = highest;
  }

  __device__ Total element(std::int64_t i) const {
    Total one{this->key_of(x[i * this->search.stride])};
    if constexpr (finds_position) one.position = i;
    return one;
  }
};

template <class T>
__global__ void __launch_bounds__(reduction_block, 2)
    find_extreme(T* result, const T* x, Search search, bool packed, void* scratch) {
  const Extreme<T, false> extreme{{search}, x};
  typename Extreme<T, false>::Total total;
  if (reduce(extreme, total, search.count, packed, scratch)) *result = extreme.element_of(total.key);
}

/// Only a NaN that is skipped gives a float the key zero, and then there is no position.
template <class T>
__global__ void __launch_bounds__(reduction_block, 2)
    find_position(std::int64_t* position, const T* x, Search search, bool packed, void* scratch) {
  typename Extreme<T, true>::Total total;
  if (!reduce(Extreme<T, true>{{search}, x}, total, search.count, packed, scratch)) return;
  *position = std::is_floating_point_v<T> && total.key == 0 ? -1 : total.position;
}

#define INSTANTIATE(T)                                                      \
  template __global__ void find_extreme(T*, const T*, Search, bool, void*); \
  template __global__ void find_position(std::int64_t*, const T*, Search, bool, void*)

INSTANTIATE(std::uint8_t);
INSTANTIATE(std::uint16_t);
INSTANTIATE(std::uint32_t);
INSTANTIATE(std::uint64_t);
INSTANTIATE(float);
INSTANTIATE(double);
