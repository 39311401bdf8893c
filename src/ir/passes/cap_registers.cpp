// Limits a thread's registers, so that a multiprocessor holds more threads.
// The assembler spills what is over.
#include <algorithm>

#include "ir/passes/edits.hpp"

namespace ptxbind::ir {
namespace {

void check_register_cap(const Candidate& candidate, const Cluster& /*cluster*/) {
  const std::vector<Directive>& directives = candidate.program.kernel().declaration.directives;
  if (std::ranges::count(directives, "maxnreg", &Directive::name) > 0)
    refuse(Obstacle::other, {}, "it has a .maxnreg of its own");
  // With fewer registers, the assembler may contract other operations.
  if (!candidate.is_exposed) require_exposable(candidate.program);
}

std::string add_register_cap(Candidate& candidate, const Cluster& cluster) {
  expose(candidate);
  candidate.program.kernel().declaration.directives.push_back(
      {"maxnreg", {std::to_string(cluster.tuning.registers)}});
  return fmt::format("at most {} registers", cluster.tuning.registers);
}

}  // namespace

extern const Pass cap_registers_pass{.name = "cap-registers",
                                     .failure = "registers not capped",
                                     .check = check_register_cap,
                                     .apply = add_register_cap};

}  // namespace ptxbind::ir
