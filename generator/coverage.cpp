#include "coverage.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/oldest_driver.hpp"
#include "image/choice.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

using image::Image;
using Suffix = image::Target::Suffix;

std::string served_devices(const Image& image) {
  const std::string name = image::capability_name(image.target.sm);
  return image.target.suffix == Suffix::architecture ? name
                                                     : fmt::format("{} to {}.x", name, image.target.sm / 10);
}

image::CudaVersion first_driver_for(int sm) {
  const auto floor = image::oldest_ptx_version({sm});
  return floor ? image::oldest_driver(*floor) : image::CudaVersion{};
}

}  // namespace

std::string describe_coverage(std::span<const Image> images) {
  std::vector<Image> rising(images.begin(), images.end());
  std::ranges::stable_sort(rising, {}, [](const Image& image) { return image.target.sm; });
  const auto open_ended = std::ranges::find_if(rising, [](const Image& image) {
    return image.format == image::Format::ptx && image.target.suffix == Suffix::none;
  });
  std::vector<std::string> devices;
  image::CudaVersion oldest = oldest_driver(rising.front());
  for (const Image& image : rising) {
    if (open_ended == rising.end() || image.target.sm < open_ended->target.sm)
      devices.push_back(served_devices(image));
    oldest = std::min(oldest, oldest_driver(image));
  }
  devices.erase(std::unique(devices.begin(), devices.end()), devices.end());
  if (open_ended != rising.end())
    devices.push_back(image::capability_name(open_ended->target.sm) + " and later");
  return fmt::format("{}: GPUs of compute capability {}, drivers from CUDA {}",
                     join(images, ", ", [](const Image& image) { return to_string(image); }),
                     join(devices, ", "), to_string(oldest));
}

void require_driver(image::CudaVersion driver, std::span<const Image> images, std::span<const Code> codes) {
  if (constexpr image::CudaVersion runtime{cuda::oldest_driver_version}; driver < runtime) {
    fail("--min-driver {} cannot be met: ptxbind's runtime needs a driver for CUDA {}", to_string(driver),
         to_string(runtime));
  }
  const auto known = [&](const Image& image) { return first_driver_for(image.target.sm) <= driver; };
  const bool any_known = std::ranges::any_of(images, known);
  for (std::size_t i = 0; i < images.size(); ++i) {
    const Image& image = images[i];
    // A GPU newer than the driver never meets it, and machine code leaves the PTX to fall back on.
    const bool has_fallback = image.format == image::Format::cubin &&
                              image::rank(images, {image.target.sm, driver}).front().rejection.empty();
    if (oldest_driver(image) <= driver || (any_known && !known(image)) || has_fallback) continue;
    const std::string cause = codes[i].why_no_older.empty() ? "" : ":\n" + codes[i].why_no_older;
    fail("--min-driver {} is not met: the image {} has PTX version {}, which needs a driver for CUDA {}{}",
         to_string(driver), to_string(image), image::to_string(image.version),
         to_string(oldest_driver(image)), cause);
  }
}

}  // namespace ptxbind::generator
