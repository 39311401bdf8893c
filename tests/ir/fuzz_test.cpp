#include <algorithm>
#include <map>
#include <random>

#include <ptxbind/error.hpp>

#include "ir/analysis/effects.hpp"
#include "ir/kernels.hpp"
#include "ir/passes/pipeline.hpp"
#include "ir/ssa/lift.hpp"
#include "ir/ssa/verify.hpp"
#include "ir/syntax/parse.hpp"
#include "ir/syntax/print.hpp"
#include "support/test.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;
using test::module_of;

namespace {

std::string sample() {
  return test::kernel_text({.body = R"(
    setp.ge.s32 %past, %i, %n; @%past bra done;
    .loc 1 2 3
    ld.global.nc.v2.u16 {%h1, %h2}, [%bi];
    { .reg .b32 %r<2>; .reg .pred p; again: cvt.u32.u16 %r1, %h1; setp.eq.s32 p, %r1, (1 << 4); @!p bra again; }
    { .param .b32 x; .param .b32 y; st.param.f32 [x], %s; call.uni (y), twice, (x); ld.param.f32 %f1, [y+0]; }
    .pragma "nounroll";
    @%p1 st.global.f32 [%ai], %f1;)",
                            .before = R"(
    .file 1 "k.cu"
    .global .align 8 .u64 table[2][2] = {{1, generic(table)+8}, {-3}};
    .func (.param .b32 y) twice(.param .b32 x) {
      .reg .f32 f; ld.param.f32 f, [x]; mul.f32 f, f, 2.0; st.param.f32 [y], f; ret;
    }
    .section .debug_info { .b8 1, 2 })",
                            .directives = ".maxntid 256, 1, 1"});
}

std::string mutate(std::string text, std::mt19937& random) {
  const std::string_view symbols = "{}[]()<>,;:.+-|@!%_\"/*= \n09x";
  for (auto edits = 1 + random() % 3; edits > 0; --edits) {
    const std::size_t at = random() % text.size();
    switch (random() % 5) {
      case 0:
        text.erase(at, random() % 12);
        break;
      case 1:
        text.insert(at, text.substr(random() % text.size(), random() % 24));
        break;
      case 2:
        text[at] = symbols[random() % symbols.size()];
        break;
      case 3:
        text[at] = static_cast<char>(random());
        break;
      default:
        text.erase(at, text.find_first_of(",;", at) - at);
    }
    if (text.empty()) break;
  }
  return text;
}

std::optional<Module> parse_or_check_error(const std::string& text) {
  try {
    return parse(text);
  } catch (const Error& error) {
    const std::string message = error.what();
    REQUIRE(message.starts_with("line "));
    REQUIRE(std::stol(message.substr(5)) <= 1 + std::count(text.begin(), text.end(), '\n'));
    return std::nullopt;
  }
}

using Counts = std::map<std::string_view, int>;

// The passes may be given PTX that no assembler has seen. They may refuse, but what they make must be sound:
// the pipeline throws if it is not. Counts the passes that applied.
void try_every_pass(const Module& module, Counts& applied) {
  const Function* function = module.find_function("k");
  if (function == nullptr || !function->is_kernel || !function->is_defined || function->parameters.size() < 4)
    return;
  Result<Program> program = lift(Index(module), "k");
  if (!program) return;
  verify(*program);
  const auto kernel = std::make_shared<Program>(*std::move(program));
  const auto on_buffer = [&](std::uint32_t buffer) {
    return Stage{kernel, {{2, 1, 1}, {32, 1, 1}}, {{{0}, buffer, buffer}, {{1}, 9, 9}}, {{{3}, 4, 5}}};
  };
  PipelineOptions options;
  for (const Pass* pass : pipeline()) options.passes.emplace_back(pass->name);
  const Stage first = on_buffer(0);
  const Stage second = on_buffer(1);
  Stage unread = first;
  unread.pointers[0].is_dead = true;
  for (const Cluster& cluster : {Cluster{{{first}, {second}}}, Cluster{{{first, first}}},
                                 Cluster{.chains = {{unread}}, .tuning = {.threads_in_one = 2}}}) {
    const Result<Rewrite> result = rewrite(cluster, options);
    if (!result) continue;
    for (const LogEntry& entry : result->log) applied[entry.pass] += entry.refusal ? 0 : 1;
  }
}

// The others need what the sample lacks: a division, a tree, a loop, or threads that may be combined.
std::vector<std::string_view> passes_that_apply() {
  std::vector<std::string_view> names;
  constexpr std::string_view others[] = {"divide", "tree", "coarsen", "prune", "spread", "unroll"};
  for (const Pass* pass : pipeline()) {
    if (std::ranges::count(others, pass->name) == 0) names.push_back(pass->name);
  }
  return names;
}

std::string repeated(const std::string& text, std::size_t count) {
  std::string all;
  for (std::size_t i = 0; i < count; ++i) all += text;
  return all;
}

}  // namespace

TEST_CASE("damaged PTX gets an error with its line, or parses to something that prints") {
  std::mt19937 random(2024);
  const std::string text = sample();
  int accepted = 0;
  Counts applied;
  for (int round = 0; round < 6000; ++round) {
    const std::string damaged = mutate(text, random);
    INFO(damaged);
    const auto module = parse_or_check_error(damaged);
    if (!module) continue;
    ++accepted;
    if (const auto again = parse_or_check_error(print(*module))) {
      REQUIRE(print(parse(print(*again))) == print(*again));
    }
    try_every_pass(*module, applied);
  }
  for (const std::string_view pass : passes_that_apply()) {
    CAPTURE(pass);
    CHECK(applied[pass] > 100);
  }
  CHECK(accepted > 300);
}

TEST_CASE("PTX cut off anywhere in a kernel is an error") {
  const std::string text = sample();
  for (std::size_t size = text.find(".visible") + 1; size <= text.rfind('}'); ++size) {
    REQUIRE_FALSE(parse_or_check_error(text.substr(0, size)));
  }
}

TEST_CASE("text past a limit is refused") {
  const auto in_kernel = [](const std::string& body) { return module_of(".entry k() {" + body + "}"); };
  CHECK_THROWS_WITH(in_kernel(repeated("{", 100'000)), mentions("nested more than 256 deep"));
  CHECK_THROWS_WITH(in_kernel("mov.u32 x, " + repeated("(", 100'000)), mentions("nested more than"));
  CHECK_THROWS_WITH(in_kernel("mov.u32 x, " + repeated("-", 100'000)), mentions("nested more than"));
  CHECK_THROWS_WITH(in_kernel("mov.u32 x, " + repeated("1?1:", 100'000)), mentions("nested more than"));
  CHECK_THROWS_WITH(module_of(".global .u64 x = " + repeated("(", 100'000)), mentions("nested more than"));
  CHECK_THROWS_WITH(in_kernel(".reg .b32 r<4000000000>;"), mentions("a register count of at most"));
  CHECK_THROWS_WITH(in_kernel(".reg .b32 a<4000000>, b<4000000>;"), mentions("at most 4194304 registers"));
  CHECK_THROWS_WITH(module_of(".global .u64 x[4000000000][4000000000];"),
                    mentions("an array size of at most"));
}

TEST_CASE("a kernel of 50,000 statements goes through every pass") {
  const std::string link = "{ .reg .b64 t; mov.b64 t, %d1; mov.b64 %d1, t; }\n";
  const Module module =
      test::kernel({"mov.b64 %d1, %ai;" + repeated(link, 10'000) + "st.global.f32 [%d1], %s;"});
  const Slot pointer{0};
  CHECK(effects(Index(module), "k", {&pointer, 1}).pointers[0] == AccessSet{.writes = true});
  Counts applied;
  try_every_pass(module, applied);
  for (const std::string_view pass : passes_that_apply()) CHECK(applied[pass] > 0);
}
