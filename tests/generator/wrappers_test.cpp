// Calls through the wrappers that the build generates from cases/.
#include <complex>

#include <ptxbind/ptxbind.hpp>

#include "calls.hpp"
#include "layouts.hpp"
#include "libraries.hpp"
#include "particles.hpp"
#include "support/test.hpp"

using ptxbind::Buffer;

namespace {

const ptxbind::Launch one{};

/// What a kernel leaves in its first argument.
#define RESULT(kernel, ...)                      \
  [&] {                                          \
    Buffer<int> out(1);                          \
    kernel(one, out __VA_OPT__(, ) __VA_ARGS__); \
    return out.to_host()[0];                     \
  }()

}  // namespace

TEST_CASE("types of one name in two namespaces stay apart, and nested types keep their names") {
  Buffer<double> out(4);
  kernels::solid::Lattice lattice{kernels::solid::Lattice::Basis::hexagonal, {{1}, {20}}};
  kernels::namesakes(one, out, {2.5}, {'x', 7}, lattice, kernels::solid::Lattice::Site{3});
  CHECK(out.to_host() == std::vector<double>{2.5, 7, 40000, 23});
}

TEST_CASE("bases, bit-fields, packing, over-alignment and anonymous members arrive") {
  Buffer<long long> out(6);
  Buffer<float> target(1);
  kernels::Variant variant{};
  variant.right = 30;
  variant.words[1].letters[2] = 4;
  kernels::odd_layouts(one, out, {.length = 1000, .kind = 100, .priority = 10, .secret = {0, 1}},
                       {.low = 2, .negative = -60, .wide = 1ULL << 44, .set = true}, {'t', 5, 300000, target},
                       {.first = 1, .second = -7}, variant);
  CHECK(out.to_host() == std::vector<long long>{1111, -60, (1LL << 44) + 3, 300005, -7, 34});
  CHECK(target.to_host()[0] == 8);
  STATIC_REQUIRE(alignof(kernels::Line) == 64);
}

TEST_CASE("members may straddle bytes or lie in another's padding") {
  CHECK(RESULT(kernels::tight, {15, 200}, {.header = {7, 30}, .in_padding = 4}) == 234);
}

TEST_CASE(
    "a hidden member of a base, an unused grid constant and a C variable in a namespace are all there") {
  Buffer<double> out(1);
  kernels::liquid::spare.set({'s', 100});
  kernels::hiding(one, out, {}, {.base_cell = {0.5}, .cell = {'c', 20}});
  CHECK(out.to_host()[0] == 120.5);
}

TEST_CASE("types that are only pointed to are mirrored, and those with no layout take any buffer") {
  Buffer<kernels::Leaf> leaves(std::vector<kernels::Leaf>{{1.5F}});
  Buffer<kernels::Branch> branches(1);
  const kernels::Branch branch{nullptr, {{branches, nullptr}}, leaves};
  CHECK(branch.children.items[0].address() != 0);
  Buffer<kernels::Tree> trees(std::vector<kernels::Tree>{{branches}});
  CHECK_NOTHROW(kernels::only_pointed_to(one, trees, leaves, Buffer<char>(64), nullptr));
  STATIC_REQUIRE(offsetof(kernels::StartsLate, first) == 2);
}

TEST_CASE("a large struct that the kernel never reads keeps its place and its type") {
  kernels::Counts counts{};
  counts.values[199] = 40;
  kernels::Mesh mesh{};
  mesh.cells[0] = 2;
  CHECK(RESULT(kernels::skips, kernels::Weights{}, counts, mesh, kernels::Tuple<int, 90>{}, 199) == 42);
  CHECK(RESULT(kernels::skips_last, kernels::Weights{}) == 3);
}

TEST_CASE("a refused kernel gives its reason when it is called by name") {
  Buffer<float> x(1);
  CHECK_THROWS_WITH(kernels::layouts_module.kernel("copies")(one, 1),
                    mentions("Counted, which is not trivially copyable"));
  CHECK_THROWS_WITH(kernels::layouts_module.kernel("refers")(one, x), mentions("is a reference"));
}

TEST_CASE("variables are typed and checked for size") {
  const Buffer<float> weights(std::vector<float>{1, 2, 3});
  Buffer<float> out(1);
  kernels::mesh.set({{0, 0, 2}, kernels::Edge::open, weights});
  kernels::stencil.set(std::vector<float>{0, 0, 0, 0, 0, 7});
  kernels::solid::steps.set(40);
  kernels::use_variables(one, out);
  CHECK(out.to_host()[0] == 21);
  CHECK(kernels::solid::steps.get() == 42);
  CHECK(kernels::stencil.get()[1][2] == 7);
  CHECK(kernels::fixed.get() == 17);
  CHECK_THROWS_AS(kernels::stencil.set(std::vector<float>(5)), ptxbind::Error);
}

TEST_CASE("two modules share their types and keep their kernels of one name") {
  const kernels::Mesh mesh{{5, 6, 7}, kernels::Edge::periodic, nullptr};
  const kernels::Tuple<short, 3> tuple{{0, 0, 100}};
  CHECK(RESULT(kernels::layouts_kernels::init, mesh, tuple) == 105);
  CHECK(RESULT(kernels::calls_kernels::init, mesh, tuple) == -5);
  CHECK(RESULT(kernels::other::init, mesh) == -5);
  CHECK(RESULT(kernels::fluid::in_namespace, mesh) == 6);
}

TEST_CASE("overloads are chosen as in the source") {
  CHECK(RESULT(kernels::pick, 1) == 1);
  CHECK(RESULT(kernels::pick, short{1}) == 1);
  CHECK(RESULT(kernels::pick, true) == 1);
  CHECK(RESULT(kernels::pick, 1.0F) == 2);
  CHECK(RESULT(kernels::pick, 1L) == 3);
  CHECK(RESULT(kernels::pick, 1.0) == 4);
  CHECK(RESULT(kernels::pick, kernels::Edge::open) == 5);
  CHECK(RESULT(kernels::pick, L'x') == 6);

  Buffer<float> floats(4);
  CHECK(RESULT(kernels::reads, floats) == 1);
  CHECK(RESULT(kernels::reads, floats.subspan(1, 2)) == 1);
  CHECK(RESULT(kernels::reads, std::as_const(floats)) == 2);
  CHECK(RESULT(kernels::reads, Buffer<int>(1)) == 3);
}

TEST_CASE("an overload's integer is still checked for range") {
  CHECK(RESULT(kernels::pair, short{1}, 2L) == 1);
  CHECK_THROWS_WITH(RESULT(kernels::pair, short{1}, 70000L), mentions("70000"));
}

TEST_CASE("templates take explicit, partial or deduced arguments") {
  Buffer<double> doubles(1);
  Buffer<float> floats(1);
  kernels::fluid::advect<double, 2>(one, doubles, 1.5);
  kernels::fluid::advect<float, 3>(one, floats, 2);
  CHECK(doubles.to_host()[0] == 3);
  CHECK(floats.to_host()[0] == 6);

  CHECK(RESULT(kernels::width, 'c') == 1);
  CHECK(RESULT(kernels::width, 1) == 4);
  CHECK(RESULT(kernels::width, 1.0) == 8);
  CHECK(RESULT(kernels::width, kernels::float4{}) == 16);
  CHECK(RESULT(kernels::width<double>, 1) == 8);
  CHECK(RESULT(kernels::width<char>, 1) == 1);

  CHECK(RESULT(kernels::total) == 0);
  CHECK(RESULT(kernels::total<int>, 4) == 4);
  CHECK(RESULT(kernels::total<int>, 4, 5) == 9);
  CHECK(RESULT(kernels::dependent<int>, {{1, 8}}) == 8);
  CHECK(RESULT(kernels::implicit) == 9);
}

TEST_CASE("template arguments may be tags, enums and large numbers") {
  constexpr auto* periodic = &kernels::tagged<kernels::Doubling, kernels::Edge::periodic, true, ~0ULL>;
  constexpr auto* open = &kernels::tagged<kernels::Doubling, kernels::Edge::open, false, 0>;
  CHECK(RESULT(periodic) == -9);
  CHECK(RESULT(open) == -2);
  CHECK(RESULT(kernels::call_triple_int) == 12);
}

TEST_CASE("an instance is found by name as the source spells it") {
  const ptxbind::Module& module = kernels::calls_module_;
  CHECK(module.contains("tagged<Doubling, Edge::periodic, true, 18446744073709551615>"));
  CHECK(module.contains("tagged<Doubling, (Edge)-1, false, 0>"));
  CHECK(module.contains("pick(int*, std::int64_t)"));
  CHECK(module.contains("reads(int*, float const*)"));
  CHECK_FALSE(module.contains("tagged<Doubling, Edge::open, false, 1>"));
  CHECK_FALSE(module.contains("width<const int>"));
}

TEST_CASE("awkward names gain an underscore") {
  CHECK(RESULT(kernels::concept_, 1, 20, 300, 0, 4000) == 4321);
  CHECK(RESULT(kernels::blur_, kernels::blur{3}) == 3);
  CHECK(RESULT(kernels::calls_module) == 1);
  CHECK(kernels::calls_module_.contains("concept"));
  CHECK(RESULT(kernels::anonymous, {12}) == 12);
}

TEST_CASE("a kernel that exists for some targets says which") {
  SKIP_UNLESS(kernels::calls_module_.image().target == "sm_80", "needs compute capability 8.0");
  CHECK(RESULT(kernels::only_new, {{0, 0, 0, 0, 5}}) == 5);
  CHECK_THROWS_WITH(RESULT(kernels::only_old), mentions("sm_75"));
}

TEST_CASE("vectors, 16-bit floats and complex numbers need no CUDA header") {
  Buffer<float> out(3);
  kernels::small_floats(one, out, Buffer<ptxbind::half>(std::vector<ptxbind::half>{0, 1.5}), 3,
                        {{0.25, 0.5}, {0, 0, 2}});
  CHECK(out.to_host() == std::vector<float>{1.5, 3, 2.5});

  Buffer<ptxbind::float4> vector(1);
  kernels::vectors(one, vector, {1, 2, 3, 4}, {5, 6, 7}, {8});
  CHECK(vector.to_host()[0] == ptxbind::float4{4, 7, 8, 1});

  Buffer<std::complex<float>> result(1);
  const Buffer<std::complex<double>> input(std::vector<std::complex<double>>{{0, 0}, {3, 4}});
  kernels::complexes(one, result, std::complex<float>(1, 2), input);
  CHECK(result.to_host()[0] == std::complex<float>(2, 3));
}

TEST_CASE("kernels may use CUB and Thrust, whose own kernels get no wrapper") {
  Buffer<int> out(1);
  kernels::block_sum({.block = 32}, out, {{0, 3}});
  CHECK(out.to_host()[0] == 96);
  CHECK(kernels::libraries_module.kernels().size() == 4);
}

TEST_CASE("--host-include takes the header's types and mirrors the rest") {
  const Buffer<md::Particle> all(std::vector<md::Particle>{{0, 10}, {2, 11}});
  CHECK(RESULT(my::gpu::identify, all, {0, 12}, {md::Species::argon, 1}) == 11);
  CHECK(RESULT(my::gpu::identify, all, {0, 12}, my::gpu::Window{md::Species::argon, 3}) == 12);
}
