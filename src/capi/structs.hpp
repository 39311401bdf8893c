// Which struct a buffer holds. C gives only its size, which two structs may share.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

namespace ptxbind::capi {

/// Shared by a buffer and its slices.
class HeldStruct {
 public:
  /// `spelling` is a mirror's name in C, or `sizeof` of it. Any other text leaves the struct open.
  explicit HeldStruct(std::string_view spelling);

  /// The name in the CUDA source; null while it is open.
  const char* name();

  /// Settles an open struct as this one. Returns whether it may be this one.
  bool settle(std::string_view wanted);

 private:
  std::string c_name_;
  std::atomic<const char*> name_{nullptr};
};

}  // namespace ptxbind::capi
