#include "base/process.hpp"

#include <atomic>

#include "base/parallel.hpp"
#include "support/test.hpp"

using namespace ptxbind;

TEST_CASE("arguments reach a program as text") {
  CHECK(run({"printf", "%s|", "a b", "$HOME", "; true"}).output == "a b|$HOME|; true|");
  CHECK(run({"printenv", "HOME"}, {"HOME=/elsewhere"}).output == "/elsewhere\n");
  CHECK(run({"false"}).exit_code == 1);
  CHECK_THROWS_WITH(run({"no-such-program"}), mentions("cannot run no-such-program"));
}

TEST_CASE("parallel_for runs each job once and passes a failure on") {
  std::atomic<std::size_t> sum{0};
  parallel_for(
      100, [&](std::size_t i) { sum += i; }, 4);
  CHECK(sum == 4950);
  const auto failing = [](std::size_t i) {
    if (i == 7) throw std::runtime_error("seven");
  };
  CHECK_THROWS_WITH(parallel_for(100, failing, 4), "seven");
}
