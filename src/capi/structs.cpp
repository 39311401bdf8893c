#include "capi/structs.hpp"

#include <cstring>
#include <map>
#include <mutex>
#include <set>

#include <ptxbind/ptxbind.h>

#include "base/immortal.hpp"
#include "capi/status.hpp"

namespace ptxbind::capi {
namespace {

/// The structs that generated files have declared. It keeps copies, since a plug-in may be closed.
struct StructRegistry {
  std::mutex mutex;  ///< guards both members
  std::set<std::string> names;
  std::map<std::string, const char*> by_c_name;

  const char* intern(const char* name) { return names.insert(name).first->c_str(); }
};

}  // namespace

HeldStruct::HeldStruct(std::string_view spelling) : c_name_(spelling) {
  std::erase(c_name_, ' ');
  constexpr std::string_view start = "sizeof(";
  if (c_name_.starts_with(start)) c_name_ = c_name_.substr(start.size(), c_name_.size() - start.size() - 1);
}

const char* HeldStruct::name() {
  if (const char* known = name_) return known;
  auto& registry = immortal<StructRegistry>();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.by_c_name.find(c_name_);
  if (name_ == nullptr && found != registry.by_c_name.end()) name_ = found->second;
  return name_;
}

bool HeldStruct::settle(const char* wanted) {
  if (name() == nullptr) {
    auto& registry = immortal<StructRegistry>();
    const std::lock_guard lock(registry.mutex);
    if (name_ == nullptr) name_ = registry.intern(wanted);
  }
  return std::strcmp(name_, wanted) == 0;
}

}  // namespace ptxbind::capi

using namespace ptxbind;
using namespace ptxbind::capi;

void ptxbind_struct_declare(const char* c_name, const char* name) {
  guarded([&] {
    std::string compact = given(c_name, "c_name");
    std::erase(compact, ' ');
    auto& registry = immortal<StructRegistry>();
    const std::lock_guard lock(registry.mutex);
    registry.by_c_name.emplace(compact, registry.intern(given(name, "name")));
  });
}
