#include <ptxbind/diagnose.hpp>

#include <fmt/core.h>

#include <ptxbind/device.hpp>

#include "base/settings.hpp"
#include "driver/api.hpp"
#include "image/target.hpp"

namespace ptxbind {
namespace {

void examine_driver(Diagnosis& diagnosis) {
  diagnosis.driver_version = driver::api().version;
  for (int ordinal = 0; ordinal < Device::count(); ++ordinal) {
    const Device device(ordinal);
    diagnosis.devices.push_back({ordinal, device.name(), device.capability(), device.memory_bytes()});
  }
}

void examine_environment(Diagnosis& diagnosis) {
  for (const char* name : {"CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"}) {
    const char* value = std::getenv(name);
    if (value == nullptr || value != std::string_view("1")) continue;
    diagnosis.problems.push_back({fmt::format("{}=1 stops the driver from compiling PTX", name),
                                  "Unset it, or generate machine code with --cubin."});
  }
  const std::string_view forced = setting("PTXBIND_TARGET");
  if (forced.empty()) return;
  try {
    const image::Target target = image::parse_target(forced);
    for (const auto& device : diagnosis.devices) {
      if (const auto mismatch = image::device_mismatch(target, image::Format::ptx, device.capability)) {
        throw Error(fmt::format("{} cannot run on device {}: it {}", forced, device.ordinal, *mismatch));
      }
    }
  } catch (const Error& error) {
    diagnosis.problems.push_back({fmt::format("PTXBIND_TARGET: {}", error.what()), "Change it or unset it."});
  }
}

}  // namespace

bool available() noexcept {
  try {
    return Device::count() > 0;
  } catch (const std::exception&) {
    return false;
  }
}

Diagnosis diagnose() {
  Diagnosis diagnosis;
  diagnosis.driver = driver::library_name();
  try {
    examine_driver(diagnosis);
  } catch (const driver::Unavailable& problem) {
    diagnosis.driver_version = problem.version;
    diagnosis.problems.push_back({problem.cause, problem.remedy});
  } catch (const Error& error) {
    diagnosis.problems.push_back({error.what(), "Check that nvidia-smi works."});
  }
  examine_environment(diagnosis);
  return diagnosis;
}

std::string to_string(const Diagnosis& diagnosis) {
  const image::CudaVersion version{diagnosis.driver_version};
  std::string text = fmt::format("driver: {}, {}\n", diagnosis.driver,
                                 version.value != 0 ? "CUDA " + to_string(version) : "not working");
  for (const auto& device : diagnosis.devices) {
    text += fmt::format("device {}: {}, compute capability {}, {} MiB\n", device.ordinal, device.name,
                        image::capability_name(device.capability), device.memory_bytes >> 20);
  }
  for (const auto& problem : diagnosis.problems)
    text += fmt::format("problem: {}\n  {}\n", problem.cause, problem.remedy);
  return text;
}

}  // namespace ptxbind
