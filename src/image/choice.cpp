#include "image/choice.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "base/oldest_driver.hpp"

namespace ptxbind::image {
namespace {

std::string rejection(const Image& image, const Machine& machine) {
  if (machine.forced && image.target != *machine.forced) {
    return fmt::format("is not the forced target, {}", to_string(*machine.forced));
  }
  if (auto mismatch = device_mismatch(image.target, image.format, machine.sm)) return *mismatch;
  if (oldest_driver(image) <= machine.driver) return {};
  if (machine.driver.value < cuda::oldest_driver_version)
    return fmt::format("needs a driver for CUDA {} or later", to_string(oldest_driver(image)));
  const std::string code = image.format == Format::ptx ? "PTX " + to_string(image.version) : "machine code";
  return fmt::format("is {}, which needs a driver for CUDA {} or later", code,
                     to_string(oldest_driver(image)));
}

}  // namespace

std::vector<Verdict> rank(std::span<const Image> images, const Machine& machine) {
  std::vector<Verdict> verdicts;
  for (std::size_t i = 0; i < images.size(); ++i) verdicts.push_back({i, rejection(images[i], machine)});
  std::ranges::stable_sort(verdicts, std::greater{}, [&](const Verdict& verdict) {
    const Image& image = images[verdict.image];
    return std::tuple(verdict.rejection.empty(), image.format, image.target, image.version);
  });
  return verdicts;
}

std::string remedy(std::span<const Image> images, const Machine& machine) {
  std::optional<CudaVersion> needed;
  for (const Image& image : images) {
    if (machine.forced && image.target != *machine.forced) continue;
    if (device_mismatch(image.target, image.format, machine.sm)) continue;
    needed = std::min(needed.value_or(oldest_driver(image)), oldest_driver(image));
  }
  if (machine.driver.value < cuda::oldest_driver_version) {
    return fmt::format("Update the driver to CUDA {} or later.",
                       to_string(needed.value_or(CudaVersion{cuda::oldest_driver_version})));
  }
  const auto can_be_lowered = [&](const Image& image) {
    const auto floor = oldest_ptx_version(image.target);
    return image.format == Format::ptx && floor && oldest_driver(*floor) <= machine.driver &&
           machine.forced.value_or(image.target) == image.target &&
           !device_mismatch(image.target, image.format, machine.sm);
  };
  if (std::ranges::any_of(images, can_be_lowered)) {
    return fmt::format(
        "Update the driver to CUDA {} or later, or generate again with --min-driver {}, which lowers the PTX "
        "version or names the instruction that needs it. "
        "In PTX that is given as text, lower .version yourself.",
        to_string(*needed), to_string(machine.driver));
  }
  if (needed) {
    return fmt::format("Update the driver to CUDA {} or later, or generate again with --arch {}.",
                       to_string(*needed), machine.sm);
  }
  if (!machine.forced) {
    // CUDA 13 has dropped the targets before sm_75.
    return fmt::format("Generate again with --arch {}{}.", machine.sm,
                       machine.sm < 75 ? ", using a toolkit older than CUDA 13" : "");
  }
  const bool present = std::ranges::find(images, *machine.forced, &Image::target) != images.end();
  return fmt::format("The forced target {} {}: force another, or lift PTXBIND_TARGET or set_target.",
                     to_string(*machine.forced), present ? "cannot run here" : "is not among the images");
}

}  // namespace ptxbind::image
