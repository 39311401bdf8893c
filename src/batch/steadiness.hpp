#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace ptxbind::detail {

/// Which bytes of a plan's runs have never changed, and which of those its schedules rely on.
class Steadiness {
 public:
  explicit Steadiness(std::span<const std::uint64_t> words)
      : first_(words.begin(), words.end()), changed_(words.size()), relied_on_(words.size()) {}

  /// Takes in another run's words, and tells whether all that is relied on still holds.
  bool observe(std::span<const std::uint64_t> words) {
    std::uint64_t broken = 0;
    for (std::size_t i = 0; i < words.size(); ++i) {
      changed_[i] |= words[i] ^ first_[i];
      broken |= changed_[i] & relied_on_[i];
    }
    return broken == 0;
  }

  /// False, and nothing is relied on, if any of these bytes has changed.
  bool rely_on(std::size_t offset, std::size_t size) {
    const auto changed = std::as_bytes(std::span(changed_)).subspan(offset, size);
    if (std::ranges::any_of(changed, [](std::byte bits) { return bits != std::byte{0}; })) return false;
    std::ranges::fill(std::as_writable_bytes(std::span(relied_on_)).subspan(offset, size), std::byte{0xff});
    return true;
  }

  bool rely_on_word(std::size_t index) { return rely_on(index * sizeof first_[0], sizeof first_[0]); }

  void rely_on_nothing() { std::ranges::fill(relied_on_, 0); }
  void distrust_everything() { std::ranges::fill(changed_, UINT64_MAX); }

 private:
  std::vector<std::uint64_t> first_;
  std::vector<std::uint64_t> changed_;
  std::vector<std::uint64_t> relied_on_;
};

}  // namespace ptxbind::detail
