// How C spells the device's types, and its mirrors of them.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "emit/cpp_types.hpp"
#include "emit/host_headers.hpp"

namespace ptxbind::generator {

/// C has one scope, so `fluid::advect<float*, 3>` becomes `kernels_fluid_advect_float_ptr_3`.
std::string c_name(const std::string& root, const std::string& source_name);

class CTypes {
 public:
  /// The names of the mirrors and their enumerators join `taken`.
  CTypes(const Description& description, std::string root, const HostHeaders& host,
         std::set<std::string>& taken);

  /// Of a value or an array's element, as stored in memory. Defines the mirror if that is its first use.
  std::string spell(const Type& type);

  /// Those of every type spelled so far, each after the ones that it needs.
  const std::string& mirrors() const { return mirrors_; }

  /// The name in the source of every record spelled so far, by its name in C.
  const std::map<std::string, std::string>& structs() const { return structs_; }

 private:
  std::string defined(std::size_t index);
  std::string from_host(std::size_t index);
  std::string mirror(const Definition& definition, const std::string& fingerprint);
  std::string enumeration(const Definition& definition, const std::string& name);
  std::string record(const Definition& definition, const std::string& name);
  Definition respelled(Definition record, Description& unnamed);
  Type respelled(Type type, Description& unnamed);

  CppTypes source_;
  std::string root_;
  const HostHeaders& host_;
  std::set<std::string>& taken_;
  std::map<std::string, std::string> names_;  ///< of the mirrors, by fingerprint
  std::map<std::string, std::string> structs_;
  std::string mirrors_;
};

}  // namespace ptxbind::generator
