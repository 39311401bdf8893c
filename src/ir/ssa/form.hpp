// All that an operation is apart from its values. Operations that are spelled alike share one form.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/syntax/module.hpp"
#include "ir/syntax/opcodes.hpp"

namespace ptxbind::ir {

class Form {
 public:
  /// `layout` has one letter for each part of the operands, in order:
  ///
  ///     r  a result            i  an input        !  negates the next input
  ///     +  an input and a constant offset         [  the same as an address, up to `]`
  ///     {} a vector            () a call's list   <> a pair, as in `p|q`
  ///     '.x' a selector of the part before
  Form(std::string name, std::vector<std::string> words, std::string layout);

  Opcode opcode() const { return opcode_; }
  Category category() const { return category_; }

  /// The first and the last type that are spelled. They differ in a conversion.
  Type type() const { return type_; }
  Type source_type() const { return source_type_; }
  bool has_floats() const { return has_floats_; }

  /// Of the address; empty if that is generic.
  std::optional<Space> space() const { return space_; }

  bool has(Modifier modifier) const { return (modifiers_ >> static_cast<unsigned>(modifier) & 1) != 0; }
  bool has_any(std::initializer_list<Modifier> modifiers) const;
  std::size_t lanes() const;  ///< 4 for `.v4`

  const std::string& name() const { return name_; }
  const std::vector<std::string>& words() const { return words_; }  ///< every modifier, known or not
  const std::string& layout() const { return layout_; }
  std::string spelling() const;  ///< `ld.global.f32`

  std::shared_ptr<const Form> with(Modifier modifier) const;
  std::shared_ptr<const Form> with_opcode(Opcode opcode, Modifier removed) const;

 private:
  Category find_category() const;

  std::string name_;
  std::vector<std::string> words_;
  std::string layout_;
  Opcode opcode_;
  Category category_ = Category::unknown;
  Type type_ = Type::none;
  Type source_type_ = Type::none;
  bool has_floats_ = false;
  std::optional<Space> space_;
  std::uint64_t modifiers_ = 0;
};

}  // namespace ptxbind::ir
