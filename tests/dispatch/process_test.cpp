// The library within a process: start, fork, exit and plug-ins.
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <optional>

#include "base/parallel.hpp"
#include "base/process.hpp"
#include "basics.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;

namespace {

const std::string& lifetimes() {
  static const std::string path = test::build_path("tests/dispatch/lifetimes");
  return path;
}

class Plugin {
 public:
  explicit Plugin(int number, int flags = 0)
      : handle_(dlopen(test::build_path("tests/dispatch/libplugin" + std::to_string(number) + ".so").c_str(),
                       RTLD_NOW | flags)) {}
  Plugin(const Plugin&) = delete;
  ~Plugin() {
    if (is_open()) dlclose(handle_);
  }

  bool is_open() const { return handle_ != nullptr; }
  void run(Buffer<int>& out, Queue queue = {}) const {
    reinterpret_cast<void (*)(Buffer<int>&, Queue)>(dlsym(handle_, "run_plugin"))(out, queue);
  }

 private:
  void* handle_;
};

std::size_t heap_bytes() { return mallinfo2().uordblks; }

}  // namespace

TEST_CASE("nothing touches the driver before main or during exit") {
  const Outcome outcome = run({lifetimes()});
  CHECK(outcome.exit_code == 0);
  CHECK(outcome.output == (test::on_real_gpu() ? "" : "during exit: no call\n"));
  // With a warm cache, a background thread is the first to need the driver's compiler.
  for (int i = 0; i < (test::on_real_gpu() ? 6 : 1); ++i)
    CHECK(run({lifetimes(), "from-thread"}).exit_code == 0);
}

TEST_CASE("one line at exit tells of what no call could report") {
  CHECK_THAT(run({lifetimes(), "noted"}).output,
             mentions("ptxbind: the program ended, and work that was noted"));
  const std::string fault = run({lifetimes(), "fault"}).output;
  CHECK_THAT(fault, mentions("no call could report this failure") && mentions("ILLEGAL_ADDRESS"));
  CHECK(std::ranges::count(fault, '\n') == 1);
  CHECK(run({lifetimes(), "reported-fault"}).output == "caught\n");
  CHECK_THAT(run({lifetimes(), "held"}, {"PTXBIND_GROUP_STEPS=4"}).output, !mentions("ptxbind:"));
}

TEST_CASE("32 processes start at once, with a home that cannot be written") {
  std::atomic<int> succeeded{0};
  parallel_for(
      32,
      [&](std::size_t i) {
        succeeded += run({lifetimes()}, {i % 2 == 0 ? "HOME=/proc" : "UNUSED="}).exit_code == 0 ? 1 : 0;
      },
      32);
  CHECK(succeeded == 32);
}

TEST_CASE("a child forked after first use gets a clear error") {
  if (!test::in_child()) return;
  std::optional<Buffer<int>> value(Buffer<int>(1));
  std::optional<Batch> batch(std::in_place);
  kernels::increment(linear(1).on(*batch), *value, 1);
  const pid_t child = fork();
  if (child == 0) {
    const auto is_refused = [](const auto& action) {
      try {
        action();
      } catch (const Error& error) {
        return std::string_view(error.what()).find("forked") != std::string_view::npos;
      }
      return false;
    };
    const bool refused = is_refused([&] { value->to_host(); }) && is_refused([] { Buffer<int> other(1); }) &&
                         is_refused([&] { kernels::increment(linear(1).on(*batch), *value, 1); }) &&
                         is_refused([&] { batch->submit(); }) && !available();
    batch.reset();
    value.reset();
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(value->to_host()[0] == 1);
}

TEST_CASE("two plug-ins with kernels of the same name each run their own") {
  const Plugin first(1, RTLD_GLOBAL);
  const Plugin second(2, RTLD_GLOBAL);
  Buffer<int> out(1);
  second.run(out);
  CHECK(out.to_host()[0] == 2);
  first.run(out);
  CHECK(out.to_host()[0] == 1);
}

TEST_CASE("a plug-in is opened and closed 1,000 times, and leaves nothing") {
  if (!test::in_child()) return;
  Buffer<int> out(1);
  Batch batch;
  std::size_t heap_when_warm = 0;
  for (int i = 0; i < 1000; ++i) {
    Plugin(1 + i % 2).run(out, i % 3 == 0 ? Queue(batch) : Queue());
    REQUIRE(out.to_host()[0] == 1 + i % 2);
    if (i == 100) heap_when_warm = heap_bytes();
  }
  CHECK_FALSE(Plugin(1, RTLD_NOLOAD).is_open());
  CHECK(heap_bytes() <= heap_when_warm + (256 << 10));
  if (!test::on_real_gpu()) CHECK(SIMULATOR(ptxbind_sim_live_objects)() < 16);
}

TEST_CASE("memory stays flat over many launches") {
  if (!test::in_child()) return;
  const char* wanted = std::getenv("PTXBIND_TEST_LAUNCHES");
  const long launches = wanted != nullptr ? std::atol(wanted) : 100'000;
  Buffer<int> value(1);
  const Stream stream;
  Batch batch(stream);
  const auto launch = [&](long count) {
    for (long i = 0; i < count; i += 20) {
      for (int k = 0; k < 20; ++k)
        kernels::increment(Launch{}.on(k < 2 ? Queue(stream) : Queue(batch)), value, 1);
      batch.submit();
      if (i % 1000 == 0) batch.wait_for_compiler();
    }
    stream.synchronize();
  };
  launch(40'000);
  const std::size_t heap_when_warm = heap_bytes();
  launch(launches);
  CHECK(heap_bytes() <= heap_when_warm + (256 << 10));
  CHECK(value.to_host()[0] == launches + 40'000);
}
