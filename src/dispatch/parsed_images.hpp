#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "image/table.hpp"
#include "ir/index.hpp"

namespace ptxbind::detail {

struct ParsedPtx {
  explicit ParsedPtx(ir::Module parsed) : module(std::move(parsed)), index(module) {}

  ir::Module module;
  ir::Index index;
};

/// The PTX of a table's images, parsed when first needed.
/// For machine code that is the PTX of the same target.
class ParsedImages {
 public:
  explicit ParsedImages(const image::Table& table) : table_(table), entries_(table.images.size()) {}

  const image::Table& table() const { return table_; }

  /// Null if there is none that parses.
  std::shared_ptr<const ParsedPtx> ptx(std::size_t image);

  /// A search of the text, which spares most modules the parsing.
  bool mentions_required_blocks(std::size_t image);

  std::atomic<bool> is_self_contained{false};  ///< see mark_self_contained()

 private:
  struct Entry {
    std::optional<std::shared_ptr<const ParsedPtx>> parsed;
    std::optional<bool> mentions_required_blocks;
  };

  const image::Image* ptx_image_for(std::size_t image) const;

  const image::Table& table_;
  std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace ptxbind::detail
