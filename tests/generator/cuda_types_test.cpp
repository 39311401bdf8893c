// Our types beside CUDA's own, for programs that include both.
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <ptxbind/ptxbind.hpp>

#include "libraries.hpp"
#include "support/test.hpp"

using ptxbind::Buffer;

TEST_CASE("wrappers take CUDA's own types, by value and in buffers") {
  Buffer<float> out(3);
  const Buffer<__half> halves(std::vector<__half>{__float2half(0), __float2half(1.5)});
  kernels::small_floats({}, out, halves, __float2bfloat16(3),
                        {__floats2half2_rn(0.25, 0.5), make_float3(0, 0, 2)});
  CHECK(out.to_host() == std::vector<float>{1.5, 3, 2.5});

  Buffer<float4> vector(1);
  kernels::vectors({}, vector, make_float4(1, 2, 3, 4), make_uchar3(5, 6, 7), dim3(8));
  CHECK(vector.to_host()[0].y == 7);

  Buffer<cuFloatComplex> result(1);
  kernels::complexes({}, result, make_cuFloatComplex(1, 2), Buffer<cuDoubleComplex>(2));
  CHECK(result.to_host()[0].x == 2);

  STATIC_REQUIRE(std::is_convertible_v<Buffer<__half2>&, ptxbind::Ptr<ptxbind::half2>>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<Buffer<int4>&, ptxbind::Ptr<ptxbind::float4>>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<Buffer<__half>&, ptxbind::Ptr<ptxbind::bfloat16>>);
}

TEST_CASE("16-bit floats round as CUDA's do") {
  int mismatches = 0;
  // Every pattern of the upper bits, with ties and their neighbours in the lower.
  for (std::uint32_t upper = 0; upper < 0x10000; ++upper) {
    for (const std::uint32_t lower :
         {0U, 0x0fffU, 0x1000U, 0x1001U, 0x3000U, 0x7fffU, 0x8000U, 0x8001U, 0xf000U}) {
      const auto value = std::bit_cast<float>(upper << 16 | lower);
      mismatches += ptxbind::half(value).bits() != ptxbind::half(__float2half(value)).bits() ? 1 : 0;
      mismatches +=
          ptxbind::bfloat16(value).bits() != ptxbind::bfloat16(__float2bfloat16(value)).bits() ? 1 : 0;
    }
  }
  CHECK(mismatches == 0);
}
