// How the host's C++ spells the device's types.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "describe/description.hpp"

namespace ptxbind::generator {

class CppTypes {
 public:
  /// A type whose name is among `host_words` is the user's own, and every other is mirrored within `root`.
  CppTypes(const Description& description, std::string root, const std::set<std::string>& host_words);

  const std::vector<Definition>& definitions() const { return definitions_; }
  bool is_from_host(std::size_t definition) const { return places_[definition].from_host; }

  /// Changes with the layout of the type or of any that it reaches. Mirrors that agree on it are one type.
  const std::string& fingerprint(std::size_t definition) const { return places_[definition].fingerprint; }

  /// `kernels::fluid`
  std::string namespace_of(const Name& name) const;

  /// As it is declared. A template's instance has no arguments if it cannot share a
  /// declaration with the others.
  const Name& name_of(std::size_t definition) const { return places_[definition].name; }

  std::string qualified(std::size_t definition) const;

  /// As stored in memory, where a pointer is a DevicePointer. With a name, the declaration of it.
  std::string stored(const Type& type, const std::string& name = {}) const;

  /// `float*` or `3`
  std::string argument(const TemplateArgument& argument) const;

  /// `<float*, 3>`; empty unless it is a template's instance.
  std::string arguments(const Name& name) const;

  /// `class` or `int`
  std::string template_parameter(const TemplateArgument& argument) const;

  /// `template <class, int...>`. The end is a pack, since one instance cannot show that it is not.
  std::string class_template_head(const Name& name) const;

 private:
  struct Place {
    Name name{};
    bool from_host = false;
    std::string fingerprint{};
  };

  bool is_in_host_header(const Type& type, const std::set<std::string>& host_words) const;
  void serialize(const Type& type, std::set<std::size_t>& seen, std::string& text) const;

  const std::vector<Definition>& definitions_;
  std::string root_;
  std::vector<Place> places_;
};

/// `[4][2]` for an array, and otherwise nothing.
std::string extents_of(const Type& type);

}  // namespace ptxbind::generator
