// Generated C wrappers, compiled as C and called from here.
#include <array>
#include <thread>

#include "bare.h"
#include "capi/owned.hpp"
#include "cases.h"
#include "generator/frozen/released.h"

using namespace ptxbind::test;

namespace {

const ptxbind_launch once = ptxbind_grid(1, 1, 1, 1, 1, 1, nullptr);

Ints shape_of(const ptxbind_launch& launch, int shared_index = 0) {
  const OwnedBuffer out = buffer_of(Ints{0, 0, 0, 0, 0, 0, shared_index});
  ok(kernels_shape(launch, out.get()));
  Ints values = values_in<int>(out);
  values.pop_back();
  return values;
}

}  // namespace

TEST_CASE("each kind of C argument reaches the kernel") {
  const OwnedBuffer out = buffer_of(std::vector<double>(7));
  const OwnedBuffer weights = buffer_of(Floats{10, 20});
  kernels_Table table{1, nullptr, {0, 0.5F}};
  ok(ptxbind_buffer_address(weights.get(), &table.weights));
  ok(kernels_echo(once, out.get(), -128, UINT64_MAX, 0.1, true, kernels_Mode_subtract, &table, nullptr));
  CHECK(values_in<double>(out) == std::vector<double>{-128, 15, 0.1, 1, 200, 20.5, -1});
}

TEST_CASE("a C wrapper refuses what C++ would") {
  const OwnedBuffer x = buffer_of(Floats{1});
  const OwnedBuffer out = buffer_of(std::vector<double>(7));
  const kernels_Table table{};
  CHECK_THAT(refusal(kernels_axpy(once, 1, x.get(), out.get(), 1)),
             mentions("argument 3 (float* y) cannot take a value of type double*"));
  CHECK_THAT(refusal(kernels_axpy(once, 1, x.get(), x.get(), 1LL << 31)), mentions("cannot hold 2147483648"));
  CHECK_THAT(refusal(kernels_echo(once, out.get(), 0, 0, 0, false, -1, &table, nullptr)),
             mentions("cannot hold -1"));
  CHECK_THAT(refusal(kernels_echo(once, out.get(), 0, 0, 0, false, 1, nullptr, nullptr)),
             mentions("argument 7 is null"));
  CHECK_THAT(refusal(kernels_axpy(ptxbind_linear(-1, nullptr), 1, x.get(), x.get(), 1)),
             mentions("negative"));
  CHECK_THAT(refusal(kernels_axpy({}, 1, x.get(), x.get(), 1)), mentions("has no shape"));
  CHECK(values_in<float>(x) == Floats{1});
}

TEST_CASE("a C wrapper sees an integer before C converts it") {
  const OwnedBuffer x = buffer_of(Floats{1});
  const int count = -1;
  CHECK_THAT(refusal(kernels_vacate(once, nullptr, count)), mentions("cannot hold -1"));
  CHECK_THAT(refusal(kernels_axpy(once, 1, x.get(), x.get(), SIZE_MAX)),
             mentions("cannot hold 18446744073709551615"));
  CHECK_THAT(refusal(kernels_axpy(once, 1, x.get(), x.get(), 2.75)),
             mentions("cannot take a value of type double"));
  ok((kernels_axpy)(once, 1, x.get(), x.get(), 1));
  CHECK(values_in<float>(x) == Floats{2});
}

TEST_CASE("a C buffer of one struct does not pass for another of its size") {
  const auto own = [](ptxbind_buffer* buffer) { return OwnedBuffer(buffer, ptxbind_buffer_destroy); };
  kernels_Range range = kernels_Range_defaults();
  ptxbind_buffer* made[4] = {};
  ok(ptxbind_buffer_create(PTXBIND_RECORD, sizeof(kernels_Range), 1, &range, &made[0]));
  ok(ptxbind_buffer_slice(made[0], 0, 1, &made[1]));
  ok(ptxbind_buffer_create(PTXBIND_RECORD, sizeof range, 1, nullptr, &made[2]));
  ok(ptxbind_buffer_create(PTXBIND_UNTYPED, sizeof(kernels_Range), 1, nullptr, &made[3]));
  const auto [named, slice, open, untyped] =
      std::array{own(made[0]), own(made[1]), own(made[2]), own(made[3])};

  CHECK_THAT(refusal(kernels_vacate(once, slice.get(), 1)),
             mentions("vacate: argument 1 (Slot* slots) cannot take a buffer of Range"));
  ok(kernels_widen(once, named.get()));
  ok(ptxbind_buffer_download(named.get(), &range, 1));
  CHECK((range.from == -1 && range.to == 2));

  ok(kernels_vacate(once, open.get(), 1));
  CHECK_THAT(refusal(kernels_widen(once, open.get())), mentions("a buffer of Slot"));
  refusal(ptxbind_buffer_copy(open.get(), named.get(), nullptr));
  ok(kernels_vacate(once, untyped.get(), 1));
  ok(kernels_widen(once, untyped.get()));

  std::size_t widen = 0;
  ok(ptxbind_module_find(&kernels_cases_module, "widen", &widen));
  const ptxbind_argument slots{PTXBIND_POINTER, 0, open.get()};
  CHECK_THAT(refusal(ptxbind_module_launch(&kernels_cases_module, widen, &once, &slots, 1)),
             mentions("a buffer of Slot"));
  ptxbind_baked* baked = nullptr;
  ok(ptxbind_baked_create(&kernels_cases_module, widen, nullptr, nullptr, 0, &baked));
  CHECK_THAT(refusal(ptxbind_baked_launch(baked, &once, &slots, 1)), mentions("a buffer of Slot"));
  ptxbind_baked_destroy(baked);
}

TEST_CASE("C files that the first release generated still compile and run") {
  frozen_Pair pair{40, 0};
  ptxbind_buffer* buffer = nullptr;
  ok(ptxbind_buffer_create(PTXBIND_RECORD, sizeof(frozen_Pair), 1, nullptr, &buffer));
  const OwnedBuffer owned(buffer, ptxbind_buffer_destroy);
  ok(frozen_assign(once, buffer, &pair, 2));
  ok(ptxbind_buffer_download(buffer, &pair, 1));
  CHECK(pair.second == 42);

  // They take any struct of the size.
  ok(ptxbind_buffer_create_named("kernels_Slot", PTXBIND_RECORD, sizeof pair, 1, nullptr, &buffer));
  const OwnedBuffer slots(buffer, ptxbind_buffer_destroy);
  ok(frozen_assign(once, buffer, &pair, 2));
}

TEST_CASE("C launches have the shapes that they ask for") {
  CHECK(shape_of(ptxbind_linear(257, nullptr)) == Ints{2, 1, 1, 256, 1, 1});
  CHECK(shape_of(ptxbind_linear(0, nullptr)) == Ints(6));
  CHECK(shape_of(ptxbind_tiled(64, 16, 3, nullptr)) == Ints{2, 2, 3, 32, 8, 1});
  CHECK(shape_of(ptxbind_grid(1, 2, 3, 4, 5, 6, nullptr)) == Ints{1, 2, 3, 4, 5, 6});
  const Ints occupying = shape_of(ptxbind_occupying(5000, nullptr));
  CHECK(occupying[0] == (5000 + occupying[3] - 1) / occupying[3]);

  ptxbind_launch launch = ptxbind_linear(100, nullptr);
  launch.block[0] = 32;
  launch.shared_bytes = 60'000;
  launch.cooperative = true;
  CHECK(shape_of(launch, 14'999) == Ints{4, 1, 1, 32, 1, 1});
}

TEST_CASE("no changed field of a C launch is ignored") {
  ptxbind_launch rows = ptxbind_linear(100, nullptr);
  rows.extent[1] = 4;
  CHECK_THAT(refusal(kernels_count(rows)), mentions("use ptxbind_tiled"));
  rows.block[0] = 32;
  CHECK(shape_of(rows) == Ints{4, 4, 1, 32, 1, 1});
  for (ptxbind_launch launch : {ptxbind_linear(8, nullptr), ptxbind_tiled(8, 8, 1, nullptr)}) {
    launch.block[1] = 4;
    CHECK_THAT(refusal(kernels_count(launch)), mentions("must set the first too"));
  }
}

TEST_CASE("a negative count from a language without unsigned numbers is refused") {
  const std::size_t negative = -2;
  const OwnedBuffer x = buffer_of(Floats{1});
  void* address = nullptr;
  ok(ptxbind_buffer_address(x.get(), &address));
  ptxbind_buffer* made = nullptr;
  ptxbind_read* read = nullptr;
  char byte = 0;
  const auto says_so = mentions("is negative: -2");
  CHECK_THAT(refusal(ptxbind_buffer_borrow(PTXBIND_UNTYPED, 1, negative, address, &made)), says_so);
  CHECK_THAT(refusal(ptxbind_fill(address, &byte, 1, negative, nullptr)), says_so);
  CHECK_THAT(refusal(ptxbind_copy(address, address, negative, nullptr)), says_so);
  CHECK_THAT(refusal(ptxbind_upload(address, &byte, negative, nullptr)), says_so);
  CHECK_THAT(refusal(ptxbind_download(&byte, address, negative, nullptr)), says_so);
  CHECK_THAT(refusal(ptxbind_address_read(address, negative, nullptr, &read)), says_so);
  CHECK(ptxbind_buffer_create(PTXBIND_UNTYPED, 1, negative, nullptr, &made) == PTXBIND_OUT_OF_MEMORY);
  refusal(ptxbind_buffer_slice(x.get(), negative, 2, &made));
  refusal(ptxbind_buffer_slice(x.get(), 1, negative, &made));
  refusal(ptxbind_buffer_upload(x.get(), &byte, negative));
  CHECK(values_in<float>(x) == Floats{1});
}

TEST_CASE("overloads, namespaces and template instances have C names") {
  const OwnedBuffer out = buffer_of(Ints{0});
  ok(kernels_pick_int_ptr_float(once, out.get(), 0));
  CHECK(values_in<int>(out) == Ints{2});
  ok(kernels_pick_int_ptr_int(once, out.get(), 0));
  CHECK(values_in<int>(out) == Ints{1});
  ok(kernels_fluid_advect_int_minus_3(once, out.get()));
  CHECK(values_in<int>(out) == Ints{-3});
}

TEST_CASE("C reads and writes variables, in order with noted launches") {
  const float stencil[] = {1, 2, 3, 4};
  int counter = 10;
  const OwnedQueue batch = new_batch();
  ok(kernels_stencil_set(stencil, 4));
  ok(kernels_counter_set(&counter));
  ok(kernels_count(ptxbind_grid(1, 1, 1, 1, 1, 1, batch.get())));
  ok(kernels_counter_get(&counter));
  CHECK(counter == 13);
  CHECK_THAT(refusal(kernels_stencil_set(stencil, 3)), mentions("has 16 bytes"));
}

TEST_CASE("bare PTX takes buffers, integers and bytes from C") {
  const OwnedBuffer out = buffer_of(std::vector<std::int64_t>{0});
  const std::int16_t big = -1000;
  const std::int32_t pair[] = {0, 20};
  ok(kernels_delete(once, {PTXBIND_POINTER, 0, out.get()}, {PTXBIND_SIGNED, sizeof big, &big}, 3, pair));
  CHECK(values_in<std::int64_t>(out).front() == -1000 + 3 + 20 + 5);
}

TEST_CASE("C finds a kernel by name") {
  const OwnedBuffer out = buffer_of(Ints{0});
  const ptxbind_argument argument{PTXBIND_POINTER, 0, out.get()};
  std::size_t kernel = 0;
  ok(ptxbind_module_find(&kernels_cases_module, "fluid::advect<int, -3>", &kernel));
  ok(ptxbind_module_launch(&kernels_cases_module, kernel, &once, &argument, 1));
  CHECK(values_in<int>(out) == Ints{-3});
  CHECK_THAT(refusal(ptxbind_module_launch(&kernels_cases_module, kernel, &once, nullptr, 0)),
             mentions("takes 1 arguments"));
  const std::vector<ptxbind_argument> many(1000, argument);
  CHECK_THAT(refusal(ptxbind_module_launch(&kernels_cases_module, kernel, &once, many.data(), 1000)),
             mentions("not 1000"));
  refusal(ptxbind_module_launch(&kernels_cases_module, 999, &once, &argument, 1));
  CHECK_THAT(refusal(ptxbind_module_find(&kernels_cases_module, "axpi", &kernel)), mentions("It has: axpy"));
}

TEST_CASE("a C module is made once when threads race to its first launch") {
  ptxbind_module fresh{kernels_cases_module.table, kernels_cases_module.table_size, nullptr};
  std::vector<ptxbind_status> statuses(8, PTXBIND_REFUSED);
  std::vector<std::thread> threads;
  threads.reserve(statuses.size());
  for (ptxbind_status& status : statuses) {
    threads.emplace_back([&] {
      std::size_t kernel = 0;
      status = ptxbind_module_find(&fresh, "count", &kernel);
      if (status == PTXBIND_OK) status = ptxbind_module_launch(&fresh, kernel, &once, nullptr, 0);
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(statuses == std::vector(8, PTXBIND_OK));
  ok(ptxbind_synchronize());
  ptxbind_module_leave(&fresh);
  CHECK(fresh.state == nullptr);
}
