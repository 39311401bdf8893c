#pragma once

#include <stdexcept>
#include <string>

#include <ptxbind/export.hpp>

namespace ptxbind {

/// Every failure of the library. `what()` names the cause and, where there is one, the remedy.
class PTXBIND_API Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, int status = 0) : std::runtime_error(message), status_(status) {}

  /// The driver's `CUresult`, or 0 where the library itself refused.
  int status() const noexcept { return status_; }

 private:
  int status_;
};

}  // namespace ptxbind
