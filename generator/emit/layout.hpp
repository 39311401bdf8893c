#pragma once

#include <string>

#include "emit/cpp_types.hpp"

namespace ptxbind::generator {

/// The members of a struct or union, declared so that each lands where the device has it.
struct RecordBody {
  std::string text{};
  bool packed = false;          ///< it needs `#pragma pack(1)`
  std::uint64_t alignment = 1;  ///< that the members alone give it
};

/// Plain members where those do, and otherwise packed ones between unnamed bit-fields.
RecordBody lay_out(const Definition& record, const CppTypes& types);

/// Members under the names that the mirror gives them, with those of anonymous unions and structs.
/// One whose name is not the source's counts as hidden.
std::vector<Member> named_members(const Definition& record, const CppTypes& types);

}  // namespace ptxbind::generator
