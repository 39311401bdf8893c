#include "base/status.hpp"

namespace ptxbind::cuda {

std::string_view name_of(Status status) {
  switch (status) {
#define PTXBIND_X(name, cuda_name, value) \
  case Status::name:                      \
    return #cuda_name;
    PTXBIND_CUDA_STATUSES(PTXBIND_X)
#undef PTXBIND_X
  }
  return "CUresult";
}

bool is_kernel_fault(Status status) {
  return status == Status::illegal_address || status == Status::launch_timeout ||
         status == Status::assertion_failed ||
         (status >= Status::hardware_stack_error && status <= Status::launch_failed);
}

}  // namespace ptxbind::cuda
