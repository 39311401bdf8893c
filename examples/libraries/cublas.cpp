// Finds a matrix's largest eigenvalue by the power method.
#include <cublas_v2.h>

#include <cmath>
#include <memory>
#include <vector>

#include "compare.hpp"
#include "steps.hpp"

namespace {

constexpr int n = 512;

/// What a call needs. It is plain data, so a lambda that holds it makes it part of the key.
struct Blas {
  cublasHandle_t handle;
  void* workspace;
  std::size_t workspace_bytes;

  // Trap: without a workspace cuBLAS allocates during a capture, and the call is not replayed.
  // cublasSetStream drops the workspace, so it is set again each time.
  cublasHandle_t on(CUstream_st* stream, cublasPointerMode_t scalars) const {
    check(cublasSetStream(handle, stream), "cublasSetStream");
    check(cublasSetWorkspace(handle, workspace, workspace_bytes), "cublasSetWorkspace");
    check(cublasSetPointerMode(handle, scalars), "cublasSetPointerMode");
    return handle;
  }
};

std::vector<float> power_method(auto& to) {
  // Ones, with from 0 to 1 added along the diagonal.
  std::vector<float> entries(n * n, 1);
  for (int i = 0; i < n; ++i) entries[i * n + i] += static_cast<float>(i) / n;
  const ptxbind::Buffer<float> matrix(entries);
  ptxbind::Buffer<float> x(std::vector<float>(n, 1)), y(n), norm(1);
  ptxbind::Buffer<std::byte> workspace(32 << 20);

  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle), "cublasCreate");
  const std::unique_ptr<cublasContext, decltype(&cublasDestroy)> owner(handle, cublasDestroy);
  const Blas blas{handle, workspace.data(), workspace.size()};

  // Both calls use the handle and its workspace, so they name it.
  run("power method", to, [&] {
    // Trap: a scalar on the host is read when the call is captured. Hold it by value, and a new one counts as
    // a new key; behind a reference it would go stale.
    to.call("product", {matrix, x}, {y}, {"cublas"},
            [blas, a = matrix.data(), in = x.data(), out = y.data(), alpha = 1.0F,
             beta = 0.0F](CUstream_st* stream) {
              check(cublasSgemv(blas.on(stream, CUBLAS_POINTER_MODE_HOST), CUBLAS_OP_N, n, n, &alpha, a, n,
                                in, 1, &beta, out, 1),
                    "cublasSgemv");
            });
    // Trap: a result on the host makes cuBLAS wait, which cannot be captured. Leave it on the device.
    to.call("norm", {y}, {norm}, {"cublas"}, [blas, in = y.data(), out = norm.data()](CUstream_st* stream) {
      check(cublasSnrm2(blas.on(stream, CUBLAS_POINTER_MODE_DEVICE), n, in, 1, out), "cublasSnrm2");
    });
    kernels::divide(ptxbind::linear(n).on(to), x, y, norm, n);
  });
  to.forget("product");
  to.forget("norm");

  require(std::abs(norm.get(0) - (n + 0.5F)) < 0.01F, "the eigenvalue is wrong");
  return x.to_host();
}

}  // namespace

int main() {
  return compare([](auto& to) { return power_method(to); });
}
