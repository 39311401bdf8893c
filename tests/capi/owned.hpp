// The C API's handles with destructors, and checks of its statuses.
#pragma once

#include <memory>
#include <vector>

#include <ptxbind/ptxbind.h>

#include "support/test.hpp"

namespace ptxbind::test {

using OwnedBuffer = std::unique_ptr<ptxbind_buffer, decltype(&ptxbind_buffer_destroy)>;
using OwnedQueue = std::unique_ptr<ptxbind_queue, decltype(&ptxbind_queue_destroy)>;

inline void ok(ptxbind_status status) {
  INFO(ptxbind_last_error());
  REQUIRE(status == PTXBIND_OK);
}

/// The message of a call that the library must refuse.
inline std::string refusal(ptxbind_status status) {
  CHECK(status == PTXBIND_REFUSED);
  return ptxbind_last_error();
}

template <class T>
OwnedBuffer buffer_of(const std::vector<T>& values) {
  ptxbind_buffer* buffer = nullptr;
  const ptxbind_kind kind = std::is_floating_point_v<T> ? PTXBIND_FLOATING : PTXBIND_SIGNED;
  ok(ptxbind_buffer_create(kind, sizeof(T), values.size(), values.data(), &buffer));
  return {buffer, ptxbind_buffer_destroy};
}

template <class T>
std::vector<T> values_in(const OwnedBuffer& buffer) {
  std::vector<T> values(ptxbind_buffer_count(buffer.get()));
  ok(ptxbind_buffer_download(buffer.get(), values.data(), values.size()));
  return values;
}

inline OwnedQueue new_stream() {
  ptxbind_queue* stream = nullptr;
  ok(ptxbind_stream_create(/*non_blocking=*/true, &stream));
  return {stream, ptxbind_queue_destroy};
}

inline OwnedQueue new_batch(int flags = 0) {
  ptxbind_queue* batch = nullptr;
  ok(ptxbind_batch_create(new_stream().get(), flags, &batch));
  return {batch, ptxbind_queue_destroy};
}

using Floats = std::vector<float>;
using Ints = std::vector<int>;

}  // namespace ptxbind::test
