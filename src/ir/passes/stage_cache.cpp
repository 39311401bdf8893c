#include "ir/passes/stage_cache.hpp"

#include <algorithm>
#include <functional>

#include "ir/passes/independence.hpp"

namespace ptxbind::ir {
namespace {

bool differ_only_in_buffers(const Stage& one, const Stage& other) {
  const auto use = [](const Binding& pointer) { return std::pair(pointer.slot, pointer.is_null); };
  return one.shape == other.shape && one.constants == other.constants &&
         std::ranges::equal(one.pointers, other.pointers, {}, use, use);
}

Stage with_kernel_of(Stage stage, const Stage& rewritten) {
  stage.kernel = rewritten.kernel;
  stage.shape = rewritten.shape;
  stage.is_rewritten = true;
  return stage;
}

}  // namespace

template <class Place, class WorkOut>
const auto& StageCache::ask(const Stage& stage, const Place& place, const WorkOut& work_out) {
  std::unique_lock lock(mutex_);
  std::list<Entry>& entries = entries_[stage.kernel.get()];
  const auto found = std::ranges::find_if(
      entries, [&](const Entry& entry) { return differ_only_in_buffers(entry.stage, stage); });
  auto& answer = std::invoke(place, found != entries.end() ? *found : entries.emplace_back(Entry{stage}));
  if (!answer) {
    lock.unlock();
    auto result = work_out();
    lock.lock();
    if (!answer) answer = std::move(result);
  }
  if (!*answer) throw Refusal(answer->refusal());
  return **answer;
}

const Fusable& StageCache::fusable(const Stage& stage) {
  return ask(stage, &Entry::fusable, [&] { return as_fusable(stage); });
}

const Numbering& StageCache::numbering(const Stage& stage, RowOrder order) {
  const auto place = [&](Entry& entry) -> auto& { return entry.numberings[order]; };
  return ask(stage, place, [&] { return attempt([&] { return number_threads(stage, order); }); });
}

const std::vector<AccessSet>& StageCache::access_sets(const Stage& stage) {
  return ask(stage, &Entry::access_sets, [&] { return attempt([&] { return find_access_sets(stage); }); });
}

Stage StageCache::flattened(const Stage& stage, const Shape& row, RowOrder order) {
  const auto place = [&](Entry& entry) -> auto& { return entry.flattened[{row.grid, row.block, order}]; };
  const auto work_out = [&] {
    return attempt([&] { return ir::flattened(stage, numbering(stage, order), row); });
  };
  return with_kernel_of(stage, ask(stage, place, work_out));
}

Stage StageCache::narrowed(const Stage& stage, const Share& share) {
  const auto place = [&](Entry& entry) -> auto& { return entry.narrowed[share]; };
  const auto work_out = [&] { return attempt([&] { return ir::narrowed(stage, numbering(stage), share); }); };
  return with_kernel_of(stage, ask(stage, place, work_out));
}

}  // namespace ptxbind::ir
