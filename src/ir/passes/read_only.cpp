// Marks the loads from buffers that the launch does not write with `.nc`. The assembler may then move them
// across any store, also in loops.
//
// A dependent launch's wait does not hold such loads back, so that pass comes later and unmarks them.
#include "ir/analysis/preconditions.hpp"
#include "ir/passes/edits.hpp"
#include "ir/passes/memory_order.hpp"

namespace ptxbind::ir {
namespace {

void check_read_only(const Candidate& candidate, const Cluster& cluster) {
  constexpr int first_target_with_read_only_loads = 32;
  if (target_number(candidate.program.header) < first_target_with_read_only_loads)
    refuse(Obstacle::target, {}, "{} has no read-only cache", candidate.program.header.target);
  require_movable_accesses(candidate, cluster);
}

std::string mark_read_only_loads(Candidate& candidate, const Cluster& cluster) {
  expose(candidate);
  const MemoryOrder order(candidate, cluster);
  std::size_t loads = 0;
  for_each_in_procedure(candidate.program.kernel(), [&](Operation& load) {
    if (load.opcode() != Opcode::ld || load.form->space() != Space::global || is_incoherent(load) ||
        !is_plain_access(load) || !order.is_read_only(load))
      return;
    std::vector<std::string> words = load.form->words();
    words.emplace(words.begin() + 1, spelling(Modifier::nc));
    load.form = std::make_shared<Form>(load.form->name(), std::move(words), load.form->layout());
    ++loads;
  });
  return loads > 0 ? fmt::format("read-only loads: {}", loads) : std::string();
}

}  // namespace

extern const Pass read_only_pass{.name = "read-only",
                                 .failure = "no read-only loads",
                                 .check = check_read_only,
                                 .apply = mark_read_only_loads};

}  // namespace ptxbind::ir
