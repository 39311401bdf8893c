#include <algorithm>
#include <random>

#include "base/files.hpp"
#include "base/process.hpp"
#include "ir/kernels.hpp"
#include "ir/launches.hpp"
#include "ir/ssa/builder.hpp"
#include "ir/ssa/control_flow.hpp"
#include "ir/ssa/lift.hpp"
#include "ir/ssa/lower.hpp"
#include "ir/ssa/verify.hpp"
#include "ir/syntax/parse.hpp"
#include "ir/syntax/print.hpp"
#include "ir/syntax/walk.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;
using namespace ptxbind::test;

namespace {

std::vector<std::string> opcodes_of(const Module& module) {
  std::vector<std::string> opcodes;
  for_each<Instruction>(entry(module), [&](const Instruction& each) { opcodes.push_back(each.opcode); });
  return opcodes;
}

// Registers that are set again and again, under guards, in blocks that jump anywhere for a limited time.
Module tangled_kernel(unsigned seed) {
  constexpr unsigned blocks = 8;
  std::mt19937 random(seed);
  const auto any = [&] { return fmt::format("%r{}", random() % 4); };
  std::string body = "mov.u32 %r0, %i; mov.u32 %r1, 7; mov.u32 %r2, %n; mov.u32 %r3, 1; mov.u32 %r9, 0;\n";
  for (unsigned block = 0; block < blocks; ++block) {
    body += fmt::format("block{}: add.u32 %r9, %r9, 1; setp.gt.u32 %p1, %r9, 20; @%p1 bra out;\n", block);
    body += fmt::format("mov.u32 %r8, {0}; mov.u32 {0}, {1}; mov.u32 {1}, %r8;\n", any(), any());
    body += fmt::format("and.b32 %r7, {}, 4; setp.eq.u32 %p2, %r7, 0; @%p2 mad.lo.u32 {}, {}, 3, {};\n",
                        any(), any(), any(), any());
    body += fmt::format("@!%p2 bra block{};\n", random() % blocks);
  }
  return kernel({body + "out: mad.wide.s32 %d1, %i, 16, %a; st.v4.u32 [%d1], {%r0, %r1, %r2, %r3};"});
}

// Makes each use of a copy read its source, so that values from one register are live at once.
void propagate_copies(Program& program) {
  std::vector<Value> sources(program.values.size());
  for_each_operation(program, [&](const Operation& each) {
    if (each.is_copy() && program.kind(each.inputs[0]) != ValueInfo::Kind::index)
      sources[each.results[0]] = each.inputs[0];
  });
  const auto follow = [&](Value& value) {
    while (program.is_temporary(sources[value])) value = sources[value];
  };
  for_each_operation(program, [&](Operation& each) { for_each_use(each, follow); });
  for (Block& block : program.kernel().blocks) {
    for (Phi& phi : block.phis) {
      for (Phi::Input& input : phi.inputs) follow(input.value);
    }
  }
}

bool reaches_without(const Edges& edges, BlockId from, BlockId to, BlockId avoided) {
  std::vector<BlockId> seen{avoided};
  for (std::vector<BlockId> work{from}; !work.empty();) {
    const BlockId block = work.back();
    work.pop_back();
    if (std::ranges::count(seen, block) > 0) continue;
    if (block == to) return true;
    seen.push_back(block);
    work.insert(work.end(), edges[block].begin(), edges[block].end());
  }
  return false;
}

}  // namespace

TEST_CASE("lifting and lowering keep a kernel's instructions, and its results even once copies are gone") {
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    const Module plain = tangled_kernel(seed);
    Program program = granted(lift(plain));
    verify(program);
    const Module same = lower(program);
    CHECK(opcodes_of(same) == opcodes_of(plain));
    check_same_outcome({usual_launch(plain)}, {usual_launch(same)});
    propagate_copies(program);
    verify(program);
    check_same_outcome({usual_launch(plain)}, {usual_launch(lower(program))});
  }
}

TEST_CASE("lifted and lowered kernels assemble to the same machine code") {
  NEEDS_NVCC();
  const TemporaryDirectory directory;
  const auto compile = [&](const char* kind, const std::string& source, const char* output) {
    const Outcome outcome =
        run({nvcc_path(), "-arch=sm_90", kind, source, "-o", output}, {}, directory.path());
    INFO(outcome.output);
    REQUIRE(outcome.exit_code == 0);
    return read_file(directory.path() / output);
  };
  const auto assemble = [&](const Module& module) {
    write_file(directory.path() / "k.ptx", print(module));
    return compile("-cubin", "k.ptx", "k.cubin");
  };
  const Module original = parse(compile("-ptx", source_path("tests/sim/kernels/language.cu"), "k.ptx"));
  const Index index(original);
  Module lowered = original;
  for (const Function& kernel : original.functions) {
    if (!kernel.is_kernel) continue;
    for (Function& function : lower(granted(lift(index, kernel.name))).functions) {
      *std::ranges::find(lowered.functions, function.name, &Function::name) = std::move(function);
    }
  }
  const bool is_rewritten = print(lowered) != print(original);
  const bool is_same = assemble(lowered) == assemble(original);
  CHECK((is_rewritten && is_same));
}

TEST_CASE("what is not understood keeps its registers and its spelling") {
  const char* lines[] = {"invented.x::y.b32 {%r1, _}, [%a+-8, {%r2}], !%p1, %r3.h0;", "mov.f32 v.y, v.x;"};
  const Program program = granted(lift(kernel({fmt::format(".reg .v2 .f32 v; {} {}", lines[0], lines[1])})));
  verify(program);
  for (const char* line : lines) CHECK_THAT(print(lower(program)), mentions(line));
}

TEST_CASE("PTX that no assembler takes is refused") {
  for (const char* body : {"bra nowhere;", "@%r1 ret;", "ld.u32 %r1, %a;", "add.u32 %r1;"}) {
    CHECK(lift(kernel({body})).refusal().kind == Obstacle::malformed);
  }
}

TEST_CASE("a block dominates those that cannot be reached without it") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    Edges edges(10);
    for (auto& successors : edges) successors = {BlockId(1 + random() % 9), BlockId(1 + random() % 9)};
    const Dominators dominators(edges, 0);
    for (const BlockId above : dominators.order()) {
      for (const BlockId below : dominators.order()) {
        REQUIRE(dominators.dominates(above, below) == !reaches_without(edges, 0, below, above));
      }
    }
  }
}

TEST_CASE("loops are found with their blocks, outer ones first") {
  const Program program = granted(
      lift(kernel({"outer: not.b32 %n, %n; inner: not.b32 %n, %n; @%p1 bra inner; @%p2 bra outer;"})));
  const std::vector<Loop> loops = find_loops(ControlFlow(program.kernel()));
  REQUIRE(loops.size() == 2);
  CHECK(loops[0].blocks.size() == 3);
  CHECK(loops[1].blocks == loops[1].latches);
}

TEST_CASE("the verifier names what a pass has broken") {
  Program program = granted(lift(kernel({"@%p1 bra join; not.b32 %n, %n; join: st.u32 [%ai], %n;"})));
  std::vector<Block>& blocks = program.kernel().blocks;
  Block& join = blocks[3];
  const auto [breakage, problem] = GENERATE(table<int, std::string>({{0, "may not have been set"},
                                                                     {1, "set twice"},
                                                                     {2, "each predecessor"},
                                                                     {3, "not promoted"},
                                                                     {4, "do not fit its form"}}));
  verify(program);
  if (breakage == 0) join.operations[0].inputs[2] = blocks[2].operations[0].results[0];
  if (breakage == 1) join.operations.push_back(blocks[2].operations[0]);
  if (breakage == 2) join.phis[0].inputs.pop_back();
  if (breakage == 3) join.operations[0].inputs[2] = Builder(program, join.operations).assignable(4);
  if (breakage == 4) join.operations[0].inputs.pop_back();
  CHECK_THROWS_WITH(verify(program), mentions(problem));
}
