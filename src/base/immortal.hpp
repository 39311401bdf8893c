#pragma once

namespace ptxbind {

/// The process's one `T`. It is never destroyed, so the destructors of a program's statics can still use it.
template <class T>
T& immortal() {
  static T* const instance = new T();
  return *instance;
}

}  // namespace ptxbind
