// PTX that is compiled as a whole program, and still holds up no launch meanwhile. The linker compiles
// relocatable code, which takes more registers and made some kernels a third slower.
#pragma once

#include <memory>
#include <string>

#include "driver/jit.hpp"

namespace ptxbind::driver {

class Library {
 public:
  /// Compiles, and waits for no kernel. Null if the driver cannot do that in this way, or rejects the text.
  static std::unique_ptr<Library> compile(const std::string& ptx);

  explicit Library(cuda::Library handle) : handle_(handle) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  /// Into the current context. The library owns the module.
  LoadResult load() const;

 private:
  cuda::Library handle_;
};

}  // namespace ptxbind::driver
