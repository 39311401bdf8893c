#include "ir/effects.hpp"

#include <algorithm>

#include "ir/analysis/accesses.hpp"
#include "ir/result.hpp"

namespace ptxbind::ir {

Effects effects(const Index& index, std::string_view kernel, std::span<const Slot> pointers) {
  const Flow flow(index, index.kernel(kernel));
  const auto accesses = attempt([&] { return trace_accesses(flow, pointers); });
  if (accesses) return {.pointers = summarize(*accesses, pointers.size())};

  const auto has = [&](const auto& matches) {
    return std::any_of(flow.steps().begin(), flow.steps().end(), matches);
  };
  const Access anything{.reads = true, .writes = true, .may_read_stale = has([](const Flow::Step& step) {
                                                         return is_incoherent(*step.instruction);
                                                       })};
  return {.pointers = std::vector(pointers.size(), anything),
          .unknown = accesses.reason(),
          .has_griddepcontrol =
              has([](const Flow::Step& step) { return step.category == Category::grid_dependency; })};
}

}  // namespace ptxbind::ir
