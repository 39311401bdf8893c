// What a user can see of a batch's work: explain(), PTXBIND_DUMP and PTXBIND_VERIFY.
#include <filesystem>

#include "base/files.hpp"
#include "base/process.hpp"
#include "dispatch/program_memory.hpp"
#include "helpers.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

constexpr int n = 256;
constexpr BatchOptions untuned{.tune = false};

}  // namespace

TEST_CASE("explain covers every plan, totals the refusals and says what to change") {
  Batch batch(Stream(), untuned);
  Buffer<float> x(n);
  Buffer<float> y(n);
  Buffer<int> values(n);
  repeat(batch, 6, [&](int /*i*/) {
    kernels::smooth(linear(n).on(batch), y, x, nullptr, n);
    kernels::smooth(linear(n).on(batch), x, y, nullptr, n);
  });
  repeat(batch, 6, [&](int /*i*/) { kernels::add_one(linear(n).on(batch), values, n); });
  const std::string text = batch.explain();
  CHECK_THAT(text,
             mentions("1. add_one") && mentions("replayed 5 times: 2 launches") && mentions("2. smooth"));
  CHECK_THAT(text.substr(text.find("refusals in all plans")),
             mentions("2 x not fused") && mentions("(steps.cu:") && mentions("try: "));
}

TEST_CASE("explain keeps the refusals whichever schedule is running") {
  Batch batch;
  Buffer<float> x(n);
  Buffer<float> y(n);
  int unrewritten = 0;
  repeat(batch, 120, [&](int i) {
    const std::string text = batch.explain();
    if (i > 5 && text.find("(as noted)") != std::string::npos) {
      ++unrewritten;
      CHECK_THAT(text, mentions("1 x not fused"));
    }
    kernels::smooth(linear(n).on(batch), y, x, nullptr, n);
  });
  CHECK(unrewritten > 0);
}

TEST_CASE("PTXBIND_DUMP writes each rewritten kernel, with its log") {
  const std::filesystem::path folder = build_path("tests/batch/dumpé d");
  if (!in_child({"PTXBIND_DUMP=" + folder.string()})) return;
  std::filesystem::remove_all(folder);
  Batch batch(Stream(), untuned);
  Buffer<int> values(n);
  repeat(batch, 6, [&](int /*i*/) {
    kernels::add_one(linear(n).on(batch), values, n);
    kernels::double_all(linear(n).on(batch), values, n);
  });
  const BakedKernel baked(kernels::steps_module.kernel("add_one"), {{"n", n}});
  std::string logs;
  int kernels = 0;
  for (std::filesystem::path file : std::filesystem::directory_iterator(folder)) {
    if (file.extension() != ".ptx") continue;
    ++kernels;
    const Outcome assembled = run({nvcc_path(), "-arch=sm_90", "-cubin", "-o", "/dev/null", file});
    INFO(assembled.output);
    CHECK(assembled.exit_code == 0);
    logs += read_file(file.replace_extension(".log"));
  }
  CHECK(kernels == 2);
  CHECK_THAT(logs, mentions("add_one + double_all\nfuse: ") && mentions("bake: "));
}

TEST_CASE("a setting that cannot work is an error when a batch is made") {
  if (in_child({"PTXBIND_DUMP=/proc/none"}))
    CHECK_THROWS_WITH(Batch(), mentions("PTXBIND_DUMP: cannot make the folder /proc/none"));
  if (in_child({"PTXBIND_THREADS=many"})) CHECK_THROWS_WITH(Batch(), mentions("PTXBIND_THREADS is 'many'"));
}

TEST_CASE("explain names the work that passed a scope by, and why a call is not replayed") {
  Batch batch;
  Buffer<int> value(1);
  address_of(value);
  {
    const BatchScope scope(batch);
    kernels::add_one(linear(1), value, 1);
    batch.call("library", {}, {value}, [](CUstream_st* /*stream*/) {});
  }
  CHECK_THAT(batch.explain(), mentions("  1 x add_one") && mentions("call library is on the legacy stream"));
}

TEST_CASE("PTXBIND_VERIFY compares each schedule, and does its work once") {
  if (!in_child({"PTXBIND_VERIFY=1"})) return;
  Batch batch{Stream()};
  Buffer<int> values(n);
  Buffer<int> copy(n);
  Buffer<DevicePointer<int>> table(n);
  repeat(batch, 120, [&](int /*i*/) {
    kernels::add_one(linear(n).on(batch), values, n);
    kernels::keep_address(linear(n).on(batch), table, values);
    kernels::add_one(linear(n).on(batch), device_ptr(values.data()), n);
    kernels::copy_pair(linear(n).on(batch), {values, copy});
  });
  CHECK(copy.to_host() == std::vector(n, 240));
  CHECK_THAT(batch.explain(), mentions("verified 3 of 4 launches: chain, merge") &&
                                  mentions("verified 3 of 4 launches: parallel branches"));
}

TEST_CASE("PTXBIND_VERIFY names the first element that differs") {
  if (!in_child({"PTXBIND_VERIFY=1"})) return;
  Batch batch(Stream(), {.merge = false, .tune = false});
  Buffer<int> values(2 * n);
  const auto step = [&](int /*i*/) {
    // The first launch breaks its promise, and reaches into the second's half.
    kernels::add_one(linear(n).on(batch), device_span(values.data() + n - 5, 5), n);
    kernels::double_all(linear(n).on(batch), device_span(values.data() + n, n), n);
  };
  CHECK_THROWS_WITH(repeat(batch, 6, step), mentions("PTXBIND_VERIFY") &&
                                                mentions("of argument values of launch 2 (double_all) is "));
}

TEST_CASE("the end of an allocation keeps its order with a span that stops short of it") {
  if (!in_child({"PTXBIND_DRIVER=sim:gaps=0"})) return;
  constexpr int n = 128;
  Batch batch(Stream(), {.tune = false});
  Buffer<int> values(n);
  Buffer<int> next(n);
  Buffer<int> between(n);
  REQUIRE(values.data() + n == next.data());
  const Ptr<const int> end(detail::program_reference(address_of(next)));
  for (int i = 0; i < 12; ++i) {
    kernels::add_one(linear(8).on(batch), device_span(values.data(), 8), 8);
    kernels::pop_all(linear(n, n).on(batch), between, end);
    kernels::add_one(linear(8).on(batch), device_span(values.data(), 8), 8);
    CHECK(between.get(n - 1) == 2 * i + 1);
    batch.wait_for_compiler();
  }
}
