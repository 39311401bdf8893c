// Copies of the memory that some launches can reach, for running them a second time.
#pragma once

#include <span>
#include <vector>

#include "batch/run.hpp"

namespace ptxbind::detail {

class MemoryCopies {
 public:
  /// Lies within one allocation.
  struct Piece {
    AddressRange range;
    std::uint64_t copy = 0;  ///< its address
  };

  /// The bytes of each piece.
  using Contents = std::vector<std::vector<std::byte>>;

  /// Allocates, and copies nothing yet. The stream's context must be current.
  MemoryCopies(const Run& run, std::span<const std::uint32_t> notes, const StreamState& stream);

  const std::vector<Piece>& pieces() const { return pieces_; }

  // These wait for the stream.
  Contents read_originals() const { return read(false); }
  Contents read_copies() const { return read(true); }
  void write_copies(const Contents& contents) const;

  /// Launches the note with its pointers moved to the copies.
  void launch(const Run& run, const Note& note) const;

  /// The address that one in a copy stands for. Any other stays as it is.
  std::uint64_t original_of(std::uint64_t address) const;

 private:
  Contents read(bool copies) const;

  const StreamState& stream_;
  std::vector<Piece> pieces_;  ///< by address
  std::vector<OwnedDeviceMemory> blocks_;
};

}  // namespace ptxbind::detail
