// PTX as plain data. Parsing and printing keep its meaning, not its comments or spacing.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace ptxbind::ir {

/// A PTX ISA version.
struct Version {
  int major = 0;
  int minor = 0;
  auto operator<=>(const Version&) const = default;  // NOLINT(modernize-use-nullptr): false alarm
};

enum class Space : std::uint8_t { reg, param, local, shared, global, constant, texture };
enum class Linkage : std::uint8_t { internal, visible, weak, common, external };

struct Operand {
  enum class Kind : std::uint8_t {
    name,     ///< register, special register (`%tid.x`), variable, function, label or `_`, plus `value` bytes
    integer,  ///< `value`
    float32,  ///< `0f...`: the bits are in `value`
    float64,  ///< `0d...` or a decimal literal: the bits are in `value`
    address,  ///< `[name+value]`; an absolute one has no name, and texture coordinates are in `elements`
    vector,   ///< `{a, b}`
    list,     ///< `(a, b)`, in a call
    pair,     ///< `a|b`
    applied,  ///< `name(element)+value` in an initialiser, as in `generic(x)+4` and `0xFF00(x)`
  };
  Kind kind = Kind::name;
  bool negated = false;  ///< `!p`
  std::string name{};
  std::int64_t value = 0;
  std::vector<Operand> elements{};
  bool operator==(const Operand&) const = default;
};

/// The `.loc` in force. `file` is a key of `Module::files`; 0 where the PTX has no line information.
struct SourcePosition {
  int file = 0;
  int line = 0;
  int column = 0;
  bool operator==(const SourcePosition&) const = default;
};

struct Instruction {
  std::string opcode{};                  ///< `ld`
  std::vector<std::string> modifiers{};  ///< `global`, `nc`, `L2::128B`, `f32`: in order, without dots
  std::vector<Operand> operands{};
  std::optional<Operand> guard{};  ///< `@p` or `@!p`
  int line = 0;                    ///< in the PTX text
  SourcePosition source{};

  bool has(std::string_view modifier) const;
};

/// A register, a range of registers, a parameter or a variable.
struct Variable {
  std::string name{};
  Space space = Space::reg;
  std::string type{};  ///< `b8`, `f32`, `pred`, `texref`
  Linkage linkage = Linkage::internal;
  std::uint32_t vector_width = 1;
  std::uint32_t declared_alignment = 0;     ///< 0 without `.align`; never the pointee's, which follows `.ptr`
  std::uint32_t register_count = 0;         ///< N of `%r<N>`, which declares `%r0` to `%r{N-1}`; otherwise 0
  std::vector<std::uint64_t> dimensions{};  ///< 0 for `[]` with no initialiser
  std::vector<Operand> initializer{};       ///< flat, in memory order; the rest is zero
  std::string attributes{};                 ///< as written: `.ptr .global .align 4`, `.attribute(.managed)`
  int line = 0;

  std::size_t size() const;  ///< in bytes
  std::size_t alignment() const;
};

struct Label {
  std::string name;
};

/// `.maxntid 256, 1, 1`, `.pragma "nounroll"`, `.branchtargets a, b`, `.callprototype ...`
struct Directive {
  std::string name{};                    ///< without its dot
  std::vector<std::string> arguments{};  ///< as written, split at top-level commas
  std::string label{};                   ///< the name that a prototype or a list of targets is given
};

/// A nested `{` or `}`. The parser makes every name unique in its function, so readers may ignore these.
enum class Scope : std::uint8_t { open, close };

using Statement = std::variant<Instruction, Label, Variable, Directive, Scope>;

struct Function {
  std::string name{};
  bool is_kernel = false;
  bool is_defined = false;  ///< false for a declaration
  Linkage linkage = Linkage::internal;
  std::vector<Variable> results{};
  std::vector<Variable> parameters{};
  std::vector<Directive> directives{};  ///< between the parameters and the body
  std::vector<Statement> body{};
  int line = 0;
};

/// A `.section` of debug data, with the text between its braces.
struct Section {
  std::string name;
  std::string text;
};

struct SourceFile {
  int index = 0;
  std::string path;
};

struct Module {
  Version version{};
  std::string target{};                       ///< `sm_90a`
  std::vector<std::string> target_options{};  ///< `debug`, `texmode_independent`
  int address_size = 64;
  std::vector<Variable> variables{};
  std::vector<Function> functions{};    ///< each once: a definition replaces its declaration
  std::vector<Directive> directives{};  ///< `.pragma`, `.alias`
  std::vector<SourceFile> files{};
  std::vector<Section> sections{};

  const Function* find_function(std::string_view name) const;
  const Variable* find_variable(std::string_view name) const;
};

/// The bytes of a fundamental type such as `f16x2`; 0 if the modifier is not one.
std::size_t type_size(std::string_view type);

/// As PTX spells them, without the dot. Internal linkage has no name.
std::string_view space_name(Space space);
std::string_view linkage_name(Linkage linkage);

}  // namespace ptxbind::ir
