// What must hold of a kernel's arguments before it is launched.
#pragma once

#include <algorithm>
#include <cstdint>

#include <ptxbind/kernels/span.hpp>
#include <ptxbind/launch.hpp>

#include "base/fail.hpp"

namespace ptxbind::bundled {

/// An argument's memory, and its name for messages.
struct Extent {
  template <class T>
  Extent(const char* argument, const Span<T>& span)
      : name(argument),
        begin(span.reference().address),
        end(begin + span.size() * sizeof(T)),
        size(span.size()) {}

  bool overlaps(const Extent& other) const { return std::max(begin, other.begin) < std::min(end, other.end); }

  const char* name;
  std::uint64_t begin;
  std::uint64_t end;
  std::uint64_t size;  ///< in elements
};

/// Throws errors that start with the name of a function.
class Checks {
 public:
  constexpr explicit Checks(const char* function) : function_(function) {}

  void size(const char* name, std::uint64_t size, std::uint64_t expected, const char* reason) const {
    if (size != expected) fail("{}: {} has {} elements, but {} {}", function_, name, size, reason, expected);
  }

  void size(const Extent& array, std::uint64_t expected, const char* reason) const {
    size(array.name, array.size, expected, reason);
  }

  void covers(const Extent& array, const Dim3& grid) const {
    std::uint64_t cells = 0;
    if (__builtin_mul_overflow(grid.x, grid.y, &cells) || __builtin_mul_overflow(cells, grid.z, &cells) ||
        cells != array.size) {
      fail("{}: {} has {} elements, but its grid is {} x {} x {}", function_, array.name, array.size, grid.x,
           grid.y, grid.z);
    }
  }

  void apart(const Extent& written, const Extent& other) const {
    if (written.overlaps(other)) fail_overlap(written.name, other.name);
  }

  /// For an input of which each thread reads only the elements that it writes.
  void same_or_apart(const Extent& written, const Extent& read) const {
    if (written.begin != read.begin) apart(written, read);
  }

  /// An input with an element for each of `dst`.
  void elementwise(const Extent& dst, const Extent& input) const {
    size(input, dst.size, "the destination has");
    same_or_apart(dst, input);
  }

  [[noreturn]] void fail_overlap(const char* written, const char* other) const {
    fail("{}: {} overlaps {}, so the result would depend on the order of threads; copy one of them first",
         function_, written, other);
  }

  const char* function() const { return function_; }

 private:
  const char* function_;
};

}  // namespace ptxbind::bundled
