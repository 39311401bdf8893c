// What holds for the library as a whole.
#include "arrays.hpp"
#include "driver/api.hpp"

namespace ptxbind::test {
namespace {

using namespace bundled;

static_assert(SpanOf<Buffer<float>&, float> && SpanOf<const Buffer<float>&, const float>);
static_assert(!SpanOf<const Buffer<float>&, float> && !SpanOf<Slice<const float>, float>,
              "const is never dropped");
static_assert(!SpanOf<Buffer<double>&, float> && !SpanOf<float*, float> &&
              !SpanOf<std::vector<float>&, float>);
static_assert(!std::is_convertible_v<Strided<const float>, Strided<float>>);

TEST_CASE("The families work, or say that the toolkit was missing") {
  Buffer<float> x{3};
  if (has_families()) {
    binary_in_place(Operation::add, x, 1);
    mulsum(x, x, x);
    CHECK(x.to_host()[0] == 16);
  } else {
    CHECK_THROWS_WITH(binary_in_place(Operation::add, x, 1), mentions("built without the CUDA toolkit"));
    CHECK_THROWS_WITH(mulsum(x, x, x), mentions("built without the CUDA toolkit"));
    CHECK_THROWS_WITH(sum(x, x), mentions("built without the CUDA toolkit"));
    CHECK_THROWS_WITH(max(x, x), mentions("max is not in this ptxbind-kernels"));
  }
}

TEST_CASE("Two launches of an element-wise kernel become one") {
  SKIP_UNLESS(has_families(), "needs the CUDA toolkit");
  static constexpr Dim3 size{33, 19, 9}, padded_size{40, 20, 9};
  static constexpr std::size_t cells = size.x * size.y * size.z;
  const Buffer<float> x(std::vector(cells, 1.5F));
  const Buffer<float> padded(std::vector(padded_size.x * padded_size.y * padded_size.z, 0.75F));
  const Buffer<float> stiffness(std::vector(stiffness_entries, 2.0F));
  const Buffer<std::uint8_t> regions(cells);
  using Work = std::function<void(std::vector<Buffer<float>>&, Queue)>;
  const auto [name, work] = GENERATE_REF(table<std::string, Work>({
      {"madd2", [&](auto& y, Queue queue) { madd2(y[0], 0.3F, y[0], 2, x, queue); }},
      {"add", [&](auto& y, Queue queue) { binary_in_place(Operation::add, y[0], x, queue); }},
      {"div", [&](auto& y, Queue queue) { binary_in_place(Operation::div, y[0], 1.1F, queue); }},
      {"pow", [&](auto& y, Queue queue) { binary_in_place(Operation::pow, y[0], x, queue); }},
      {"mulsum_add", [&](auto& y, Queue queue) { mulsum_add(y[0], x, x, queue); }},
      {"copyunpad", [&](auto& y, Queue queue) { copyunpad(y[0], size, padded, padded_size, queue); }},
      {"copypad", [&](auto& y, Queue queue) { copypad(y[3], padded_size, x, size, queue); }},
      {"addexchange",
       [&](auto& y, Queue queue) {
         addexchange({y[0], y[1], y[2]}, {x, x, x}, {.size = size, .stiffness = stiffness, .regions = regions}, queue);
       }},
  }));
  CAPTURE(name);
  const Stream stream;
  Batch batch(stream, {.merge = false, .tune = false});
  const auto outcome = [&, &work = work](Queue queue) {
    std::vector<Buffer<float>> y;
    for (const std::size_t count : {cells, cells, cells, padded.size()})
      y.emplace_back(std::vector(count, 1.1F));
    for (int round = 0; round < 6; ++round) {
      work(y, queue);
      work(y, queue);
      batch.submit();
      batch.wait_for_compiler();
    }
    return std::pair(y[0].to_host(), y[3].to_host());
  };
  const bool is_same = outcome(stream) == outcome(batch);
  CHECK(is_same);
  INFO(batch.explain());
  CHECK(batch.counts().launches_run < 12);
}

/// A solver step with every kernel in it, on the three components of one buffer.
struct Solver {
  static constexpr Dim3 size{33, 19, 9}, padded_size{40, 20, 9};
  static constexpr std::size_t cells = size.x * size.y * size.z;

  void step(float dt, Queue queue) {
    const auto part = [](Buffer<float>& field, std::size_t c) { return field.subspan(c * cells, cells); };
    for (std::size_t c = 0; c < 3; ++c) copyunpad(part(b, c), size, padded, padded_size, queue);
    addexchange({part(b, 0), part(b, 1), part(b, 2)}, {part(m, 0), part(m, 1), part(m, 2)},
                {.size = size, .periodic = {true, false, true}, .stiffness = stiffness, .regions = regions},
                queue);
    for (std::size_t c = 0; c < 3; ++c) madd2(part(m, c), 1, part(m, c), dt, part(b, c), queue);
    for (std::size_t c = 0; c < 3; ++c) mulsum(norms.subspan(c, 1), part(m, c), part(m, c), queue);
    binary_in_place(Operation::pow, norms, 0.5F, queue);
    for (std::size_t c = 0; c < 3; ++c)
      binary_in_place(Operation::div, part(m, c), scalar(norms.subspan(c, 1)), queue);
    binary_in_place(Operation::sub, part(m, 0), scalar(m.subspan(77, 1)), queue);
    mulsum_add(part(m, 1), strided(part(m, 2), cells, -4), part(m, 0), queue);
    copypad(padded, padded_size, part(m, 1), size, queue);
    sum(m.subspan(0, 1), part(m, 2), queue);
    max_magnitude(m.subspan(1, 1), part(m, 1), queue);
    argmin(position, m, queue);
  }

  Buffer<float> m{random_values<float>(3 * cells, 1)};
  Buffer<float> padded{random_values<float>(padded_size.x * padded_size.y * padded_size.z, 2)};
  Buffer<float> stiffness{random_values<float>(stiffness_entries, 3)};
  Buffer<std::uint8_t> regions{random_values<std::uint8_t>(cells, 4)};
  Buffer<float> b = Buffer<float>(3 * cells);
  Buffer<float> norms = Buffer<float>(3);
  Buffer<std::int64_t> position = Buffer<std::int64_t>(1);
};

TEST_CASE("In a batch the kernels give the bits that they give on a stream") {
  NEEDS_FAMILIES();
  Solver plain, batched;
  const Stream stream;
  Batch batch;
  for (int step = 1; step <= 40; ++step) {
    plain.step(0.1F / step, stream);
    batched.step(0.1F / step, batch);
    batch.submit();
    batch.wait_for_compiler();
  }
  CHECK(batched.m.to_host() == plain.m.to_host());
  CHECK(batched.position.to_host() == plain.position.to_host());
  CHECK(batch.counts().rewritten_replays > 0);
}

TEST_CASE("A captured sum is right on every replay") {
  NEEDS_FAMILIES();
  const Stream stream;
  Buffer<int> twos(std::vector<int>(10'000, 2)), total(1);
  cuda::Graph graph = nullptr;
  cuda::GraphExec executable = nullptr;
  driver::api().cuStreamBeginCapture(stream.native(), 0);
  mulsum_add(strided(total, twos.size(), 0), twos, twos, stream);
  driver::api().cuStreamEndCapture(stream.native(), &graph);
  driver::api().cuGraphInstantiateWithFlags(&executable, graph, 0);

  for (int replay = 0; replay < 3; ++replay) driver::api().cuGraphLaunch(executable, stream.native());
  stream.synchronize();
  CHECK(total.to_host()[0] == 3 * 40'000);
  driver::api().cuGraphExecDestroy(executable);
  driver::api().cuGraphDestroy(graph);
}

TEST_CASE("Every kernel reaches past element 2^31") {
  NEEDS_FAMILIES();
  SKIP_UNLESS(on_real_gpu() && Device::current().memory_bytes() > 48ULL << 30, "needs a GPU with 48 GiB");
  const Dim3 size{2048, 1024, 1025};
  const std::size_t cells = size.x * size.y * size.z;
  Buffer<float> bx(cells), by(cells), bz(cells), m(cells), stiffness(stiffness_entries);
  const Buffer<std::uint8_t> regions(cells);
  const auto last_two = [&](const Buffer<float>& buffer) { return buffer.subspan(cells - 2).to_host(); };
  stiffness.fill(1);
  m.fill(1);
  m.subspan(cells - 1).fill(2);

  addexchange({bx, by, bz}, {m, m, m}, {.size = size, .stiffness = stiffness, .regions = regions});
  CHECK(last_two(bz) == std::vector<float>{1, -3});
  mulsum(by.subspan(0, 1), bx, bz);
  CHECK(by.subspan(0, 1).to_host()[0] == 12);
  Buffer<std::int64_t> position(1);
  argmin(position, bz);
  CHECK(position.to_host()[0] == static_cast<std::int64_t>(cells - 1));
  madd2(bx, 2, bx, 1, m);
  binary_in_place(Operation::mul, bx, 10);
  mulsum_add(bx, m, m);
  CHECK(last_two(bx) == std::vector<float>{31, -36});
  copyunpad(by, size, bx, size);
  copypad(bz, size, by, size);
  CHECK(last_two(bz) == std::vector<float>{31, -36});
}

}  // namespace
}  // namespace ptxbind::test
