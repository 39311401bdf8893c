// Linear inequalities in whole numbers. Each answer takes a bounded time, and errs only towards "possible".
#pragma once

#include <optional>

#include "ir/analysis/index_expression.hpp"

namespace ptxbind::ir {

/// False only if no whole numbers in place of the terms meet all the conditions.
bool may_hold(const Conditions& conditions);

/// A range that holds the expression wherever the conditions are met. Empty only if they never are.
std::optional<Range> range_given(const IndexExpression& expression, const Conditions& conditions);

}  // namespace ptxbind::ir
