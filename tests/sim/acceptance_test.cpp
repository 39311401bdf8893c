// The simulator takes the PTX that ptxas and a driver take, and refuses what they refuse.
#include <algorithm>

#include <ptxbind/ptxbind.hpp>

#include "base/files.hpp"
#include "base/process.hpp"
#include "raw_driver.hpp"
#include "support/test.hpp"

namespace ptxbind::test {
namespace {

struct Sample {
  const char* body;
  const char* refusal = nullptr;  ///< part of the simulator's message; null for valid PTX
  const char* before = "";
  const char* header = ".version 7.8\n.target sm_80\n.address_size 64\n";

  /// A kernel `k` that stores `%r1` through its argument.
  std::string ptx() const {
    return std::string(header) + ".global .u32 table[4] = {10, 20, 30, 40};\n" + before + R"(
      .visible .entry k(.param .u64 out) {
        .reg .b64 %rd<3>; .reg .b32 %r<4>; .reg .u16 %h; .reg .f32 %f; .reg .pred %p;
        ld.param.u64 %rd0, [out];
        )" +
           body + R"(
        st.global.u32 [%rd0], %r1;
      end:
        ret;
      })";
  }
};

/// Each leaves 30 in `%r1`.
const Sample valid[] = {
    {"ld.global.u32 %r1, table[2];"},
    {"mov.u64 %rd1, table[2]; ld.global.u32 %r1, [%rd1];"},
    {"mov.u32 %r2, 2; ld.global.u32 %r1, table[%r2];"},
    {"mov.u32 %r2, 1; ld.global.u32 %r1, table[%r2+1];"},
    {"mov.u64 %rd2, 2; ld.u32 %r1, table[%rd2];"},
    {"mov.u32 %r2, 2; mov.u64 %rd1, table[%r2]; ld.global.u32 %r1, [%rd1];"},
    {".shared .u16 s[4]; mov.u16 %h, 3; st.shared.u16 s[%h], 30; ld.shared.u16 %r1, [s+6];"},
    {"ld.global.u32 %r1, [rows+4];", nullptr, ".global .u32 rows[2][2] = {{1}, {30, 2}};"},
    {".const .u32 own[2] = {1, 30}; ld.const.u32 %r1, [own+4];"},
    {"mov.u32 %r1, 33 + -7 / 2;"},
    {"cvt.rzi.u32.f64 %r1, 7.5 * 4.0;"},
    {"mov.u32 %r2, 29; mov.u32 %r1, %r2+1;"},
    {".reg .v2 .u32 v; ld.global.v2.u32 v, [pair]; mov.v2.u32 v, {v.y, v.x}; mov.u32 %r1, v.r;", nullptr,
     ".global .align 8 .u32 pair[2] = {1, 30};"},
    {".reg .v2 .b32 v; mov.b64 %rd1, 0x1e00000000; mov.b64 v, %rd1; mov.u32 %r1, v.y;"},
    {"\n#line 5 \"k.cu\"\nmov.u32 %r1, 30;"},
    {"mov.u32 %r1, 30;", nullptr, "", ".version 7.0\n.target sm_70\n"},
    {"mad.f32 %f, 5.0, 5.0, 5.0; cvt.rzi.u32.f32 %r1, %f;", nullptr, "",
     ".version 3.1\n.target sm_20\n.address_size 64\n"},
};

const Sample invalid[] = {
    {"moov.u32 %r1, 1;", "is not an instruction"},
    {"add.u33 %r1, %r1, 1;", "modifiers"},
    {"fma.f32 %f, %f, %f, %f;", "modifiers"},
    {"mad.f32 %f, %f, %f, %f;", "rounding"},
    {"cvt.f32.u32 %f, %r1;", "modifiers"},
    {"add.u32 %r1, %r1;", "takes 3 operands, not 2"},
    {"add.u64 %rd1, %rd1, %r1;", ".u64 as operand 3"},
    {"add.u32 %r1, %f, 1;", ".u32 as operand 2"},
    {"add.f32 %f, %f, 1;", ".f32 as operand 3"},
    {"add.u32 %r1, %tid.x, 1;", "operand 2"},
    {"mov.u32 1, %r1;", "a register of type"},
    {"setp.lt.and.u32 %p, %r1, 1;", "takes 4 operands"},
    {"ld.global.v2.u32 {%r1, %r2, %r3}, [%rd0];", ".v2.u32"},
    {"ld.shared.u32 %r1, [table];", "state space"},
    {"ld.u32 %r1, [out];", "state space"},
    {"ld.global.u32 %r1, [%rd0-4];", "'+-'"},
    {"st.param.u64 [out], %rd0;", "input parameter"},
    {"mov.u32 %r4, 1;", "'%r4' is not declared"},
    {"{ .reg .b32 inner; } mov.u32 %r1, inner;", "'inner' is not declared"},
    {"bra nowhere;", "'nowhere' is not declared"},
    {"@%r1 bra end;", "not a declared predicate"},
    {"end:", "twice"},
    {".reg .b32 %r1;", "twice"},
    {".reg .bf16 brain;", "a type"},
    {"mov.u32 %r1, 1;;", "an instruction"},
    {"// d\xc3\xa9j\xc3\xa0", "ASCII"},
    {"elect.sync %r1|%p, -1;", "sm_90"},
    {"st.mmio.relaxed.sys.u32 [%rd0], 1;", ".version 8.2"},
    {"", "not defined", ".func f();"},
    {"call f;", "1 parameters", ".func f(.param .u32 x) { ret; }"},
    {"", "declared differently", ".func f(); .func f(.param .u32 x) { ret; }"},
    {"", "does not suit its type", ".global .f32 one = 1;"},
    {"", "cannot have an initial value", ".shared .u32 one = 1;"},
    {"", "bytes of parameters", ".entry wide(.param .b8 x[5000]) { ret; }"},
    {"", "a directive that suits", ".entry e() .maxthreads 4 { ret; }"},
};

bool ptxas_takes(const Sample& sample) {
  const TemporaryDirectory directory;
  write_file(directory.path() / "k.ptx", sample.ptx());
  const auto ptxas = std::filesystem::canonical(nvcc_path()).parent_path() / "ptxas";
  return run({ptxas, "-O0", "-arch=sm_90", "k.ptx"}, {}, directory.path()).exit_code == 0;
}

int result_of(const std::string& ptx) {
  Buffer<int> out(1);
  Module::from_ptx(ptx).kernel("k")({}, out);
  return out.to_host()[0];
}

}  // namespace

TEST_CASE("rare but valid PTX runs") {
  for (const Sample& sample : valid) {
    INFO(sample.body);
    CHECK(result_of(sample.ptx()) == 30);
  }
}

TEST_CASE("invalid PTX is refused with its cause") {
  const Session session;
  for (const Sample& sample : invalid) {
    INFO(sample.before << sample.body);
    cuda::Module module = nullptr;
    const cuda::Status status = session.api.cuModuleLoadData.attempt(&module, sample.ptx().c_str());
    CHECK(status == cuda::Status::invalid_ptx);
    if (!on_real_gpu()) CHECK_THAT(detail_of(session.api, status), mentions(sample.refusal));
  }
}

TEST_CASE("ptxas agrees on which samples are valid") {
  NEEDS_NVCC();
  for (const Sample& sample : valid) {
    INFO(sample.body);
    CHECK(ptxas_takes(sample));
  }
  for (const Sample& sample : invalid) {
    INFO(sample.before << sample.body);
    CHECK_FALSE(ptxas_takes(sample));
  }
}

TEST_CASE("PTX runs as an editor saved it, with accents in its comments or with CR line ends") {
  CHECK(result_of(Sample{"mov.u32 %r1, 30;  // d\xc3\xa9j\xc3\xa0"}.ptx()) == 30);
  std::string returns = "// A comment.\n" + Sample{"mov.u32 %r1, 30;"}.ptx();
  std::ranges::replace(returns, '\n', '\r');
  CHECK(result_of(returns) == 30);
}

}  // namespace ptxbind::test
