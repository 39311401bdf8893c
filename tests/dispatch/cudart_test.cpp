// Beside a program that uses cudart and cuFFT.
#include <cuda_runtime_api.h>
#include <cufft.h>

#include "basics.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;

TEST_CASE("cudart's memory, streams and graphs are shared, before and after a reset") {
  NEEDS_GPU();
  for (int round = 0; round < 2; ++round) {
    int* theirs = nullptr;
    cudaStream_t native = nullptr;
    REQUIRE(cudaMalloc(reinterpret_cast<void**>(&theirs), sizeof(int)) == cudaSuccess);
    cudaMemset(theirs, 0, sizeof(int));
    cudaStreamCreate(&native);
    {
      const Stream stream = Stream::borrow(native);
      cudaGraph_t graph = nullptr;
      cudaGraphExec_t executable = nullptr;
      cudaStreamBeginCapture(native, cudaStreamCaptureModeGlobal);
      kernels::increment(linear(1).on(stream), device_ptr(theirs), 1);
      REQUIRE(cudaStreamEndCapture(native, &graph) == cudaSuccess);
      cudaGraphInstantiateWithFlags(&executable, graph, 0);
      for (int i = 0; i < 3; ++i) cudaGraphLaunch(executable, native);
      kernels::increment(linear(1).on(Stream::borrow(cudaStreamPerThread)), Buffer<int>(1), 1);
    }
    int value = 0;
    CHECK(cudaMemcpy(&value, theirs, sizeof value, cudaMemcpyDeviceToHost) == cudaSuccess);
    CHECK(value == 3);
    CHECK(cudaDeviceReset() == cudaSuccess);
    CHECK(Buffer<int>{5}.to_host()[0] == 5);
  }
}

TEST_CASE("cuFFT in a batch gives the bits that it gives on the stream") {
  NEEDS_GPU();
  constexpr int n = 64;
  cufftHandle plan = 0;
  const Stream stream;
  REQUIRE(cufftPlan2d(&plan, n, n, CUFFT_C2C) == CUFFT_SUCCESS);
  Batch batch(stream);
  const auto run = [&](bool batched) {
    Buffer<float> x(test::counting<float>(2 * n * n));
    Buffer<float> y(2 * n * n);
    for (int i = 0; i < 120; ++i) {
      const auto transform = [&, from = x.data(), to = y.data()](CUstream_st* native) {
        cufftSetStream(plan, native);
        cufftExecC2C(plan, reinterpret_cast<cufftComplex*>(from), reinterpret_cast<cufftComplex*>(to),
                     CUFFT_FORWARD);
      };
      batched ? batch.call("forward", {x}, {y}, transform) : transform(stream.native());
      kernels::axpy(linear(y.size()).on(batched ? Queue(batch) : Queue(stream)), 1.0F / n - 1, y, y,
                    y.size());
      batch.submit();
      batch.wait_for_compiler();
      std::swap(x, y);
    }
    return x.to_host();
  };
  CHECK((run(true) == run(false)));
  CHECK(batch.counts().replays > 110);
  cufftDestroy(plan);
}
