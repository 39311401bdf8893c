// How far apart two addresses are when a thread passes through one block once, in a loop too.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/analysis/index_expression.hpp"

namespace ptxbind::ir {

/// It works modulo 2^32, so it needs no proof that an index does not wrap round.
class Distances {
 public:
  explicit Distances(const Program& program);

  /// An expression with the same low 32 bits. Its terms are values.
  IndexExpression address(const Operation& access);

  /// The low 32 bits of the second access's address less the first's, if they are always the same.
  std::optional<std::int32_t> between(const Operation& first, const Operation& second);

 private:
  IndexExpression low_bits(Value value, int depth);
  std::optional<IndexExpression> evaluate(const Operation& operation, int depth);

  const Program& program_;
  std::vector<const Operation*> definitions_;
  std::unordered_map<Value, IndexExpression> known_;
};

}  // namespace ptxbind::ir
