#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include <ptxbind/export.hpp>

namespace ptxbind {

/// Every failure of the library. `what()` names the cause and, where there is one, the remedy.
class PTXBIND_API Error : public std::runtime_error {
 public:
  /// What a program may want to tell apart.
  enum class Kind : std::uint8_t {
    refused,        ///< a wrong argument, size or name
    out_of_memory,  ///< on the device, or of pinned memory
    driver,         ///< a driver call failed, no image suits the device, or a kernel faulted
    unavailable,    ///< there is no working driver with a device
  };

  /// The kind follows from the status.
  explicit Error(const std::string& message, int status = 0) : Error(message, status, kind_of(status)) {}

  /// With a kind that the status does not tell.
  Error(const std::string& message, int status, Kind kind)
      : std::runtime_error(message), status_(status), kind_(kind) {}

  Kind kind() const noexcept { return kind_; }  ///< its kind

  /// The driver's `CUresult`, or 0 where the library itself refused.
  int status() const noexcept { return status_; }

 private:
  static constexpr Kind kind_of(int status) {
    constexpr int out_of_memory = 2;
    return status == 0 ? Kind::refused : status == out_of_memory ? Kind::out_of_memory : Kind::driver;
  }

  int status_;
  Kind kind_;
};

}  // namespace ptxbind
