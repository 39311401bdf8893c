#include <map>

#include <fmt/core.h>

#include "basics.hpp"
#include "stateful.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;

TEST_CASE("kernels are listed, found by name and kept in a table") {
  std::map<std::string, Kernel> table;
  for (const Kernel& kernel : kernels::basics_module.kernels()) table.emplace(kernel.name(), kernel);
  Buffer<int> values(3);
  table.at("increment")(linear(3), values, values.size());
  CHECK(values.to_host() == std::vector{1, 1, 1});
  CHECK(table.at("axpy").parameters()[1].name == "x");
  CHECK(kernels::basics_module.kernel("_Z9incrementPii").name() == "increment");
  CHECK_FALSE(kernels::basics_module.contains("incremant"));
  CHECK_THROWS_WITH(kernels::basics_module.kernel("incremant"), mentions("It has: increment"));
}

TEST_CASE("a kernel found by name checks its arguments at the call") {
  const Kernel axpy = kernels::basics_module.kernel("axpy");
  const Buffer<float> x{1.0F};
  Buffer<float> y(1);
  Buffer<int> wrong(1);
  CHECK_THROWS_WITH(axpy({}, 2.0F, x, y), mentions("takes 4 arguments, not 3"));
  CHECK_THROWS_WITH(axpy({}, 2.0F, x, wrong, 1), mentions("argument 3") && mentions("int32_t*"));
  CHECK_THROWS_WITH(axpy({}, 2.0F, y, x, 1), mentions("const float*"));
  CHECK_THROWS_WITH(axpy({}, 2.0F, x, y, 1.0), mentions("argument 4") && mentions("double"));
  CHECK_THROWS_WITH(axpy({}, 2.0F, x, 0, 1), mentions("argument 3"));
  CHECK_THROWS_WITH(axpy({}, y, x, y, 1), mentions("argument 1"));
  CHECK_THROWS_WITH(axpy({}, std::array<char, 4>{}, x, y, 1), mentions("4-byte struct"));
  axpy({}, 2.0, x, y, 1);
  axpy({}, 3, x, y, 1);
  CHECK(y.to_host()[0] == 5);
}

TEST_CASE("a module is loaded from PTX text, and its kernel keeps it alive") {
  const Kernel kernel =
      Module::from_ptx(
          "\xEF\xBB\xBF.version 6.0\r\n.target sm_50\r\n.address_size 64\r\n"
          ".visible .entry put(.param .u64 out, .param .u32 v) { .reg .b64 %p; .reg .b32 %v;\r\n"
          "ld.param.u64 %p, [out]; ld.param.u32 %v, [v]; st.u32 [%p], %v; ret; }")
          .kernel("put");
  Buffer<int> out(1);
  kernel({}, out, -2);
  CHECK(out.to_host()[0] == -2);
  CHECK_THROWS_WITH(kernel({}, out, 1LL << 32), mentions("cannot hold"));
  CHECK_THROWS_WITH(kernel({}, out, out), mentions("argument 2"));
  CHECK_THROWS_WITH(Module::from_ptx(".version 6.0\n.target sm_50\n.entry {", "mine"),
                    mentions("mine") && mentions("line 3"));
}

TEST_CASE("variables are set and read in order with launches") {
  const Stream stream(Stream::Mode::non_blocking);
  Buffer<float> values{1, 1, 1, 1};
  kernels::calls.set(0);
  kernels::weights.set({1, 2, 3, 4});
  kernels::weigh(Launch{.block = 4}.on(stream), values);
  kernels::weights.set(std::vector<float>(4, 10));
  kernels::weigh(Launch{.block = 4}.on(stream), values);
  CHECK(kernels::calls.get() == 2);
  CHECK(values.to_host() == std::vector<float>{10, 20, 30, 40});
  CHECK_THROWS_WITH(kernels::weights.set(std::vector<float>(3)), mentions("16 bytes") && mentions("12"));
  CHECK_THROWS_WITH(Variable<int>(kernels::stateful_module, "nothing").get(),
                    mentions("no variable nothing"));
}

TEST_CASE("a damaged table, or one of a newer format, is an error at first use") {
  CHECK_THROWS_WITH(Module("ptxbind table 1 plain 2 0\n[]").launch(0, {}), mentions("damaged"));
  CHECK_THROWS_WITH(Module("ptxbind table 9 plain 2 0\n[]").launch(0, {}), mentions("format 9"));
}
