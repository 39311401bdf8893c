// The host's cost of one warm launch, from one thread and from eight.
#include <atomic>
#include <barrier>
#include <cstdlib>
#include <mutex>
#include <new>
#include <thread>

#include <ptxbind/ptxbind.hpp>

#include "bench.hpp"
#include "capi/handles.hpp"
#include "driver/api.hpp"
#include "launch_peers.hpp"
#include "scale_add.h"
#include "scale_add.hpp"

namespace {
thread_local std::size_t allocations = 0;
}

// Counts the library's allocations; the driver's own go through malloc.
[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace ptxbind::bench {
namespace {

constexpr int n = 256;
constexpr int burst = 200;  // Short enough never to fill the driver's queue.

/// Arguments as cuda2go keeps them, for the driver's own call.
struct RawLaunch {
  RawLaunch(Buffer<float>& to, Buffer<float>& first, Buffer<float>& second)
      : out(to.data()), x(first.data()), y(second.data()) {
    cuda::Module module = nullptr;
    driver::api().cuModuleLoadData(&module, embedded_ptx("scale_add").c_str());
    driver::api().cuModuleGetFunction(&function, module, "scale_add");
  }

  void operator()(cuda::Stream stream) { launch(function, 1, 1, 1, n, 1, 1, 0, stream, pointers, nullptr); }

  decltype(cuda::Api::cuLaunchKernel.function) launch = driver::api().cuLaunchKernel.function;
  cuda::Function function = nullptr;
  float *out, *x, *y;
  float a = 1, b = 2;
  int count = n;
  void* pointers[6] = {&out, &x, &a, &y, &b, &count};
};

/// The same launch through the C wrapper, which a C compiler has built.
class CLaunch {
 public:
  explicit CLaunch(const Stream& stream) : same_stream_{stream} {
    for (ptxbind_buffer*& buffer : buffers_) {
      check(ptxbind_buffer_create(PTXBIND_FLOATING, sizeof(float), n, nullptr, &buffer));
      void* address = nullptr;  // The others' buffers have given theirs out too, which spares a driver call.
      check(ptxbind_buffer_address(buffer, &address));
    }
    if (stream.native() != nullptr) queue_ = &same_stream_;
  }
  CLaunch(const CLaunch&) = delete;
  CLaunch& operator=(const CLaunch&) = delete;
  ~CLaunch() {
    for (ptxbind_buffer* buffer : buffers_) ptxbind_buffer_destroy(buffer);
  }

  void operator()() const {
    check(kernels_scale_add(ptxbind_linear(n, queue_), buffers_[0], buffers_[1], 1, buffers_[2], 2, n));
  }

 private:
  static void check(ptxbind_status status) {
    if (status != PTXBIND_OK) throw Error(ptxbind_last_error());
  }

  ptxbind_buffer* buffers_[3] = {};
  ptxbind_queue same_stream_;  // The driver's own cost differs from one stream to another.
  ptxbind_queue* queue_ = nullptr;
};

template <class Burst>
Contender bursts(std::string name, const Burst& run) {
  return {std::move(name), [run] {
            synchronize();
            return seconds_of(run) / burst * 1e6;
          }};
}

template <class Launch>
Contender each(std::string name, const Launch& launch) {
  return bursts(std::move(name), [launch] {
    for (int i = 0; i < burst; ++i) launch();
  });
}

/// Microseconds a launch, with eight threads launching on a stream each.
template <class Launch>
Contender on_threads(std::string name, const Launch& launch) {
  return {std::move(name), [launch] {
            constexpr int threads = 8;
            constexpr int launches = 2000;
            const std::vector<Stream> streams(threads);
            std::barrier line(threads + 1);
            std::vector<std::jthread> running;
            running.reserve(threads);
            for (const Stream& stream : streams) {
              running.emplace_back([&] {
                Device(0).make_current();
                launch(stream);
                line.arrive_and_wait();
                for (int i = 0; i < launches; ++i) launch(stream);
                line.arrive_and_wait();
              });
            }
            line.arrive_and_wait();
            const double seconds = seconds_of([&] { line.arrive_and_wait(); });
            synchronize();
            return seconds / (threads * launches) * 1e6;
          }};
}

void run() {
  Buffer<float> out(n), x(n), y(n);
  RawLaunch raw(out, x, y);
  const Kernel by_name = kernels::scale_add_module.kernel("scale_add");
  for (const Stream& stream : {Stream::borrow(nullptr), Stream()}) {
    const Queue queue = stream.native() != nullptr ? Queue(stream) : Queue();
    const auto wrapper = [&] { kernels::scale_add(linear(n).on(queue), out, x, 1, y, 2, n); };
    const CLaunch from_c(stream);
    const char* place = stream.native() != nullptr ? "on a stream" : "default stream";
    compare(
        place,
        {each("cuLaunchKernel", [&, native = stream.native()] { raw(native); }), each("ptxbind", wrapper),
         each("ptxbind from C", std::cref(from_c)),
         each("ptxbind by name", [&] { by_name(linear(n).on(queue), out, x, 1.0F, y, 2.0F, n); }),
         bursts("<<<>>>", [&] { launch_with_chevrons(burst, stream.native(), raw.out, raw.x, raw.y, n); })},
        301, "us");
    const std::size_t before = allocations;
    for (int i = 0; i < 1000; ++i) wrapper();
    report(place, "ptxbind", static_cast<double>(allocations - before), "allocations in 1000 launches");
  }
  std::mutex mutex;
  compare("8 threads",
          {on_threads("one mutex",
                      [&](const Stream& stream) {
                        const std::lock_guard lock(mutex);
                        raw(stream.native());
                      }),
           on_threads("no lock", [&](const Stream& stream) { raw(stream.native()); }),
           on_threads(
               "ptxbind",
               [&](const Stream& stream) { kernels::scale_add(linear(n).on(stream), out, x, 1, y, 2, n); })},
          9, "us");
}

const Section section("launch", run);

}  // namespace
}  // namespace ptxbind::bench
