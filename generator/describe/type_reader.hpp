// Types from DWARF, completed by the probe's answers.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "describe/description.hpp"
#include "describe/dwarf.hpp"
#include "describe/probe.hpp"
#include "describe/scopes.hpp"

namespace ptxbind::generator {

/// While the probe has open questions the results are drafts: compile its code and read again.
class TypeReader {
 public:
  /// Adds to `definitions`.
  TypeReader(const dwarf::DebugInfo& debug, const Scopes& scopes, Probe& probe,
             std::vector<Definition>& definitions);

  /// `expression` is C++ for the same type, with which to ask about it.
  Type read(const dwarf::Entry* entry, const std::string& expression);

  /// Of a kernel or a variable.
  Name read_name(const std::string& qualified);

 private:
  Type read_array(const dwarf::Entry& entry, const std::string& expression);
  Type read_defined(const dwarf::Entry& entry, const std::string& expression);
  Type read_unnamed(const dwarf::Entry& entry, const std::string& expression);
  Type define(const Facts& facts, const std::string& expression);
  std::optional<Type> find(const std::string& spelling);
  /// Notes in `whole` what it learns of the bases.
  std::vector<Member> read_members(const dwarf::Entry& record, const std::string& expression,
                                   Definition& whole);
  void remove_overlaps(std::vector<Member>& members);
  Name read_name(const std::string& qualified, std::optional<std::size_t>& outer);
  Type type_of(std::size_t index) const;

  const dwarf::DebugInfo& debug_;
  const Scopes& scopes_;
  Probe& probe_;
  std::vector<Definition>& definitions_;
  std::map<std::string, std::size_t> by_name_;
  std::set<const dwarf::Entry*> entered_;  ///< of the types with no facts
  int depth_ = 0;
};

}  // namespace ptxbind::generator
