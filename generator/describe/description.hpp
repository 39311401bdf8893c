// What a module offers to the host, in no particular host language.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <ptxbind/value_type.hpp>

namespace ptxbind::generator {

struct Type {
  enum class Kind : std::uint8_t {
    opaque,   ///< `void`, or bytes with no host type
    builtin,  ///< a number, or one of CUDA's vectors
    pointer,
    array,
    defined,  ///< a struct, union or enum of the source
  };

  Kind kind = Kind::opaque;
  ValueType::Kind value_kind = ValueType::Kind::untyped;  ///< for an array, its element's
  bool is_const = false;
  std::uint64_t size = 0;
  std::uint64_t alignment = 1;
  std::string name{};                     ///< as the source spells it, unless it is a pointer or an array
  std::string host_name{};                ///< of a builtin, in C++
  std::shared_ptr<const Type> element{};  ///< of a pointer or an array
  std::uint64_t count = 0;                ///< of an array
  std::size_t definition = 0;             ///< index into Description::definitions
};

struct TemplateArgument {
  Type type{};
  std::string value{};  ///< a literal of that type; empty if the type itself is the argument
};

struct Name {
  std::string source{};  ///< whole: `fluid::advect<float, 3>`
  std::vector<std::string> namespaces{};
  /// `advect`. Takes in outer classes, and template arguments that the host cannot spell: `Outer_Inner`.
  std::string identifier{};
  std::optional<std::vector<TemplateArgument>> arguments{};
};

struct Member {
  std::string name{};  ///< empty for an anonymous struct or union
  Type type{};
  std::uint64_t bit_offset = 0;
  std::uint64_t bit_width = 0;  ///< 0 unless it is a bit-field
  bool hidden = false;          ///< a base's, whose name in the source means another member

  std::uint64_t bits() const { return bit_width > 0 ? bit_width : 8 * type.size; }
};

struct Enumerator {
  std::string name;
  std::uint64_t bits;
};

struct Definition {
  enum class Kind : std::uint8_t { structure, union_, enumeration, scoped_enumeration, incomplete };

  /// What a new value holds. It is unknown where constructors decide in a way that we cannot follow.
  enum class Start : std::uint8_t { uninitialized, known, unknown };

  Kind kind = Kind::structure;
  Name name{};  ///< empty for a type that is written out where it is used
  std::uint64_t size = 0;
  std::uint64_t alignment = 1;
  bool trivially_copyable = true;
  std::vector<Member> members{};  ///< those of its bases too
  Type underlying{};              ///< of an enum
  std::vector<Enumerator> enumerators{};
  std::optional<std::size_t> outer{};  ///< the class that it is nested in
  Start start = Start::uninitialized;
  std::string initial_bytes{};   ///< if it starts with known values
  bool refuses_lists = false;    ///< a constructor, perhaps of a part, may read a list in braces otherwise
  bool takes_one_value = false;  ///< in another's list, one value may stand for several of its members
  bool has_base = false;         ///< that has members
  bool is_packed = false;        ///< or a base of it is

  bool is_enum() const { return kind == Kind::enumeration || kind == Kind::scoped_enumeration; }
  bool is_unnamed() const { return name.source.empty(); }
};

struct Parameter {
  std::string name{};  ///< may be empty, or repeat in a pack
  Type type{};
  std::string go_type{};  ///< in the cuda2go wrapper that it was read from
};

struct Kernel {
  Name name{};
  std::vector<std::string> symbols{};  ///< in each image; empty where the image lacks it
  std::vector<Parameter> parameters{};
  std::string refusal{};                           ///< why it cannot be launched safely; empty if it can
  std::string declaration{};                       ///< as the source has it; empty if that is not known
  std::vector<std::string> template_parameters{};  ///< their names, as far as they are known
  /// A call that gives fewer template arguments than this would mean another instance in the source.
  std::size_t required_template_arguments = 0;
  std::size_t default_arguments = 0;
  std::string go_function{};  ///< in the cuda2go wrapper that it was read from
};

struct Variable {
  Name name{};
  std::vector<std::string> symbols{};
  Type type{};
};

struct Description {
  std::vector<Definition> definitions{};
  std::vector<Kernel> kernels{};
  std::vector<Variable> variables{};
  std::vector<std::string> warnings{};
};

}  // namespace ptxbind::generator
