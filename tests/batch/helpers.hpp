// What the tests of batches share.
#pragma once

#include "steps.hpp"
#include "support/gpu.hpp"

namespace ptxbind::test {

/// Runs the test once for each kind.
inline Stream any_stream() {
  const int kind = GENERATE(0, 1, 2);
  return kind == 2 ? Stream::borrow(nullptr)
                   : Stream(kind == 0 ? Stream::Mode::blocking : Stream::Mode::non_blocking);
}

template <class Step>
void repeat(Batch& batch, int times, const Step& step) {
  for (int i = 0; i < times; ++i) {
    step(i);
    batch.submit();
    batch.wait_for_compiler();
  }
}

inline cuda::Address address_of(Buffer<int>& buffer) {
  return reinterpret_cast<cuda::Address>(buffer.data());
}

/// As another library would, on the default stream.
inline int read_through_driver(cuda::Address address) {
  int value = -1;
  raw().cuMemcpyDtoHAsync(&value, address, sizeof value, nullptr);
  raw().cuStreamSynchronize(nullptr);
  return value;
}

}  // namespace ptxbind::test
