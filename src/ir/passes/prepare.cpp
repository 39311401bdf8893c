#include "ir/passes/prepare.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "ir/analysis/preconditions.hpp"
#include "ir/passes/independence.hpp"
#include "ir/passes/pack.hpp"
#include "ir/passes/reduction.hpp"
#include "ir/passes/stencil.hpp"

namespace ptxbind::ir {
namespace {

Result<std::vector<Apart>> guards_to_fuse(const Chain& chain, StageCache& cache) {
  return attempt([&] {
    Fusion fusion;
    for (const Stage& stage : chain) {
      if (const std::optional<Refusal> refusal = fusion.add(stage, cache.fusable(stage)))
        throw Refusal(*refusal);
    }
    return fusion.guards();
  });
}

std::vector<Apart> guards_to_pack(std::span<const Chain> chains, StageCache& cache) {
  std::vector<Apart> guards;
  std::vector<PointerUse> earlier;
  for (const Chain& chain : chains) {
    std::vector<PointerUse> uses;
    for (const Stage& stage : chain) {
      const std::vector<AccessSet>& sets = cache.access_sets(stage);
      for (std::size_t i = 0; i < sets.size(); ++i) {
        if (!stage.pointers[i].is_null && !sets[i].is_empty()) uses.push_back({stage.pointers[i], &sets[i]});
      }
    }
    std::ranges::copy(require_independent(earlier, uses), std::back_inserter(guards));
    std::ranges::copy(uses, std::back_inserter(earlier));
  }
  return guards;
}

// Launches, and the row of threads that they could share.
class Row {
 public:
  Row(Chain stages, StageCache& cache, RowOrder order = RowOrder::of_stores)
      : stages_(std::move(stages)), cache_(cache), order_(order) {
    narrow_to(shared_word());
    for (const Stage& stage : stages_) {
      if (numbering_of(stage).end <= end_) continue;
      end_ = numbering_of(stage).end;
      constexpr std::uint32_t warp = 32;
      block_ = std::min(usual_block,
                        (static_cast<std::uint32_t>(volume(stage.shape.block)) + warp - 1) / warp * warp);
    }
  }

  std::int64_t end() const { return end_; }

  // A shadow needs a thread for each element of its buffer, the halo's too.
  std::int64_t end_with_halos() const {
    std::int64_t end = end_;
    for_each_stride([&](const Stage& /*stage*/, const Binding& pointer, std::int64_t stride) {
      const auto elements = static_cast<std::int64_t>(pointer.shadow_bytes) / stride;
      if (elements < std::min(2 * end_, most_threads_in_a_row)) end = std::max(end, elements);
    });
    return end;
  }

  Chain flattened(std::int64_t threads) const {
    Chain chain;
    for (const Stage& stage : stages_)
      chain.push_back(cache_.flattened(stage, row_of(threads, block_), order_));
    return chain;
  }

  bool has_window() const {
    return std::ranges::any_of(stages_, [&](const Stage& stage) {
      return std::ranges::any_of(numbering_of(stage).pointers, [](const Numbering::Pointer& pointer) {
        return pointer.window.has_value();
      });
    });
  }

 private:
  static constexpr std::int64_t most_planes = 32;

  const Numbering& numbering_of(const Stage& stage) const { return cache_.numbering(stage, order_); }

  template <class Visit>
  void for_each_stride(const Visit& visit) const {
    for (const Stage& stage : stages_) {
      const Numbering& numbering = numbering_of(stage);
      for (std::size_t i = 0; i < stage.pointers.size(); ++i) {
        if (numbering.pointers[i].stride > 0) visit(stage, stage.pointers[i], numbering.pointers[i].stride);
      }
    }
  }

  // The narrowest element of an array on whose elements the launches disagree; 0 if there is none.
  std::int64_t shared_word() const {
    std::map<std::uint32_t, std::set<std::int64_t>> strides;
    for_each_stride([&](const Stage& /*stage*/, const Binding& pointer, std::int64_t stride) {
      strides[pointer.identity].insert(stride);
    });
    std::int64_t word = 0;
    for (const auto& [identity, each] : strides) {
      if (each.size() > 1 && (word == 0 || *each.begin() < word)) word = *each.begin();
    }
    return word;
  }

  // Where the other launches of a launch's arrays have a whole fraction of its elements, as if in planes.
  std::optional<Share> share_in_planes(const Stage& own) const {
    std::int64_t bytes = 0, plane = 0, word = 0;
    for_each_stride([&](const Stage& stage, const Binding& pointer, std::int64_t stride) {
      const std::int64_t reach = stride * numbering_of(stage).end;
      if (&stage == &own) {
        bytes = reach;
      } else if (reach > plane &&
                 std::ranges::count(own.pointers, pointer.identity, &Binding::identity) > 0) {
        std::tie(plane, word) = std::pair(reach, stride);
      }
    });
    const bool has_planes = plane > 0 && bytes > plane && bytes % plane == 0 && bytes / plane <= most_planes;
    return has_planes ? std::optional(Share{word, bytes / plane}) : std::nullopt;
  }

  // Where another launch uses a window of an array that this one covers.
  std::optional<Share> share_in_windows(const Stage& own) const {
    for (const Stage& stage : stages_) {
      for (std::size_t i = 0; i < stage.pointers.size(); ++i) {
        const std::optional<Window2d>& window = numbering_of(stage).pointers[i].window;
        const auto same = std::ranges::find(own.pointers, stage.pointers[i].identity, &Binding::identity);
        if (!window || same == own.pointers.end()) continue;
        const Numbering& whole = numbering_of(own);
        const std::int64_t bytes = whole.pointers[same - own.pointers.begin()].stride * whole.end;
        const std::int64_t count = bytes / (window->word * window->width * window->rows);
        if (count > 1 && count <= most_planes) return Share{window->word, count, window};
      }
    }
    return std::nullopt;
  }

  void narrow_to(std::int64_t word) {
    for (Stage& stage : stages_) {
      const auto in_windows = order_ == RowOrder::without_gaps ? share_in_windows(stage) : std::nullopt;
      const Share share = in_windows ? *in_windows : share_in_planes(stage).value_or(Share{word});
      if (share.word == 0) continue;
      if (Result<Stage> narrow = attempt([&] { return cache_.narrowed(stage, share); }))
        stage = *std::move(narrow);
    }
  }

  Chain stages_;
  StageCache& cache_;
  RowOrder order_;
  std::int64_t end_ = 0;
  std::uint32_t block_ = usual_block;
};

class Preparer {
 public:
  Preparer(const Cluster& cluster, std::span<const std::string> passes, StageCache& cache)
      : passes_(passes), cache_(cache), result_{cluster} {
    for (std::uint32_t chain = 0; chain < chains().size(); ++chain) {
      for (std::uint32_t place = 0; place < chains()[chain].size(); ++place) {
        Stage& stage = chains()[chain][place];
        stage.origins.clear();
        for (std::uint32_t i = 0; i < stage.kernel->kernel().parameters.size(); ++i)
          stage.origins.push_back({chain, place, i});
      }
    }
  }

  Prepared run() && {
    if (result_.cluster.grids_vary) return std::move(result_);
    if (chains().size() > 1 && allows("pack")) {
      pack();
    } else if (chains().size() == 1 &&
               std::ranges::any_of(launch_passes, [&](std::string_view pass) { return allows(pass); })) {
      chains()[0] = make_fusable(chains()[0]);
    } else {
      for (const Chain& chain : chains()) {
        if (chain.size() == 1) continue;
        // If there are none to be had, `fuse` says why.
        if (const auto guards = guards_to_fuse(chain, cache_)) rely_on(guards);
      }
    }
    return std::move(result_);
  }

 private:
  std::vector<Chain>& chains() { return result_.cluster.chains; }
  bool allows(std::string_view pass) const { return std::ranges::count(passes_, pass) > 0; }

  void remark(std::string_view pass, std::string text) {
    const std::pair entry(pass, std::move(text));
    if (std::ranges::count(result_.remarks, entry) == 0) result_.remarks.push_back(entry);
  }

  void rely_on(const Result<std::vector<Apart>>& guards) {
    if (!guards) throw Refusal(guards.refusal());
    result_.guards.insert(result_.guards.end(), guards->begin(), guards->end());
  }

  Chain make_fusable(const Chain& chain) {
    if (chain.size() == 1) return chain;
    if (allows("reduction") && !has_lone_threads(*chain.back().kernel)) return {into_reduction(chain)};
    Chain fusable = chain;
    Result<std::vector<Apart>> guards = guards_to_fuse(fusable, cache_);
    const auto is_stopped_by = [&](Obstacle kind) { return !guards && guards.refusal().kind == kind; };
    if ((allows("flatten") || allows("stencil")) &&
        (is_stopped_by(Obstacle::launch_shape) || is_stopped_by(Obstacle::shared_element))) {
      const Row row(chain, cache_);
      guards = guards_to_fuse(fusable = row.flattened(row.end()), cache_);
      if (is_stopped_by(Obstacle::shared_element) && row.has_window()) {
        const Row dense(chain, cache_, RowOrder::without_gaps);
        Chain other = dense.flattened(dense.end());
        if (auto found = guards_to_fuse(other, cache_))
          std::tie(fusable, guards) = std::pair(std::move(other), std::move(found));
      }
      if (guards) remark("flatten", "flattened into one row of threads");
      if (allows("stencil") && is_stopped_by(Obstacle::shared_element))
        guards = guards_to_fuse(fusable = across_stencil(row), cache_);
    }
    rely_on(guards);
    return fusable;
  }

  Stage into_reduction(const Chain& chain) {
    const Row row({chain.begin(), chain.end() - 1}, cache_);
    const Chain producers = row.flattened(row.end());
    rely_on(guards_to_fuse(producers, cache_));
    remark("reduction", "fused into a reduction");
    return fuse_into_reduction(Producer(producers), row.end(), chain.back());
  }

  Chain across_stencil(const Row& row) {
    Recomputed recomputed = recompute(row.flattened(row.end_with_halos()));
    remark("stencil",
           fmt::format("fused across a stencil: each thread repeats {} others", recomputed.repeats));
    if (!recomputed.shadowed.empty())
      remark("stencil", fmt::format("writes {} of its buffers through shadows", recomputed.shadowed.size()));
    result_.shadowed.insert(result_.shadowed.end(), recomputed.shadowed.begin(), recomputed.shadowed.end());
    return std::move(recomputed.chain);
  }

  void pack() {
    rely_on(guards_to_pack(chains(), cache_));
    std::vector<Stage> parts;
    for (const Chain& chain : chains()) {
      const Chain fusable = make_fusable(chain);
      parts.push_back(fusable.size() == 1 ? fusable[0] : fused_stage(fusable));
      if (fusable.size() > 1) remark("fuse", "fused");
    }
    if (!result_.shadowed.empty())
      refuse(Obstacle::no_shadow, {}, "a launch that writes to a shadow runs alone");
    chains() = {{packed(parts, cache_)}};
    remark("pack", "packed");
  }

  std::span<const std::string> passes_;
  StageCache& cache_;
  Prepared result_;
};

}  // namespace

Result<Prepared> prepare(const Cluster& cluster, std::span<const std::string> passes, StageCache& cache) {
  return attempt([&] { return Preparer(cluster, passes, cache).run(); });
}

std::optional<Refusal> refuse_packing(std::span<const Chain> chains, StageCache& cache) {
  const Result<Extents> block = attempt([&] {
    guards_to_pack(chains, cache);
    std::vector<Stage> stages;
    for (const Chain& chain : chains) stages.insert(stages.end(), chain.begin(), chain.end());
    return common_block(stages, cache);
  });
  return block ? std::nullopt : std::optional(block.refusal());
}

}  // namespace ptxbind::ir
