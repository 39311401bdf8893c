// The one address space that all simulated devices share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>

namespace ptxbind::sim {

using Address = std::uint64_t;

/// Constant memory counts as global: it is a read-only allocation.
enum class Space : std::uint8_t { generic, global, shared, local, parameter };

// Generic addresses of the other spaces. Like device memory they lie above every host address.
inline constexpr Address shared_window = 0x1'0100'0000'0000;
inline constexpr Address local_window = 0x1'0200'0000'0000;
inline constexpr Address parameter_window = 0x1'0300'0000'0000;
inline constexpr Address function_window = 0x1'0400'0000'0000;

/// A kernel's shared memory starts here, as on a GPU. Cooperative groups have scratch space below it.
inline constexpr Address first_shared_address = 1024;
inline constexpr Address reserved_shared_address = 64;

constexpr Address window_offset(Address address) { return address & 0xffff'ffff; }
constexpr Address window_of(Address address) { return address - window_offset(address); }
constexpr bool is_host_address(Address address) { return address < Address{1} << 48; }

/// A range of addresses and the host bytes behind it.
struct Region {
  Address base = 0;
  std::size_t bytes = 0;
  std::byte* data = nullptr;

  bool holds(Address address, std::size_t count) const {
    return address - base < bytes && count <= bytes - (address - base);
  }
  std::byte* at(Address address) const { return data + (address - base); }
};

struct Allocation {
  enum class Kind : std::uint8_t { device, constant, managed, pinned };

  Kind kind = Kind::device;
  int device = 0;
  std::uint64_t context_id = 0;
  std::string name{};  ///< of a variable; empty for what the program allocated
  std::uint64_t id = 0;
  Region region{};

  bool is_host_visible() const { return kind == Kind::managed || kind == Kind::pinned; }
};

/// Device addresses are never reused, so a stale pointer hits nothing. With gaps, neither does a stray one.
class Memory {
 public:
  explicit Memory(bool has_gaps) : has_gaps_(has_gaps) {}

  /// Completes `allocation` with an id and `bytes` of junk.
  const Allocation& allocate(Allocation allocation, std::size_t bytes);
  void free(Address base);
  void free_context(std::uint64_t context_id);

  /// The live allocation that holds the address, or null.
  const Allocation* find(Address address) const;

  /// Where a bad access lies: `is 4 bytes past the end of the 400-byte buffer at 0x...`.
  std::string explain(Address address, std::size_t bytes) const;

  std::size_t bytes_used(int device) const;
  std::size_t buffer_count() const;

 private:
  struct Entry {
    Allocation allocation;
    std::unique_ptr<void, void (*)(void*)> storage;
  };

  bool has_gaps_;
  std::map<Address, Entry> live_;
  std::deque<Allocation> freed_;  ///< the latest, to name in reports
  std::map<int, std::size_t> bytes_used_;
  Address next_address_ = 0x2'0000'0000'0000;
  std::uint64_t next_id_ = 1;
};

}  // namespace ptxbind::sim
