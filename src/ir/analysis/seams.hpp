// Where code may be put into a kernel. The assembler combines two operations only if no branch lies between
// them, so none may come between a pair that it might combine.
#pragma once

#include <vector>

#include "ir/analysis/sites.hpp"

namespace ptxbind::ir {

/// Whether control can get from the end of one block to the start of another, or of itself.
bool leads_to(const ControlFlow& flow, BlockId from, BlockId to);

class Seams {
 public:
  explicit Seams(const Program& program);

  /// Whether the one comes first on every way through the kernel that has both, and goes round no loop.
  bool precedes(SitePosition first, SitePosition second) const { return rank(first) < rank(second); }

  bool is_in_loop(BlockId block) const { return is_in_loop_[block]; }
  bool dominates(SitePosition above, SitePosition below) const;
  const ControlFlow& control_flow() const { return flow_; }

  /// The first place in the site's block at which its address is known.
  SitePosition after_address(const Site& site) const;

  /// Refuses unless branches may be added before the operation at this position.
  void require_seam(SitePosition position) const;

  /// Refuses a kernel that must not become the body of a loop: the assembler would move one of a pair out.
  void require_loopable() const;

 private:
  struct Pair {
    const Operation* maker;
    const Operation* user;
    SitePosition user_position;
  };

  SitePosition rank(SitePosition position) const { return {ranks_[position.first], position.second}; }

  const Program& program_;
  ControlFlow flow_;
  std::vector<BlockId> ranks_;
  std::vector<bool> is_in_loop_;
  std::vector<SitePosition> definitions_;  // by value
  std::vector<Pair> pairs_;
};

}  // namespace ptxbind::ir
