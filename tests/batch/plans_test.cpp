// What a batch makes of its sequences.
#include <filesystem>
#include <fstream>

#include "helpers.hpp"

using namespace ptxbind;
using test::counting;
using test::repeat;

namespace {

constexpr int n = 512;
constexpr BatchOptions untuned{.tune = false};

}  // namespace

TEST_CASE("changing values and swapping buffers keep one plan") {
  const auto run = [](Queue queue, Batch& batch) {
    Buffer<float> x(counting<float>(n));
    auto y = Buffer<float>::uninitialized(n);
    repeat(batch, 130, [&](int i) {
      kernels::smooth(linear(n).on(queue), y, x, nullptr, n);
      kernels::scale_add(linear(n).on(queue), y, y, -0.01F * i, x, n);
      std::swap(x, y);
    });
    return x.to_host();
  };
  Batch batch;
  const std::vector<float> expected = run({}, batch);
  CHECK(run(batch, batch) == expected);
  batch.stream().synchronize();
  CHECK(batch.counts().new_plans == 1);
  CHECK(batch.counts().replays == 129);
  CHECK(batch.counts().fallbacks == 0);
}

TEST_CASE("alternatives are timed, and one is kept") {
  Batch batch;
  Buffer<int> values(n);
  repeat(batch, 300, [&](int /*i*/) {
    batch.stream().synchronize();
    for (int k = 0; k < 3; ++k) kernels::add_one(linear(n).on(batch), values, n);
  });
  CHECK(values.to_host() == std::vector(n, 900));
  CHECK_THAT(batch.explain(), mentions("timed at") && !mentions("being timed"));
}

TEST_CASE("large launches are timed one by one, within a budget that waiting for the compiler lifts") {
  const bool waits = GENERATE(true, false);
  const int large = 1024 * Device::current().multiprocessors();
  Batch batch;
  Buffer<int> values(large);
  int steps = 0;
  for (; batch.explain().find("timed at") == std::string::npos; ++steps) {
    REQUIRE((!waits || steps < 300));
    for (int k = 0; k < 2; ++k) kernels::add_one(linear(large).on(batch), values, large);
    batch.submit();
    if (waits) batch.wait_for_compiler();
  }
  CHECK(values.to_host() == std::vector(large, 2 * steps));
  CHECK_THAT(batch.explain(), mentions("each large step as timed") && !mentions("failed"));
}

TEST_CASE("independent launches merge, chains fuse, and explain says so") {
  Batch batch(Stream(), untuned);
  std::vector<Buffer<float>> in;
  std::vector<Buffer<float>> out;
  for (int c = 0; c < 3; ++c) {
    in.emplace_back(std::vector<float>(n, 2));
    out.emplace_back(n);
  }
  repeat(batch, 6, [&](int /*i*/) {
    for (int c = 0; c < 3; ++c) {
      kernels::smooth(linear(n).on(batch), out[c], in[c], nullptr, n);
      kernels::scale_add(linear(n).on(batch), out[c], out[c], 2, in[c], n);
      kernels::scale_add(linear(n).on(batch), out[c], out[c], 3, in[c], n);
    }
  });
  CHECK(out[2].to_host() == std::vector<float>(n, 26));
  CHECK_THAT(batch.explain(), mentions("9 launches in 2 steps") && mentions("3 x smooth\n       merged") &&
                                  mentions("6 x scale_add\n       fused") && mentions("n=512") &&
                                  mentions("weights=0") && mentions("not fused"));
  CHECK_THAT(batch.graphviz(), mentions("digraph") && mentions("r0s0 -> r0s1"));
}

TEST_CASE("a baked integer that changes falls back at once, and is not baked again") {
  Batch batch(Stream(), untuned);
  Buffer<int> values(n);
  repeat(batch, 20, [&](int i) { kernels::add_one(linear(n).on(batch), values, i < 8 ? n : n - i); });
  CHECK(values.to_host()[n - 1] == 8);
  CHECK(values.to_host()[n - 10] == 10);
  CHECK(batch.counts().fallbacks == 1);
  CHECK_THAT(batch.explain(), !mentions("n="));
}

TEST_CASE("slices fuse while they lie apart") {
  Batch batch(Stream(), untuned);
  Buffer<int> values(3 * n);
  const auto step = [&](int offset) {
    kernels::add_one(linear(n).on(batch), values.subspan(0, n), n);
    kernels::double_all(linear(n).on(batch), values.subspan(offset, n), n);
  };
  repeat(batch, 6, [&](int /*i*/) { step(n); });
  CHECK_THAT(batch.explain(), mentions("2 launches in 1 steps"));
  repeat(batch, 1, [&](int /*i*/) { step(1); });
  CHECK(batch.counts().fallbacks == 1);
  CHECK(values.subspan(0, 2).to_host() == std::vector{7, 14});
}

TEST_CASE("alternating sequences each keep their plan, and changing grids share one") {
  Batch batch;
  Buffer<int> values(100 * 256);
  repeat(batch, 30, [&](int i) {
    for (int k = 0; k <= i % 3; ++k) kernels::add_one(linear(1).on(batch), values, 1);
  });
  CHECK(batch.counts().new_plans == 3);
  repeat(batch, 40, [&](int i) {
    for (int k = 0; k < 5; ++k) kernels::add_one(linear(256 * (i + 2)).on(batch), values, 256 * (i + 2));
  });
  CHECK(batch.counts().new_plans == 4);
  CHECK(values.to_host()[0] == 260);
  CHECK(values.to_host()[41 * 256 - 1] == 5);
}

TEST_CASE("a shape that never repeats keeps its plan, and the other launches their rewrites") {
  const int changing = GENERATE(0, 1, 2);
  Batch batch(Stream(), untuned);
  Buffer<int> values(n);
  Buffer<int> staged(64);
  const auto step = [&](int i) {
    const Launch shapes[] = {
        {.grid = i + 1, .block = 1}, {.block = i + 1}, {.block = 1, .shared_bytes = 260 + i}};
    kernels::add_one(linear(n).on(batch), values, n);
    kernels::add_one(linear(n).on(batch), values, n);
    kernels::add_one(shapes[changing].on(batch), staged, 64);
  };
  repeat(batch, 20, step);
  const BatchCounts before = batch.counts();
  repeat(batch, 20, [&](int i) { step(20 + i); });
  CHECK(batch.counts().new_plans == 1);
  CHECK(batch.counts().replays == before.replays + 20);
  CHECK(batch.counts().launches_run == before.launches_run + 2 * 20);
  CHECK(values.to_host()[n - 1] == 80);
  CHECK(staged.to_host()[30] == (changing == 2 ? 0 : 10));
}

TEST_CASE("a shape that begins to change late falls back at once") {
  Batch batch(Stream(), untuned);
  Buffer<int> values(n);
  Buffer<int> other(n);
  repeat(batch, 30, [&](int i) {
    kernels::add_one(linear(i < 20 ? 32 : 64, 32).on(batch), values, n);
    kernels::add_one(Launch{.grid = i + 1, .block = 1}.on(batch), other, n);
  });
  CHECK(batch.counts().fallbacks == 1);
  CHECK(values.subspan(31, 2).to_host() == std::vector{30, 10});
}

TEST_CASE("the shapes of a sweep do not each get a plan") {
  Batch batch(Stream(), untuned);
  Buffer<int> value(1);
  repeat(batch, 400, [&](int i) { kernels::add_one(linear(1, 1 + i / 4).on(batch), value, 1); });
  CHECK(value.to_host()[0] == 400);
  CHECK(batch.counts().new_plans < 10);
}

TEST_CASE("plans that never pay stop being made") {
  Batch batch(Stream(), untuned);
  Buffer<int> value(1);
  repeat(batch, 1000, [&](int i) {
    for (int bit = 0; bit < 9; ++bit) {
      const bool adds = (i / 2 >> bit & 1) != 0;
      adds ? kernels::add(linear(1, 1).on(batch), value, 0) : kernels::add_one(linear(1).on(batch), value, 0);
    }
  });
  CHECK(batch.counts().new_plans < 250);
}

TEST_CASE("pointers in structs count, and foreign memory keeps its order") {
  Batch batch(Stream(), untuned);
  Buffer<int> a(4);
  Buffer<int> b(4);
  Buffer<int> c(4);
  cuda::Address foreign = 0;
  test::raw().cuMemAlloc(&foreign, 16);
  repeat(batch, 6, [&](int /*i*/) {
    kernels::add_one(linear(4).on(batch), a, 4);
    kernels::copy_pair(Launch{.block = 4}.on(batch), {a, b});
    kernels::copy_pair(Launch{.block = 4}.on(batch), {b, device_ptr(reinterpret_cast<int*>(foreign))});
    kernels::copy_pair(Launch{.block = 4}.on(batch), {device_ptr(reinterpret_cast<int*>(foreign)), c});
  });
  CHECK(c.to_host() == std::vector(4, 6));
  CHECK_THAT(batch.explain(), mentions("keeps its place: it uses another library's memory"));
  test::raw().cuMemFree(foreign);
}

TEST_CASE("rewritten kernels get their large dynamic shared memory") {
  Batch batch(Stream(), untuned);
  Buffer<int> first(32);
  Buffer<int> second(32);
  const std::size_t ints = Device::current().max_shared_bytes() / sizeof(int);
  const Launch launch = Launch{.block = 32, .shared_bytes = ints * sizeof(int)}.on(batch);
  repeat(batch, 6, [&](int /*i*/) {
    kernels::stage_in_shared(launch, first, ints);
    kernels::stage_in_shared(launch, second, ints);
  });
  CHECK(second.to_host() == std::vector(32, 6));
  CHECK_THAT(batch.explain(), mentions("  merged"));
}

TEST_CASE("PTXBIND_OPTIMIZE=0 launches one by one") {
  if (!test::in_child({"PTXBIND_OPTIMIZE=0"})) return;
  Batch batch;
  Buffer<int> value(1);
  repeat(batch, 6, [&](int /*i*/) { kernels::add_one(linear(1).on(batch), value, 1); });
  CHECK(value.to_host()[0] == 6);
  CHECK(batch.counts().plain_runs == 6);
  CHECK_THAT(batch.explain(), mentions("PTXBIND_OPTIMIZE"));
}

TEST_CASE("one background thread is enough") {
  if (!test::in_child({"PTXBIND_THREADS=1"})) return;
  Batch batch;
  Buffer<int> value(1);
  preload();
  repeat(batch, 6, [&](int /*i*/) {
    kernels::add_one(linear(1).on(batch), value, 1);
    kernels::double_all(linear(1).on(batch), value, 1);
  });
  CHECK(batch.counts().rewritten_replays > 0);
  int ours = 0;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(thread.path() / "comm") >> name;
    ours += name == "ptxbind" ? 1 : 0;
  }
  // A driver's threads take the name of the one that starts them.
  CHECK((test::on_real_gpu() ? ours >= 1 : ours == 1));
  CHECK_THROWS_WITH(set_background_threads(0), mentions("at least one"));
}

TEST_CASE("an old driver or GPU loses dependent launch and nothing else") {
  if (!test::in_child({"PTXBIND_DRIVER=sim:cuda=11.8"}) && !test::in_child({"PTXBIND_DRIVER=sim:sm=80"}))
    return;
  Batch batch(Stream(), untuned);
  Buffer<float> x(std::vector<float>(n, 2));
  Buffer<float> y(n);
  repeat(batch, 6, [&](int /*i*/) {
    kernels::smooth(linear(n).on(batch), y, x, nullptr, n);
    kernels::scale_add(linear(n).on(batch), y, y, 2, x, n);
  });
  CHECK(y.to_host()[0] == 8);
  CHECK_THAT(batch.explain(), mentions("baked") && !mentions("dependent launch"));
}

TEST_CASE("a kernel baked by hand runs the original for other values") {
  const Kernel smooth = kernels::steps_module.kernel("smooth");
  const BakedKernel baked(smooth, {{"n", 4}, {"weights", nullptr}});
  CHECK(baked.refusal().empty());
  const Buffer<float> in{2, 4, 6, 8};
  Buffer<float> out(4);
  baked(linear(4), out, in, nullptr, 4);
  CHECK(out.to_host() == std::vector<float>{4, 7, 10, 9});
  baked(linear(4), out, in, nullptr, 2);
  CHECK(out.to_host() == std::vector<float>{4, 5, 10, 9});
  baked(linear(4), out, in, in, 4);
  CHECK(out.to_host()[0] == 10);
  CHECK_THROWS_WITH(BakedKernel(smooth, {{"m", 4}}), mentions("no parameter m"));
  CHECK_THROWS_WITH(BakedKernel(smooth, {{"in", in}}), mentions("only integers and null pointers"));
}

TEST_CASE("a kernel baked by hand gets the block that the original would") {
  const Module module = Module::from_ptx(R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry width(.param .u64 out, .param .u32 stages) {
  .shared .align 4 .b8 staged[46000];
  .reg .b64 p; .reg .b32 n, w; .reg .pred skips;
  ld.param.u64 p, [out]; ld.param.u32 n, [stages];
  mov.u32 w, %ntid.x;
  setp.eq.u32 skips, n, 0;
  @skips bra store;
  st.shared.u32 [staged], w; bar.sync 0; ld.shared.u32 w, [staged];
store:
  st.global.u32 [p], w;
  ret;
})");
  const Kernel original = module.kernel("width");
  const BakedKernel baked(original, {{original.parameters()[1].name, 0}});
  REQUIRE(baked.refusal().empty());
  Buffer<int> width(1);
  baked(occupying(1), width, 0);
  CHECK(width.get(0) == original.best_block_size());
}
