#include "capi/structs.hpp"

#include <functional>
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
  std::set<std::string, std::less<>> names;
  std::map<std::string, const char*> by_c_name;
};

/// Complex numbers count as their vectors.
std::string_view common_name(std::string_view name) {
  if (name.ends_with("::complex<float>")) return "float2";
  return name.ends_with("::complex<double>") ? "double2" : name;
}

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

bool HeldStruct::settle(std::string_view wanted) {
  wanted = common_name(wanted);
  if (const char* known = name(); known != nullptr && known == wanted) return true;
  auto& registry = immortal<StructRegistry>();
  const std::lock_guard lock(registry.mutex);
  const auto declared = registry.names.find(wanted);
  // Files from 0.1.0 declare none, and their programs may use one buffer for several structs.
  if (declared == registry.names.end()) return true;
  if (name_ == nullptr) name_ = declared->c_str();
  return name_ == declared->c_str();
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
    registry.by_c_name.emplace(compact,
                               registry.names.emplace(common_name(given(name, "name"))).first->c_str());
  });
}
