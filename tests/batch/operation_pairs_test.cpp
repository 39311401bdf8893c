// An assembler simplifies two operations into one where it sees both, and not always to the same bits. Here
// every pair of operations meets in each way that a rewrite could open to it. The simulator has no assembler,
// so it runs only a sample.
#include <algorithm>
#include <bit>
#include <cmath>
#include <regex>

#include <fmt/core.h>

#include "operations.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

using Words = std::vector<std::uint64_t>;
using Pair = std::pair<std::size_t, std::size_t>;

constexpr int threads = 1024;  // one for each two of a family's 32 values

/// Each thread has its inputs in `x` and `y`, and the place for its result in `place`.
std::string kernel_text(std::size_t number, const OperationFamily& family, const std::string& body) {
  return fmt::format(R"(
.visible .entry k{0}(.param .u64 out, .param .u64 xs, .param .u64 ys, .param .u32 n0, .param .u32 n1, .param .u32 n2) {{
  .reg .b{1} x, y, a, b, r, t, kept, number0, number1, number2; .reg .pred p, is_set0, is_set1, goes_on;
  .reg .b16 h; .reg .b32 w, k, i, block, round, rounds; .reg .b64 d, place, source;
  mov.u32 i, %tid.x; mov.u32 block, %ctaid.x; mad.lo.s32 i, block, 256, i;
  ld.param.u64 source, [xs]; mad.wide.s32 source, i, 8, source; ld.global.b{1} x, [source];
  ld.param.u64 source, [ys]; mad.wide.s32 source, i, 8, source; ld.global.b{1} y, [source];
  ld.param.u64 place, [out]; mad.wide.s32 place, i, 8, place;
  {2}
  ret;
}})",
                     number, family.bits, body);
}

Module module_of(const std::string& kernels) {
  return Module::from_ptx(".version 7.0\n.target sm_80\n.address_size 64\n" + kernels);
}

/// Neighbours share neither operation, so that the assembler has nothing to share between them.
std::vector<Pair> pairs_of(const OperationFamily& family) {
  const std::size_t count = family.operations.size();
  std::vector<Pair> pairs;
  for (std::size_t distance = 0; distance < (on_real_gpu() ? count : 1); ++distance) {
    for (std::size_t first = 0; first < count; ++first) pairs.emplace_back(first, (first + distance) % count);
  }
  return pairs;
}

struct Inputs {
  /// Each of `copies` pieces of work reads at its own place.
  Inputs(const OperationFamily& family, std::size_t copies) {
    Words first, second;
    for (std::size_t i = 0; i < copies * threads; ++i) {
      first.push_back(family.values[i % 32]);
      second.push_back(family.values[i / 32 % 32]);
    }
    x = Buffer<std::uint64_t>(first);
    y = Buffer<std::uint64_t>(second);
  }

  Buffer<std::uint64_t> x, y;
};

Launch shape() { return {.grid = threads / 256, .block = 256}; }

/// Submits `step` until it has run with rewritten kernels, and returns how many launches that last run took.
template <class Step>
std::size_t run_rewritten(Batch& batch, const Step& step) {
  for (int round = 0; round < 12; ++round) {
    const BatchCounts before = batch.counts();
    step(Queue(batch));
    batch.submit();
    batch.wait_for_compiler();
    const BatchCounts after = batch.counts();
    if (after.rewritten_replays > 0) return after.launches_run - before.launches_run;
  }
  FAIL("nothing was rewritten:\n" << batch.explain());
  return 0;
}

/// Results come in pieces of `threads` words, which `describe` names.
template <class Describe>
void check_same_bits(const OperationFamily& family, const Words& plain, const Words& rewritten,
                     const Describe& describe) {
  REQUIRE(std::ranges::count(plain, 0) < std::ssize(plain));
  for (std::size_t i = 0; i < plain.size(); ++i) {
    // Of two NaNs, arithmetic on doubles passes on the one that the assembler happens to put first.
    const auto is_nan = [](std::uint64_t bits) { return std::isnan(std::bit_cast<double>(bits)); };
    if (plain[i] == rewritten[i] || (family.name == "double" && is_nan(plain[i]) && is_nan(rewritten[i])))
      continue;
    FAIL_CHECK(fmt::format("{}: {} gives {:#x}, not {:#x}, for x = {:#x} and y = {:#x}", family.name,
                           describe(i / threads), rewritten[i], plain[i], family.values[i % 32],
                           family.values[i / 32 % 32]));
    i += threads - 1 - i % threads;
  }
}

Words all_of(const std::vector<Buffer<std::uint64_t>>& buffers) {
  Words words;
  for (const Buffer<std::uint64_t>& buffer : buffers) {
    const Words more = buffer.to_host();
    words.insert(words.end(), more.begin(), more.end());
  }
  return words;
}

void check_fused(const OperationFamily& family, const Module& module, std::span<const Pair> pairs) {
  const Inputs inputs(family, 1);
  std::vector<Buffer<std::uint64_t>> results;
  while (results.size() < pairs.size()) results.emplace_back(Words(threads));
  const auto step = [&](Queue queue) {
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      Kernel(module, pairs[i].first)(shape().on(queue), results[i], inputs.x, inputs.y, 0, 0, 0);
      Kernel(module, pairs[i].second)(shape().on(queue), results[i], results[i], inputs.y, 0, 0, 0);
    }
  };
  const Stream stream;
  step(stream);
  const Words plain = all_of(results);
  Batch batch(stream, {.merge = false, .bake = false, .dependent_launch = false, .tune = false});
  const std::size_t launches = run_rewritten(batch, step);
  if (launches > 1 + pairs.size() / 8) FAIL("too little was fused:\n" << batch.explain());
  check_same_bits(family, plain, all_of(results), [&](std::size_t i) {
    return family.operations[pairs[i].first] + " fused with " + family.operations[pairs[i].second];
  });
}

/// Ways in which the arguments 0, 1 and 2 come between two operations, `FIRST` and `SECOND`.
constexpr const char* meetings[] = {
    "MOVE a, x; MOVE b, number1; FIRST MOVE a, r; MOVE b, number0; SECOND",
    "MOVE a, x; MOVE b, number0; FIRST MOVE a, r; MOVE b, number1; SECOND",
    "MOVE a, x; MOVE b, number2; FIRST MOVE a, r; MOVE b, y; SECOND",
    "MOVE a, number2; MOVE b, number1; FIRST MOVE a, r; MOVE b, y; SECOND",
    "MOVE a, x; MOVE b, y; FIRST SELECT a, r, x, is_set1; SECOND",
    "MOVE a, x; MOVE b, y; @!is_set1 bra LABEL; FIRST MOVE a, r; LABEL: SECOND",
    "MOVE a, x; MOVE b, y; FIRST MOVE a, r; @!is_set1 bra LABEL; SECOND LABEL:",
    "MOVE a, x; MOVE b, y; FIRST @is_set0 STORE [place+OFFSET], r; @is_set0 ret; MOVE a, r; SECOND",
    ("MOVE a, x; LOAD b, [x_again+OFFSET]; FIRST MOVE kept, r; LOAD a, [x_again+OFFSET]; MOVE b, x; FIRST "
     "MOVE a, r; MOVE b, kept; SECOND"),
    ("MOVE a, x; MOVE b, y; mov.u32 round, 0; LABEL: .pragma \"nounroll\"; SECOND MOVE kept, r; MOVE a, x; "
     "FIRST MOVE a, r; add.u32 round, round, 1; setp.lt.u32 goes_on, round, rounds; "
     "@goes_on bra LABEL; MOVE r, kept;"),
};

std::string replaced(std::string text, std::initializer_list<std::pair<std::string, std::string>> words) {
  for (const auto& [word, replacement] : words) {
    for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + replacement.size())) {
      text.replace(at, word.size(), replacement);
    }
  }
  return text;
}

/// Kernels that each hold many meetings, with the integers that they are given.
class MeetingKernels {
 public:
  static constexpr std::size_t meetings_in_a_kernel = 48;
  static constexpr std::size_t kernels_in_a_module = 4;

  explicit MeetingKernels(const OperationFamily& family)
      : family_(family), inputs_(family, meetings_in_a_kernel) {
    // A kernel that leaves its rounding to the assembler is not baked at all.
    std::vector<std::string> operations;
    for (const std::string& operation : family.operations) {
      operations.push_back(
          std::regex_replace(operation, std::regex(R"(^(add|sub|mul)\.(f|sat))"), "$1.rn.$2"));
    }
    // One meeting can make the passes careful with its whole kernel,
    // so the pairs that never do are kept together.
    const std::regex sum("add|sub|fma");
    std::vector<Pair> pairs = pairs_of(family);
    std::stable_partition(pairs.begin(), pairs.end(), [&](const Pair& pair) {
      return std::regex_search(operations[pair.first] + operations[pair.second], sum);
    });
    for (const char* meeting : meetings) {
      for (const auto& [first, second] : pairs) {
        texts_.push_back(replaced(meeting, {{"FIRST", operations[first]}, {"SECOND", operations[second]}}));
      }
    }
    std::string kernels;
    for (std::size_t number = 0; number < size(); ++number) {
      kernels += kernel_text(number % kernels_in_a_module, family, body(number));
      if ((number + 1) % kernels_in_a_module != 0 && number + 1 < size()) continue;
      modules_.push_back(module_of(std::exchange(kernels, {})));
    }
    preload(modules_);
  }

  std::size_t size() const { return (texts_.size() + meetings_in_a_kernel - 1) / meetings_in_a_kernel; }

  Kernel operator[](std::size_t number) const {
    return {modules_[number / kernels_in_a_module], number % kernels_in_a_module};
  }

  template <class AnyKernel>
  void launch(const AnyKernel& kernel, Buffer<std::uint64_t>& results, Queue queue) const {
    kernel(shape().on(queue), results, inputs_.x, inputs_.y, 0, 1, 2);
  }

  static Buffer<std::uint64_t> room() { return Buffer<std::uint64_t>(Words(meetings_in_a_kernel * threads)); }

  void check(std::size_t first_kernel, const Words& plain, const Words& baked) const {
    check_same_bits(family_, plain, baked,
                    [&](std::size_t i) { return texts_.at(first_kernel * meetings_in_a_kernel + i); });
  }

 private:
  std::string body(std::size_t number) const {
    const std::string type = fmt::format(".b{}", family_.bits);
    std::string text = "ld.param.u32 rounds, [n2]; .reg .b64 x_at, y_at; mov.b64 y_at, source;";
    text += "ld.param.u64 x_at, [xs]; mad.wide.s32 x_at, i, 8, x_at;";
    text += ".reg .b64 x_again; ld.param.u32 k, [n0]; mad.wide.s32 x_again, k, 8, x_at;";
    for (int k = 0; k < 3; ++k) {
      text += fmt::format("ld.param.u32 k, [n{0}]; {1} MOVE number{0}, r;", k, family_.from_integer);
      if (k < 2) text += fmt::format("setp.ne.u32 is_set{}, k, 0;", k);
    }
    for (std::size_t i = 0; i < meetings_in_a_kernel && number * meetings_in_a_kernel + i < texts_.size();
         ++i) {
      text += replaced("\nLOAD x, [x_at+OFFSET]; LOAD y, [y_at+OFFSET];" +
                           texts_[number * meetings_in_a_kernel + i] + " STORE [place+OFFSET], r;",
                       {{"OFFSET", std::to_string(8 * i * threads)}, {"LABEL", fmt::format("label{}", i)}});
    }
    return replaced(text, {{"MOVE", "mov" + type},
                           {"SELECT", "selp" + type},
                           {"LOAD", "ld.global" + type},
                           {"STORE", "st.global" + type}});
  }

  const OperationFamily& family_;
  Inputs inputs_;
  std::vector<std::string> texts_;
  std::vector<Module> modules_;
};

void check_baked(const MeetingKernels& kernels, std::size_t first, std::size_t count) {
  std::vector<Buffer<std::uint64_t>> results;
  while (results.size() < count) results.push_back(MeetingKernels::room());
  const auto step = [&](Queue queue) {
    for (std::size_t i = 0; i < count; ++i) kernels.launch(kernels[first + i], results[i], queue);
  };
  const Stream stream;
  step(stream);
  const Words plain = all_of(results);
  Batch batch(stream, {.merge = false, .fuse = false, .dependent_launch = false, .tune = false});
  run_rewritten(batch, step);
  const std::string explanation = batch.explain();
  const std::regex baked("param_5=2");
  const auto remarks = std::distance(std::sregex_iterator(explanation.begin(), explanation.end(), baked), {});
  if (remarks < std::ssize(results)) FAIL("too little was baked:\n" << explanation);
  kernels.check(first, plain, all_of(results));
}

void check_baked_by_hand(const MeetingKernels& kernels, std::size_t number) {
  const BakedKernel baked(kernels[number], {{"param_3", 0}, {"param_4", 1}, {"param_5", 2}});
  CHECK_THAT(baked.refusal(), Catch::Matchers::Equals(""));
  Buffer<std::uint64_t> plain = MeetingKernels::room();
  Buffer<std::uint64_t> results = MeetingKernels::room();
  kernels.launch(kernels[number], plain, Queue());
  kernels.launch(baked, results, Queue());
  kernels.check(number, plain.to_host(), results.to_host());
}

}  // namespace

TEST_CASE("every pair of operations gives the same bits when fused") {
  SKIP_UNLESS(Device::current().capability() >= 80, "needs compute capability 8.0");
  constexpr std::size_t pairs_in_a_batch = 480;
  for (const OperationFamily& family : operation_families()) {
    std::string kernels;
    for (std::size_t i = 0; i < family.operations.size(); ++i) {
      kernels += kernel_text(i, family,
                             fmt::format("mov.b{0} a, x; mov.b{0} b, y; {1} st.global.b{0} [place], r;",
                                         family.bits, family.operations[i]));
    }
    const Module module = module_of(kernels);
    const std::vector<Pair> pairs = pairs_of(family);
    for (std::size_t first = 0; first < pairs.size(); first += pairs_in_a_batch) {
      check_fused(family, module,
                  std::span(pairs).subspan(first, std::min(pairs_in_a_batch, pairs.size() - first)));
    }
  }
}

TEST_CASE("every pair of operations gives the same bits when 0, 1 and 2 are baked between them") {
  SKIP_UNLESS(Device::current().capability() >= 80, "needs compute capability 8.0");
  constexpr std::size_t kernels_in_a_batch = 48;
  constexpr std::size_t kernels_baked_by_hand = 4;  // the driver compiles these one at a time
  for (const OperationFamily& family : operation_families()) {
    const MeetingKernels kernels(family);
    for (std::size_t first = 0; first < kernels.size(); first += kernels_in_a_batch) {
      check_baked(kernels, first, std::min(kernels_in_a_batch, kernels.size() - first));
    }
    for (std::size_t i = 0; i < kernels_baked_by_hand; ++i) {
      check_baked_by_hand(kernels, i * kernels.size() / kernels_baked_by_hand);
    }
  }
}
