#include "sim/driver/entry.hpp"

#include <cstdlib>
#include <mutex>

#include "base/immortal.hpp"
#include "sim/hooks.hpp"

namespace ptxbind::sim {
namespace {

struct CallFacts {
  std::string_view name;
  int first_version;
};

constexpr CallFacts calls[] = {
#define PTXBIND_X(name, symbol, version, parameters) {#name, version},
    PTXBIND_CUDA_CALLS(PTXBIND_X)
#undef PTXBIND_X
};

// Kernels run under the lock too. They use all the cores by themselves, and need no lock of their own.
struct Library {
  std::mutex mutex;
  std::optional<Driver> driver;
  bool is_initialized = false;
  std::array<std::uint64_t, std::size(calls)> counts{};
};

struct Injection {
  unsigned countdown = 0;
  Status status = Status::success;
  const char* failed_call = nullptr;
};

struct LastError {
  Status status = Status::success;
  std::array<char, 4096> text{};
};

thread_local Injection injection;
thread_local LastError last_error;

Status remember(Status status, std::string_view text) {
  last_error.status = status;
  last_error.text[text.copy(last_error.text.data(), last_error.text.size() - 1)] = '\0';
  return status;
}

Driver& admit(Library& library, Call call) {
  const CallFacts& facts = calls[static_cast<std::size_t>(call)];
  ++library.counts[static_cast<std::size_t>(call)];
  if (injection.countdown != 0 && --injection.countdown == 0) {
    injection.failed_call = facts.name.data();
    refuse(injection.status, "the simulator was told to fail this call");
  }
  if (!library.driver) {
    const char* setting = secure_getenv("PTXBIND_DRIVER");
    library.driver.emplace(parse_options(setting != nullptr ? setting : ""));
  }
  const Options& options = library.driver->options;
  if (call == Call::cuInit) {
    if (options.capabilities.empty()) refuse(Status::no_device, "the simulator was asked for no devices");
    library.is_initialized = true;
  }
  if (!library.is_initialized && call != Call::cuDriverGetVersion)
    refuse(Status::not_initialized, "cuInit has not succeeded");
  if (facts.first_version > options.cuda.value)
    refuse(Status::not_supported, "a CUDA {} driver has no {}", image::to_string(options.cuda), facts.name);
  return *library.driver;
}

template <class Query>
auto inspect(const Query& query) {
  auto& library = immortal<Library>();
  const std::lock_guard lock(library.mutex);
  return query(library);
}

}  // namespace

Status serve_erased(Call call, const std::function<void(Driver&)>& body) {
  auto& library = immortal<Library>();
  const std::lock_guard lock(library.mutex);
  try {
    body(admit(library, call));
    return Status::success;
  } catch (const Error& error) {
    return remember(error.status() != 0 ? static_cast<Status>(error.status()) : Status::unknown,
                    error.what());
  } catch (const std::bad_alloc&) {
    return remember(Status::out_of_memory, "the host is out of memory");
  } catch (const std::exception& error) {
    return remember(Status::unknown, error.what());
  }
}

extern "C" {

Status cuGetErrorString(Status status, const char** text) {
  if (text == nullptr) return Status::invalid_value;
  *text = status != Status::success && status == last_error.status ? last_error.text.data()
                                                                   : cuda::name_of(status).data();
  return Status::success;
}

void ptxbind_sim_fail_call(unsigned nth, int status) { injection = {nth, static_cast<Status>(status)}; }

const char* ptxbind_sim_failed_call() { return injection.failed_call; }

std::size_t ptxbind_sim_live_objects() {
  return inspect([](const Library& library) { return library.driver ? library.driver->live_objects() : 0; });
}

std::uint64_t ptxbind_sim_call_count(const char* name) {
  return inspect([&](const Library& library) {
    std::uint64_t count = 0;
    for (std::size_t i = 0; i < std::size(calls); ++i)
      count += name == nullptr || calls[i].name == name ? library.counts[i] : 0;
    return count;
  });
}

std::uint64_t ptxbind_sim_thread_instructions() {
  return inspect([](const Library& library) {
    return library.driver ? library.driver->processor.thread_instructions() : 0;
  });
}
}

}  // namespace ptxbind::sim
