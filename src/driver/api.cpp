#include "driver/api.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>

#include <fmt/core.h>

#include "base/immortal.hpp"
#include "base/oldest_driver.hpp"
#include "base/settings.hpp"
#include "driver/lifetime.hpp"

namespace ptxbind::driver {

std::atomic<const cuda::Api*> loaded_api{nullptr};

namespace {

using cuda::Status;

constexpr std::string_view simulator_advice = "To run on the simulated GPU, set PTXBIND_DRIVER=sim.";

bool wants_simulator() {
  const std::string_view choice = setting("PTXBIND_DRIVER");
  return choice == "sim" || choice.starts_with("sim:");
}

/// Beside this library when installed, and in `sim/` below it in a build tree.
std::string simulator_path() {
  constexpr const char* file = "libptxbind-sim.so";
  Dl_info self{};
  dladdr(&loaded_api, &self);
  const std::string_view path = self.dli_fname != nullptr ? self.dli_fname : "";
  for (const char* folder : {"", "sim/"}) {
    std::string candidate = fmt::format("{}{}{}", path.substr(0, path.rfind('/') + 1), folder, file);
    if (access(candidate.c_str(), R_OK) == 0) return candidate;
  }
  return file;
}

/// The file that the loader found for a name such as `libcuda.so.1`, and where it leads if it is a link.
std::string file_of(void* handle) {
  const link_map* loaded = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, &loaded);
  const std::filesystem::path found = loaded->l_name;
  std::error_code error;
  const std::filesystem::path real = canonical(found, error);
  return error || real == found ? found.string() : fmt::format("{} ({})", found.string(), real.string());
}

std::string describe_version(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string describe_with(const cuda::Api& calls, Status status) {
  const char* detail = nullptr;
  calls.cuGetErrorString.attempt(status, &detail);
  return fmt::format("{} ({}){}{}", cuda::name_of(status), static_cast<int>(status),
                     detail != nullptr ? ": " : "", detail != nullptr ? detail : "");
}

[[noreturn]] void fail_to_start(const cuda::Api& calls, Status status, const std::string& library) {
  const auto problem = [&](const std::string& cause, std::string_view remedy) {
    return Unavailable(cause, fmt::format("{} {}", remedy, simulator_advice), calls.version, status);
  };
  switch (status) {
    case Status::stub_library:
      throw problem(fmt::format("{} is the CUDA toolkit's stub, which is only for linking", library),
                    "Take its folder off the library path, and install the NVIDIA driver.");
    case Status::no_device:
      throw problem("the CUDA driver finds no device",
                    "Check nvidia-smi and CUDA_VISIBLE_DEVICES, and that a container was given the GPU.");
    case Status::system_driver_mismatch:
    case Status::compat_not_supported:
      throw problem(
          fmt::format("{} does not match the NVIDIA kernel module: {}", library,
                      describe_with(calls, status)),
          "Reboot after a driver update, or take the CUDA compatibility package off the library path.");
    default:
      throw Unavailable(fmt::format("the CUDA driver did not start: {}", describe_with(calls, status)),
                        wants_simulator() ? "Check PTXBIND_DRIVER." : "Check that nvidia-smi works.",
                        calls.version, status);
  }
}

cuda::Api open_driver() {
  void* handle = dlopen(library_name().c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    throw Unavailable(fmt::format("no CUDA driver: {}", dlerror()),
                      setting("PTXBIND_DRIVER").empty()
                          ? fmt::format("Install the NVIDIA driver. {}", simulator_advice)
                          : "Set PTXBIND_DRIVER to sim or a driver's path, or unset it.",
                      0);
  }
  const std::string library = file_of(handle);
  cuda::Api calls;
  const auto bind = [&](auto& call, const char* symbol) {
    call.function = reinterpret_cast<decltype(call.function)>(dlsym(handle, symbol));
  };
  bind(calls.cuDriverGetVersion, "cuDriverGetVersion");
  if (!calls.cuDriverGetVersion) {
    throw Unavailable(library + " is not a CUDA driver",
                      "Set PTXBIND_DRIVER to sim or a driver's path, or unset it.", 0);
  }
  Status status = calls.cuDriverGetVersion.attempt(&calls.version);
  if (status == Status::success && calls.version < cuda::oldest_driver_version) {
    throw Unavailable(
        fmt::format("the driver is for CUDA {}, which is older than any that ptxbind supports",
                    describe_version(calls.version)),
        fmt::format("Update it to one for CUDA {} or later.", describe_version(cuda::oldest_driver_version)),
        calls.version, Status::not_supported);
  }
#define PTXBIND_X(name, symbol, since, parameters) \
  if (since <= std::max(calls.version, cuda::oldest_driver_version)) bind(calls.name, #symbol);
  PTXBIND_CUDA_CALLS(PTXBIND_X)
#undef PTXBIND_X
  if (status == Status::success) status = calls.cuInit.attempt(0);
  if (status != Status::success) fail_to_start(calls, status, library);
  return calls;
}

}  // namespace

std::string library_name() {
  if (wants_simulator()) return simulator_path();
  const std::string_view choice = setting("PTXBIND_DRIVER");
  return std::string(choice.empty() ? "libcuda.so.1" : choice);
}

const cuda::Api& load_api() {
  if (is_forked_child()) {
    throw Unavailable("CUDA cannot be used in a process that was forked after its first use",
                      "Fork before using the GPU, or start the child with exec.", 0, Status::not_initialized);
  }
  static constinit std::mutex mutex;
  const std::lock_guard lock(mutex);
  auto& calls = immortal<cuda::Api>();
  if (loaded_api == nullptr) {
    calls = open_driver();
    watch_process([] { loaded_api = nullptr; });
    loaded_api = &calls;
  }
  return calls;
}

std::string describe(Status status) { return describe_with(api(), status); }

void fail_with(Status status, std::string_view what) {
  const char* advice = cuda::is_kernel_fault(status) && setting("PTXBIND_SYNC") != "1"
                           ? "\nA kernel faulted, now or earlier. Run with PTXBIND_SYNC=1 to find which."
                           : "";
  throw Error(fmt::format("{} failed: {}{}", what, describe(status), advice), static_cast<int>(status));
}

bool is_capturing(cuda::Stream stream) {
  int status = cuda::capture_status_none;
  api().cuStreamIsCapturing(stream, &status);
  return status != cuda::capture_status_none;
}

bool is_done(Status status, std::string_view query) {
  if (status != Status::success && status != Status::not_ready) fail_with(status, query);
  return status == Status::success;
}

}  // namespace ptxbind::driver
