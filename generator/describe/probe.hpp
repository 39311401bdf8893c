// Questions to the compiler about types. DWARF lacks their namespaces, alignment and traits, and the members
// of those that are only pointed to. So code is appended to the source that instantiates an empty kernel for
// each type: the facts come back in its mangled name, and the members in its parameter's DWARF.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "describe/dwarf.hpp"

namespace ptxbind::generator {

struct Facts {
  std::string name{};
  std::uint64_t size = 0;  ///< 0 for a type with no layout to mirror: incomplete, or with virtual functions
  std::uint64_t alignment = 1;
  bool trivially_copyable = false;
  bool converts_to_int = false;
  std::string underlying{};  ///< of an enum
  bool trivially_constructible = true;
  bool is_aggregate = true;
  const dwarf::Entry* entry = nullptr;
};

class Probe {
 public:
  // Expressions for types that are known only by where they occur.
  static std::string parameter_of(const std::string& kernel, std::size_t index);
  static std::string member_of(const std::string& type, const std::string& member);
  static std::string base_of(const std::string& type, const std::string& base);

  /// About the type, less its pointers, extents and qualifiers.
  /// Null until it is answered, or if it cannot be.
  const Facts* ask(const std::string& type);

  /// Whether a name with fewer template arguments means the same instance. False until it is answered.
  bool is_same_kernel(const std::string& instance, const std::string& shorter);

  bool was_withdrawn(const std::string& type) const;
  bool has_open_questions() const;

  /// The code to append. Empty if nothing was asked.
  std::string code() const;

  /// From the compiled code. The answers refer to `debug`.
  void read_answers(const ir::Module& module, const dwarf::DebugInfo& debug);

  /// After the code failed to compile: gives up the questions that the log blames, or else all open ones.
  void withdraw(std::string_view log);

 private:
  enum class State : std::uint8_t { open, answered, withdrawn };
  struct Question {
    std::string type;
    State state = State::open;
    Facts facts{};
  };

  std::map<std::string, std::size_t> numbers_;
  std::deque<Question> questions_;
};

}  // namespace ptxbind::generator
