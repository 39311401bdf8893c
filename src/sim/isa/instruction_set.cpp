#include "sim/isa/instruction_set.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "sim/isa/decoder.hpp"
#include "sim/split.hpp"

namespace ptxbind::sim {
namespace {

// Opcodes that PTX has and the simulator does not run.
constexpr std::string_view unsimulated_opcodes[] = {"clusterlaunchcontrol",
                                                    "fabric",
                                                    "getctarank",
                                                    "istypep",
                                                    "ldmatrix",
                                                    "mapa",
                                                    "mma",
                                                    "movmatrix",
                                                    "multimem",
                                                    "setmaxnreg",
                                                    "stackrestore",
                                                    "stacksave",
                                                    "stmatrix",
                                                    "suld",
                                                    "suq",
                                                    "sured",
                                                    "sust",
                                                    "tcgen05",
                                                    "tensormap",
                                                    "tex",
                                                    "tld4",
                                                    "txq",
                                                    "vabsdiff",
                                                    "vabsdiff2",
                                                    "vadd",
                                                    "vadd2",
                                                    "vadd4",
                                                    "vavrg2",
                                                    "vavrg4",
                                                    "vmad",
                                                    "vmax",
                                                    "vmax2",
                                                    "vmax4",
                                                    "vmin",
                                                    "vmin2",
                                                    "vmin4",
                                                    "vset",
                                                    "vset2",
                                                    "vset4",
                                                    "vshl",
                                                    "vshr",
                                                    "vsub",
                                                    "vsub2",
                                                    "vsub4",
                                                    "wgmma",
                                                    "wmma"};

/// The opcode, the other modifiers in alphabetical order, then the types as written.
std::string canonical_name(std::string_view name) {
  std::vector<std::string_view> parts = split(name, '.');
  const auto types = std::stable_partition(parts.begin() + 1, parts.end(),
                                           [](std::string_view part) { return !parse_type(part); });
  std::sort(parts.begin() + 1, types);
  std::string canonical(parts.front());
  for (auto part = parts.begin() + 1; part != parts.end(); ++part)
    canonical.append(".").append(part < types ? std::string(*part) : parse_type(*part)->name);
  return canonical;
}

}  // namespace

const InstructionSet& InstructionSet::get() {
  // Never destroyed: a static destructor of the host program may still launch a kernel.
  static const InstructionSet* const instance = [] {
    auto* set = new InstructionSet;
    for (const auto define : {define_integer, define_bits, define_floating, define_half, define_compare,
                              define_convert, define_move, define_load_store, define_atomic,
                              define_memory_barrier, define_collective, define_control}) {
      define(*set);
    }
    return set;
  }();
  return *instance;
}

void InstructionSet::add(std::string_view name, Form form) {
  forms_[canonical_name(name)] = std::move(form);
  if (!name.starts_with('_'))
    decoders_.try_emplace(std::string(name.substr(0, name.find('.'))), decode_arithmetic);
}

void InstructionSet::decode_with(std::string_view opcode, Decode decode) {
  decoders_[std::string(opcode)] = decode;
}

const Form* InstructionSet::find_form(std::string_view name) const {
  const auto found = forms_.find(canonical_name(name));
  return found == forms_.end() ? nullptr : &found->second;
}

InstructionSet::Decode InstructionSet::find_decoder(const std::string& opcode) const {
  const auto found = decoders_.find(opcode);
  return found == decoders_.end() ? nullptr : found->second;
}

bool is_ptx_opcode(const std::string& opcode) {
  return InstructionSet::get().find_decoder(opcode) != nullptr ||
         std::ranges::find(unsimulated_opcodes, opcode) != std::end(unsimulated_opcodes);
}

}  // namespace ptxbind::sim
