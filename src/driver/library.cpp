#include "driver/library.hpp"

#include <cstdlib>
#include <string_view>

#include "driver/api.hpp"
#include "driver/lifetime.hpp"

namespace ptxbind::driver {
namespace {

// An eager driver would also load the library at once. When a lazy one compiles is not documented, and has
// been measured from this version on.
bool compiles_libraries_without_loading() {
  constexpr int first_measured_version = 13000;
  const char* data_loading = std::getenv("CUDA_MODULE_DATA_LOADING");
  int mode = 0;
  return api().version >= first_measured_version &&
         api().cuModuleGetLoadingMode.attempt(&mode) == cuda::Status::success &&
         mode == cuda::module_lazy_loading &&
         (data_loading == nullptr || std::string_view(data_loading) == "LAZY");
}

}  // namespace

std::unique_ptr<Library> Library::compile(const std::string& ptx) {
  if (!compiles_libraries_without_loading()) return nullptr;
  const RelaxedCapture relaxed;
  cuda::Library handle = nullptr;
  const cuda::Status status =
      api().cuLibraryLoadData.attempt(&handle, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  renew_exit_watch();
  return status == cuda::Status::success ? std::make_unique<Library>(handle) : nullptr;
}

Library::~Library() {
  if (is_off_limits()) return;
  const RelaxedCapture relaxed;
  api().cuLibraryUnload.attempt(handle_);
}

LoadResult Library::load() const {
  cuda::Module module = nullptr;
  const cuda::Status status = api().cuLibraryGetModule.attempt(&module, handle_);
  return load_result(module, status);
}

}  // namespace ptxbind::driver
