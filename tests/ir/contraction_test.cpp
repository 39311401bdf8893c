// Learning an assembler's rounding, from ptxas and from stand-ins for it.
#include "ir/passes/contraction.hpp"

#include <bit>
#include <cmath>
#include <filesystem>
#include <regex>

#include "base/files.hpp"
#include "base/process.hpp"
#include "ir/kernels.hpp"
#include "ir/launches.hpp"
#include "ir/ssa/lift.hpp"
#include "ir/ssa/lower.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;
using namespace ptxbind::test;

namespace {

std::string through_ptxas(const std::string& text) {
  const TemporaryDirectory folder;
  write_file(folder.path() / "k.ptx", text);
  const std::filesystem::path ptxas = std::filesystem::path(nvcc_path()).replace_filename("ptxas");
  const Outcome result =
      run({ptxas, "-arch=sm_90", folder.path() / "k.ptx", "-o", folder.path() / "k.cubin"});
  return result.exit_code == 0 ? read_file(folder.path() / "k.cubin") : std::string();
}

struct Settled {
  Result<Module> kernel;
  int compilations;
};

/// The body finds elements of `a`, `b` and `c` in `%f0` to `%f2`, and leaves that of `a` in `%f9`.
Settled settle(const std::string& body, const std::function<std::string(const std::string&)>& assemble,
               const std::string& before = {}) {
  const Module module = kernel(
      {"ld.f32 %f0, [%ai]; ld.f32 %f1, [%bi]; ld.f32 %f2, [%ci];" + body + "st.f32 [%ai], %f9;", before});
  int count = 0;
  const Result<Program> program = settle_rounding(granted(lift(module)), [&](std::vector<std::string> texts) {
    for (std::string& text : texts) text = assemble(text);
    count += static_cast<int>(texts.size());
    return texts;
  });
  return {program ? Result<Module>(lower(*program)) : program.refusal(), count};
}

/// The kernel's result for one set of inputs.
float result_of(const Module& module, float a, float b, float c) {
  const auto bits = [](float number) { return std::bit_cast<std::uint32_t>(number); };
  const Launch fill = usual_launch(kernel(
      {fmt::format("st.u32 [%ai], {}; st.u32 [%bi], {}; st.u32 [%ci], {};", bits(a), bits(b), bits(c))}));
  return std::bit_cast<float>(outcome({fill, usual_launch(module)})[0]);
}

const std::string product_and_sum = "mul.f32 %f3, %f0, %f1; sub.f32 %f9, %f2, %f3;";

}  // namespace

TEST_CASE("the contractions of ptxas are written out with their signs") {
  NEEDS_NVCC();
  constexpr float a = 1.2345678F, b = 0.87654321F, c = 1.0821521F;
  REQUIRE(std::fma(-a, b, c) != c - static_cast<float>(double{a} * b));
  const auto [body, expected] = GENERATE_COPY(table<std::string, float>({
      {product_and_sum, std::fma(-a, b, c)},
      {"mul.f32 %f3, %f0, %f1; sub.f32 %f9, %f3, %f2;", std::fma(a, b, -c)},
      {"mul.f32 %f3, %f0, %f1; neg.f32 %f4, %f3; add.f32 %f9, %f4, %f2;", std::fma(-a, b, c)},
      {"mul.f32 %f3, %s, %f1; sub.f32 %f9, %f2, %f3;", std::fma(-1.25F, b, c)},
      {"mul.f32 %f3, %f0, 0f3F606522; sub.f32 %f9, %f2, %f3;",
       std::fma(-a, std::bit_cast<float>(0x3F606522), c)},
  }));
  CAPTURE(body);
  const Settled settled = settle(body, through_ptxas);
  CHECK(settled.compilations == 2);
  CHECK(result_of(granted(settled.kernel), a, b, c) == expected);
}

TEST_CASE("a product that ptxas scales in one step is rounded once") {
  NEEDS_NVCC();
  const Module halved =
      granted(settle("mul.f32 %f3, %f0, %f1; mul.f32 %f9, %f3, 0.5;", through_ptxas).kernel);
  const Module enlarged =
      granted(settle("mul.f32 %f3, %f0, %f1; mul.f32 %f9, %f3, 8.0;", through_ptxas).kernel);
  const Module by_literal =
      granted(settle("mul.f32 %f3, %f0, 3.0; mul.f32 %f9, %f3, 0.25;", through_ptxas).kernel);
  for (const auto& [a, b] : {std::pair(0x1.8p127F, 1.5F),
                             {1.5F, 0x1.8p127F},
                             {0x1.234566p-70F, -0x1.fedcbap-68F},
                             {0x1.000002p-126F, 0x1p100F},
                             {0x1p100F, 0x1.000002p-126F}}) {
    CAPTURE(a, b);
    CHECK(result_of(halved, a, b, 0) == static_cast<float>(0.5 * a * b));
    CHECK(result_of(enlarged, a, b, 0) == static_cast<float>(8.0 * a * b));
    CHECK(result_of(by_literal, a, b, 0) == static_cast<float>(0.75 * a));
  }
}

TEST_CASE("what ptxas merges in a way that PTX cannot spell is refused") {
  NEEDS_NVCC();
  const std::string body = GENERATE("div.approx.ftz.f32 %f3, %f0, %f1; add.ftz.f32 %f9, %f3, %f2;",
                                    "mul.f32 %f3, %f0, %f1; div.approx.f32 %f9, %f3, 2.0;",
                                    "mul.f32 %f3, %f0, %f1; mul.rn.f32 %f9, %f3, 0.5;",
                                    "mul.f32 %f3, %f0, %f1; mul.rn.f32 %f4, %f3, 1.0; add.f32 %f9, %f4, %f2;",
                                    "mul.f32 %f3, %f0, %f1; min.f32 %f4, %f3, %f3; add.f32 %f9, %f4, %f2;",
                                    "mul.f32 %f3, %f0, %f1; mov.b32 %r1, %f3; or.b32 %r1, %r1, 0; "
                                    "mov.b32 %f4, %r1; add.f32 %f9, %f4, %f2;");
  CAPTURE(body);
  CHECK_THAT(settle(body, through_ptxas).kernel.reason(), mentions("may round"));
}

TEST_CASE("an assembler that contracts nothing gets no fma, and no scaled product") {
  const auto rounds_each = [](const std::string& text) {
    return std::regex_replace(text, std::regex(R"((mul|add|sub)\.rn)"), "$1");
  };
  const Module module =
      granted(settle(product_and_sum + "mul.f32 %f9, %f9, %f0; mul.f32 %f9, %f9, 0.5;", rounds_each).kernel);
  CHECK(occurrences(module, "fma") == 0);
  CHECK(occurrences(module, "sub.rn.f32") == 1);
  CHECK(occurrences(module, "mul.rn.f32") == 3);
}

TEST_CASE("a scaled product is not believed if rounding it twice gives the same code") {
  const auto any_text_alike = [](const std::string&) { return "code"; };
  const Module module =
      granted(settle("mul.f32 %f3, %f0, %f1; mul.f32 %f9, %f3, 0.5;", any_text_alike).kernel);
  CHECK(std::isinf(result_of(module, 0x1.8p127F, 1.5F, 0)));
}

TEST_CASE("without equal machine code the kernel is refused, within the budget") {
  std::string body;
  for (int i = 0; i < 200; ++i) body += product_and_sum + "mov.f32 %f2, %f9;";
  const Settled never_equal = settle(body, [](const std::string& text) { return text; });
  CHECK_THAT(never_equal.kernel.reason(), mentions("may round"));
  CHECK(never_equal.compilations <= 48);
  CHECK_FALSE(settle(product_and_sum, [](const std::string&) { return ""; }).kernel);
}

TEST_CASE("the assembler is not asked about a kernel that leaves no choice, or that has callees") {
  const auto any_text_alike = [](const std::string&) { return "code"; };
  const Settled fixed = settle("fma.rn.f32 %f9, %f0, %f1, %f2;", any_text_alike);
  CHECK((fixed.kernel && fixed.compilations == 0));
  const Settled calling = settle(product_and_sum + "call f;", any_text_alike, ".func f() { ret; }");
  CHECK((!calling.kernel && calling.compilations == 0));
}
