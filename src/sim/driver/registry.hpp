#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <unordered_map>

#include "sim/machine/refuse.hpp"

namespace ptxbind::sim {

/// Handles are numbers that are never reused, so a stale or a made-up one is refused instead of followed.
inline std::uintptr_t next_handle() {
  static std::uintptr_t last = 0x10000;
  return last += 16;
}

template <class Handle, class Object>
class Registry {
 public:
  explicit Registry(const char* kind) : kind_(kind) {}

  Handle add(std::shared_ptr<Object> object) {
    return objects_.emplace(std::bit_cast<Handle>(next_handle()), std::move(object)).first->first;
  }
  Handle add(Object object) { return add(std::make_shared<Object>(std::move(object))); }

  Object& operator[](Handle handle) const {
    const auto found = objects_.find(handle);
    if (found == objects_.end())
      refuse(Status::invalid_handle, "{:#x} is not a live {}", std::bit_cast<std::uintptr_t>(handle), kind_);
    return *found->second;
  }

  void remove(Handle handle) {
    (*this)[handle];
    objects_.erase(handle);
  }

  template <class Context>
  void remove_all_in(const Context& context) {
    std::erase_if(objects_, [&](const auto& entry) { return entry.second->context == &context; });
  }

  bool contains(Handle handle) const { return objects_.contains(handle); }
  std::size_t size() const { return objects_.size(); }

 private:
  const char* kind_;
  std::unordered_map<Handle, std::shared_ptr<Object>> objects_;
};

}  // namespace ptxbind::sim
