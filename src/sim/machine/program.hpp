// A kernel and the functions that it calls, decoded once into operations on whole warps.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <ptxbind/error.hpp>

#include "ir/syntax/module.hpp"
#include "sim/machine/lanes.hpp"
#include "sim/machine/memory.hpp"

namespace ptxbind::sim {

class Warp;
struct Op;

/// A register of the warp, or one of the program's constants.
struct Slot {
  std::uint32_t index = 0;
  bool is_constant = false;
};

using Handler = void (*)(Warp& warp, const Op& op, Mask active);

/// One step. An instruction decodes to one or a few.
struct Op {
  Handler run = nullptr;
  Handler inner = nullptr;  ///< for a `run` that wraps or delays the real work
  std::optional<Slot> guard{};
  Mask guard_flip = 0;      ///< all lanes for `@!p`
  bool is_counted = false;  ///< true for one op of each instruction
  Space space = Space::generic;
  std::uint32_t detail = 0;     ///< the handler's own: a mode, a count or an index
  std::int64_t offset = 0;      ///< added to an address
  std::array<Slot, 9> slots{};  ///< the result or the address first
  const ir::Instruction* instruction = nullptr;
};

/// Where an argument or a result lives: in `slot`, or in local memory at the address in `slot` plus `offset`.
struct Place {
  Slot slot{};
  std::optional<std::uint32_t> offset{};
  std::uint32_t bytes = 0;
};

struct Signature {
  std::vector<Place> parameters{};
  std::vector<Place> results{};
};

/// A device function. Its registers are its own, so only recursion has to save them.
struct Routine {
  std::uint32_t entry = 0;
  std::uint32_t first_register = 0;
  std::uint32_t end_register = 0;
  Slot frame{};  ///< holds the address of its local variables
  std::uint32_t frame_bytes = 0;
  std::uint32_t frame_alignment = 16;
  Signature signature{};
};

struct Parameter {
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

struct Program {
  std::shared_ptr<const ir::Module> module;
  const ir::Function* kernel = nullptr;
  std::optional<Error> refusal;  ///< why it cannot be launched

  std::vector<Op> code;
  std::vector<Lanes> constants;
  std::vector<std::uint32_t> labels;  ///< positions in `code`
  std::vector<Signature> call_sites;
  std::map<Address, Routine> routines;  ///< by function pointer
  std::vector<Parameter> parameters;

  std::uint32_t register_count = 0;
  std::size_t parameter_bytes = 0;
  std::size_t frame_bytes = 0;
  std::size_t static_shared_bytes = 0;
  std::size_t dynamic_shared_offset = 0;
  Address lowest_shared_address = first_shared_address;  ///< lower if it uses the reserved part
  bool uses_heap = false;
  bool has_noncoherent_loads = false;
};

/// `kernel scale(float*, int)`, for messages.
std::string describe_kernel(const Program& program);

/// The instruction, its line in the PTX and its line in the source where that is known.
std::string describe(const Program& program, const ir::Instruction& instruction);

}  // namespace ptxbind::sim
