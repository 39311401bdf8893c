#include "opt/variant.hpp"

namespace ptxbind::opt {
namespace {

constexpr std::uint32_t most_threads_in_one = 8;
constexpr std::uint32_t most_threads_in_a_vector = 4;

// Most kernels can spare these and still fill a multiprocessor.
constexpr std::size_t few_early_registers = 16;

// With any more, a multiprocessor holds fewer warps.
constexpr int register_steps[] = {128, 96, 80, 72, 64, 56, 48, 40, 32};
constexpr std::size_t caps_to_time = 2;

}  // namespace

ir::PipelineOptions Variant::options() const {
  ir::PipelineOptions options;
  const auto add_if = [&](bool is_wanted, const char* pass) {
    if (is_wanted) options.passes.emplace_back(pass);
  };
  add_if(bakes, "bake");
  add_if(bakes, "drop-stores");
  add_if(bakes, "spread");
  add_if(bakes, "tree");
  add_if(bakes, "prune");
  add_if(bakes, "simplify");
  add_if(bakes, "divide");
  add_if(reshapes, "reshape");
  add_if(hoists, "hoist");
  add_if(unrolls, "unroll");
  add_if(unrolls, "reuse");
  add_if(hoists || marks_read_only, "group");
  add_if(threads_in_one > 1, "coarsen");
  add_if(vectorizes, "vectorize");
  add_if(marks_read_only && !signal, "read-only");
  add_if(reverses, "reverse");
  add_if(registers != 0, "cap-registers");
  add_if(signal.has_value(), "dependent-launch");
  return options;
}

ir::Tuning Variant::tuning() const {
  ir::Tuning tuning{threads_in_one, vectorizes, registers};
  if (!hoists) tuning.early_registers = few_early_registers;
  tuning.block_threads = block_threads;
  return tuning;
}

std::string to_string(const Variant& variant) {
  std::string text = variant.bakes ? "baked" : "plain";
  if (variant.marks_read_only) text = variant.hoists ? "hoisted" : "grouped";
  if (variant.unrolls) text += ", unrolled";
  if (variant.reshapes) text += ", reshaped";
  if (variant.threads_in_one > 1) text += fmt::format(", {} in one", variant.threads_in_one);
  if (variant.vectorizes) text += ", vectors";
  if (variant.registers != 0) text += fmt::format(", {} registers", variant.registers);
  return text;
}

std::vector<Variant> variants_to_time() {
  std::vector<Variant> variants{
      {.hoists = true, .threads_in_one = 4},
      {.hoists = true, .threads_in_one = 2},
      {.hoists = true},
      {.hoists = true, .reshapes = true, .threads_in_one = 2, .vectorizes = true},
      {.hoists = true, .reshapes = true},
      {},
      {.unrolls = true},
  };
  for (Variant& variant : variants) variant.bakes = variant.marks_read_only = true;
  return variants;
}

std::vector<Variant> refinements(const Variant& fastest, const Measurement& measurement) {
  if (!fastest.bakes) return {};
  std::vector<Variant> variants;
  const auto add = [&]() -> Variant& { return variants.emplace_back(fastest); };
  add().reshapes = !fastest.reshapes;
  if (fastest.hoists) {
    if (fastest.threads_in_one < (fastest.vectorizes ? most_threads_in_a_vector : most_threads_in_one))
      add().threads_in_one *= 2;
    if (fastest.threads_in_one > 2) add().threads_in_one /= 2;
    if (fastest.threads_in_one > 1 && fastest.threads_in_one <= most_threads_in_a_vector)
      add().vectorizes = !fastest.vectorizes;
  }
  if (fastest.registers != 0) return variants;
  const std::size_t end = variants.size() + caps_to_time;
  for (const int cap : register_steps) {
    // A cap that takes away over a third only makes the kernel spill.
    if (cap < measurement.registers && 3 * cap >= 2 * measurement.registers && variants.size() < end)
      add().registers = cap;
  }
  return variants;
}

}  // namespace ptxbind::opt
