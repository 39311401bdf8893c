#include "batch/pattern.hpp"

#include <algorithm>
#include <tuple>

#include "batch/word_hash.hpp"

namespace ptxbind::detail {
namespace {

std::uint64_t pair(std::uint64_t high, std::uint64_t low) { return high << 32 | low; }

}  // namespace

void Pattern::describe(const Run& run) {
  aliasing_ = &aliasings_.of(run);
  words_.resize(4 * run.notes().size() + run.pointers().size());
  std::uint64_t* out = words_.data();
  for (const Note& note : run.notes()) {
    *out++ = note.work;
    *out++ = pair(note.size, note.pointer_count << 1 | (note.kernel == nullptr ? 1 : 0)) ^ note.state << 1;
  }
  const std::uint64_t hash_of_work = hash_of_words({words_.data(), out});
  out = std::copy_n(aliasing_->words().data(), aliasing_->words().size(), out);
  const std::span<const std::uint64_t> without_shapes(words_.data(), out);
  for (const Note& note : run.notes()) {
    const auto& [grid, block] = std::tie(note.shape.grid, note.shape.block);
    *out++ = pair(grid[0], grid[1] << 16 | grid[2]);
    *out++ = pair(note.shape.shared_bytes, block[0] | block[1] << 11 | block[2] << 22);
  }
  any_shape_ = {without_shapes, hash_of_work + aliasing_->hash()};
  exact_ = {words_, any_shape_.hash + hash_of_words(std::span(words_).subspan(without_shapes.size()))};
}

}  // namespace ptxbind::detail
