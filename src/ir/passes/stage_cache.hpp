// Remembers what is known of launches, since a chain is examined again each time that it grows.
#pragma once

#include <list>
#include <map>
#include <mutex>
#include <tuple>

#include "ir/passes/flatten.hpp"
#include "ir/passes/fusion.hpp"
#include "ir/passes/narrow.hpp"

namespace ptxbind::ir {

/// Launches that differ only in their buffers share an entry. Any thread may ask. Each function refuses as
/// the one that it stands for does.
class StageCache {
 public:
  const Fusable& fusable(const Stage& stage);
  const Numbering& numbering(const Stage& stage, RowOrder order = RowOrder::of_stores);
  const std::vector<AccessSet>& access_sets(const Stage& stage);
  Stage flattened(const Stage& stage, const Shape& row, RowOrder order = RowOrder::of_stores);
  Stage narrowed(const Stage& stage, const Share& share);

 private:
  template <class T>
  using Answer = std::optional<Result<T>>;

  struct Entry {
    Stage stage;
    Answer<Fusable> fusable{};
    std::map<RowOrder, Answer<Numbering>> numberings{};
    Answer<std::vector<AccessSet>> access_sets{};
    std::map<std::tuple<Extents, Extents, RowOrder>, Answer<Stage>> flattened{};
    std::map<Share, Answer<Stage>> narrowed{};
  };

  /// `place` finds the answer in the stage's entry, and `work_out` is called if that is empty.
  template <class Place, class WorkOut>
  const auto& ask(const Stage& stage, const Place& place, const WorkOut& work_out);

  std::mutex mutex_;
  std::map<const Program*, std::list<Entry>> entries_;
};

}  // namespace ptxbind::ir
