#pragma once

#include <optional>
#include <string>

#include "ir/result.hpp"

namespace ptxbind::opt {

/// What was done to a cluster, or what was not and why.
struct Remark {
  enum class Kind : std::uint8_t {
    applied,
    keeps_place,
    not_rewritten,
    not_fused,
    not_merged,
    pass_refused,
    timed
  };

  Kind kind = Kind::applied;
  std::string subject{};  ///< the pass, or the other launch of a refused pair
  std::string detail{};   ///< a pass's own words
  std::optional<ir::Refusal> refusal{};

  /// `not fused with smooth: its threads work together (filter.cu:12)`
  std::string text() const;
};

}  // namespace ptxbind::opt
