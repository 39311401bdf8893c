// A green context is a share of the primary context's multiprocessors, with the same memory and modules.
#include <algorithm>

#include "support/gpu.hpp"

using namespace ptxbind;
using test::driver_function;
using test::raw;

namespace {

constexpr const char* ptx = R"(.version 6.0 .target sm_50 .address_size 64 .global .u32 mark;
  .visible .entry visit(.param .u64 visited) { .reg .b64 %p, %offset; .reg .b32 %sm, %v;
    ld.param.u64 %p, [visited]; mov.u32 %sm, %smid; mul.wide.u32 %offset, %sm, 4; add.u64 %p, %p, %offset;
    ld.global.u32 %v, [mark]; st.u32 [%p], %v; ret; })";

class GreenContext {
 public:
  GreenContext() {
    using cuda::DeviceResource;
    DeviceResource all;
    unsigned groups = 1;
    void* description = nullptr;
    constexpr unsigned default_stream_flag = 1;
    driver_function<int(int, DeviceResource*, int)>("cuDeviceGetDevResource")(0, &all,
                                                                              cuda::resource_multiprocessors);
    driver_function<int(DeviceResource*, unsigned*, const DeviceResource*, DeviceResource*, unsigned,
                        unsigned)>("cuDevSmResourceSplitByCount")(&share_, &groups, &all, nullptr, 0, 8);
    driver_function<int(void**, DeviceResource*, unsigned)>("cuDevResourceGenerateDesc")(&description,
                                                                                         &share_, 1);
    driver_function<int(cuda::GreenContext*, void*, int, unsigned)>("cuGreenCtxCreate")(
        &green_, description, 0, default_stream_flag);
    driver_function<int(cuda::Context*, cuda::GreenContext)>("cuCtxFromGreenCtx")(&context, green_);
    driver_function<int(cuda::Stream*, cuda::GreenContext, unsigned, int)>("cuGreenCtxStreamCreate")(
        &stream, green_, cuda::stream_non_blocking, 0);
  }
  GreenContext(const GreenContext&) = delete;
  ~GreenContext() {
    Device(0).make_current();
    raw().cuStreamDestroy.attempt(stream);
    driver_function<int(cuda::GreenContext)>("cuGreenCtxDestroy")(green_);
  }

  int multiprocessors() const { return static_cast<int>(share_.multiprocessors); }

  cuda::Context context = nullptr;
  cuda::Stream stream = nullptr;

 private:
  cuda::DeviceResource share_;
  cuda::GreenContext green_ = nullptr;
};

}  // namespace

TEST_CASE("a green context uses our buffers and variables, on its own multiprocessors") {
  NEEDS_GPU();
  SKIP_UNLESS(raw().cuStreamGetGreenCtx, "needs a driver for CUDA 12.4");
  const Module module = Module::from_ptx(ptx);
  const Kernel visit = module.kernel("visit");
  Buffer<int> visited(1024);
  Variable<int>(module, "mark").set(7);
  const int whole_device = visit.resident_blocks(256);
  const Launch everywhere{.grid = 20'000, .block = 1024};
  {
    const GreenContext green;
    const Stream stream = Stream::borrow(green.stream);
    SECTION("on its stream") { visit(everywhere.on(stream), visited); }
    SECTION("in a batch on its stream") {
      Batch batch(stream);
      for (int i = 0; i < 4; ++i) {
        visit(everywhere.on(batch), visited);
        batch.submit();
      }
      CHECK(batch.counts().replays == 3);
    }
    SECTION("while it is current") {
      raw().cuCtxSetCurrent(green.context);
      const int resident = visit.resident_blocks(256);
      CHECK(resident == whole_device / Device(0).multiprocessors() * green.multiprocessors());
      visit({.grid = resident, .block = 256, .cooperative = true}, visited);
      visited.fill(0);
      visit(everywhere, visited);
    }
    CHECK(std::ranges::count(visited.to_host(), 7) == green.multiprocessors());
  }
  visit(everywhere, visited);
  CHECK(std::ranges::count(visited.to_host(), 7) == Device(0).multiprocessors());
}
