// A batch's plans, for people.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "batch/plan.hpp"

namespace ptxbind::detail {

/// How one run of a submit was carried out.
struct RunRecord {
  std::size_t notes = 0;
  std::shared_ptr<Plan> plan;
  const char* why_plain = "";  ///< where there is no plan
};

std::string explain(const PlanEnvironment& environment, std::span<const RunRecord> runs,
                    std::span<const std::shared_ptr<Plan>> plans);
std::string graphviz(std::span<const RunRecord> runs);

}  // namespace ptxbind::detail
