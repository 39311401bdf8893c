// The driver's symbol table, as calls that check their result.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include <ptxbind/error.hpp>

#include "base/cuda_calls.hpp"

namespace ptxbind::driver {

/// `CUDA_ERROR_OUT_OF_MEMORY (2): out of memory`
std::string describe(cuda::Status status);

/// Throws an Error that says what failed and carries the status.
[[noreturn]] void fail_with(cuda::Status status, std::string_view what);

template <class Signature>
struct Call;

template <class... Args>
struct Call<cuda::Status(Args...)> {
  const char* name;
  cuda::Status (*function)(Args...) = nullptr;

  /// False where the driver is too old for it.
  explicit operator bool() const { return function != nullptr; }

  cuda::Status attempt(Args... args) const {
    return function != nullptr ? function(args...) : cuda::Status::not_supported;
  }

  void operator()(Args... args) const {
    if (const cuda::Status status = attempt(args...); status != cuda::Status::success) [[unlikely]] {
      fail_with(status, name);
    }
  }
};

}  // namespace ptxbind::driver

namespace ptxbind::cuda {

struct Api {
  int version = 0;
#define PTXBIND_X(name, symbol, since, parameters) driver::Call<Status parameters> name{#name};
  PTXBIND_CUDA_CALLS(PTXBIND_X)
#undef PTXBIND_X
};

}  // namespace ptxbind::cuda

namespace ptxbind::driver {

/// There is no working driver, or it has no device.
class Unavailable : public Error {
 public:
  Unavailable(const std::string& why, const std::string& advice, int driver_version, cuda::Status status = {})
      : Error(why + ". " + advice, static_cast<int>(status), Kind::unavailable),
        cause(why),
        remedy(advice),
        version(driver_version) {}

  std::string cause;
  std::string remedy;
  int version;
};

/// The library that PTXBIND_DRIVER selects.
std::string library_name();

extern std::atomic<const cuda::Api*> loaded_api;
const cuda::Api& load_api();

/// Opens and initialises the driver at first use. Throws Unavailable, and tries again at the next call.
inline const cuda::Api& api() {
  const cuda::Api* loaded = loaded_api.load(std::memory_order_acquire);
  return loaded != nullptr ? *loaded : load_api();
}

/// Sets which captures forbid this thread to allocate and wait, until the end of the scope.
template <int mode>
class CaptureMode {
 public:
  CaptureMode() : is_set_(exchange()) {}
  CaptureMode(const CaptureMode&) = delete;
  CaptureMode& operator=(const CaptureMode&) = delete;
  ~CaptureMode() {
    if (is_set_) exchange();
  }

 private:
  // A failure must not stop a destructor's work, and the calls that follow report whatever is wrong.
  bool exchange() { return api().cuThreadExchangeStreamCaptureMode.attempt(&mode_) == cuda::Status::success; }

  int mode_ = mode;
  bool is_set_;
};

/// None does.
using RelaxedCapture = CaptureMode<cuda::capture_mode_relaxed>;

bool is_capturing(cuda::Stream stream);

/// Turns the status of a query into whether the work is done.
bool is_done(cuda::Status status, std::string_view query);

}  // namespace ptxbind::driver
