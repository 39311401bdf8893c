// Gives each name in a kernel and its functions a register, an address or a label.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "sim/isa/loaded_module.hpp"

namespace ptxbind::sim {

// The first registers of every warp belong to the decoder.
inline constexpr Slot discarded{0};
inline constexpr Slot carry_flag{1};
inline constexpr std::uint32_t first_temporary = 2;
inline constexpr std::uint32_t first_named_register = 24;

/// A variable or a function. Its generic address is the value of `base` plus `offset`.
struct Location {
  Space space = Space::global;
  Slot base{};
  std::int64_t offset = 0;
  std::uint32_t bytes = 0;
};

class Symbols {
 public:
  Symbols(const LoadedModule& module, Program& program);

  /// Declares a function's names in place of the last one's, and lays out its frame.
  Routine enter(const ir::Function& function);
  const ir::Function& function() const { return *function_; }

  /// Places dynamic shared memory, once every static variable is known.
  void finish();

  Slot constant(Bits value);
  std::optional<Slot> find_register(const std::string& name);
  /// 1 for anything but a whole vector register.
  std::uint32_t vector_width(const std::string& name) const;
  bool is_predicate(const std::string& name) const;
  std::optional<Location> find_location(const std::string& name);
  const ir::Function* find_function(const std::string& name) const;

  /// Where a register or a `.param` variable lives.
  std::optional<Place> find_place(const std::string& name);

  /// An index into the program's labels.
  std::uint32_t label(const std::string& name) const;
  const std::vector<std::string>& branch_targets(const std::string& name) const;

 private:
  void declare(const ir::Variable& variable, Routine& routine);
  void declare_kernel_parameter(const ir::Variable& parameter);
  Location place_shared(const ir::Variable& variable);
  const ir::Variable* register_declaration(const std::string& name) const;

  const LoadedModule& module_;
  Program& program_;
  std::unordered_map<Bits, Slot> constants_;
  std::unordered_map<const ir::Variable*, Location> shared_;
  Slot dynamic_shared_;
  std::size_t dynamic_alignment_ = 16;

  // Of the current function.
  const ir::Function* function_ = nullptr;
  std::unordered_map<std::string, const ir::Variable*> declared_;
  std::unordered_map<std::string, const ir::Variable*> register_ranges_;
  std::unordered_map<std::string, Slot> registers_;
  std::unordered_map<std::string, Location> locations_;
  std::unordered_map<std::string, std::uint32_t> labels_;
  std::unordered_map<std::string, const ir::Directive*> target_lists_;
};

}  // namespace ptxbind::sim
