// Finds the buffer behind an address inside a struct. Only a buffer whose address was given out can be there.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "dispatch/context.hpp"

namespace ptxbind::detail {

/// The addresses from `begin` up to `end`.
struct AddressRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  bool overlaps(const AddressRange& other) const { return begin < other.end && other.begin < end; }
  bool operator==(const AddressRange&) const = default;
};

/// Which addresses of a buffer the program may hold. One past its end may be another buffer's first.
enum class Exposure : std::uint8_t { none, within, to_the_end };

class ExposedRanges {
 public:
  static constexpr ContextPart slot = ContextPart::exposed_ranges;
  explicit ExposedRanges(Context& /*home*/) {}

  void remember(const AddressRange& range, Exposure exposure, bool is_on_host);
  void forget(const AddressRange& range);

  /// The buffer that an address lies in. One past the end of a buffer may also be the start of the next, and
  /// then both are given.
  std::optional<AddressRange> find(std::uint64_t address);

  /// The pinned and managed buffers.
  std::vector<AddressRange> on_host();

 private:
  struct Exposed {
    std::uint64_t end = 0;
    Exposure exposure = Exposure::none;
  };

  std::mutex mutex_;
  std::map<std::uint64_t, Exposed> exposed_;  ///< by their first address
  std::vector<AddressRange> on_host_;
};

}  // namespace ptxbind::detail
