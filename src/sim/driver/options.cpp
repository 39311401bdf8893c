#include "sim/driver/options.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <thread>

#include "base/fail.hpp"
#include "sim/machine/refuse.hpp"
#include "sim/split.hpp"

namespace ptxbind::sim {
namespace {

constexpr std::size_t most_devices = 64;

std::uint32_t parse_number(std::string_view text, std::uint32_t least, std::uint32_t most) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size() || number < least || number > most)
    fail("expected a whole number from {} to {}", least, most);
  return number;
}

void apply(std::string_view option, Options& options, std::optional<std::size_t>& devices) {
  const std::string_view name = option.substr(0, option.find('='));
  const std::string_view value = option.substr(std::min(name.size() + 1, option.size()));
  if (name == "sm") {
    options.capabilities.clear();
    for (const std::string_view part : split(value, '/'))
      options.capabilities.push_back(image::parse_target(part).sm);
  } else if (name == "cuda") {
    options.cuda = image::parse_cuda_version(value);
  } else if (name == "devices") {
    devices = parse_number(value, 0, most_devices);
  } else if (name == "memory") {
    options.memory_bytes = std::size_t{parse_number(value, 1, 1 << 20)} << 20;
  } else if (name == "threads") {
    options.threads = parse_number(value, 1, 1024);
  } else if (name == "seed") {
    options.seed = parse_number(value, 0, UINT32_MAX);
  } else if (name == "overlap") {
    options.overlap = parse_number(value, 0, 1) != 0;
  } else if (name == "gaps") {
    options.gaps = parse_number(value, 0, 1) != 0;
  } else {
    fail("the options are sm, cuda, devices, memory, threads, seed, overlap and gaps");
  }
}

}  // namespace

Options parse_options(std::string_view text) {
  Options options{.threads = std::max(std::thread::hardware_concurrency(), 1U)};
  constexpr std::string_view prefix = "sim:";
  if (!text.starts_with(prefix)) return options;

  std::optional<std::size_t> devices;
  for (const std::string_view option : split(text.substr(prefix.size()), ',')) {
    try {
      if (!option.empty()) apply(option, options, devices);
    } catch (const Error& error) {
      refuse(Status::invalid_value, "PTXBIND_DRIVER has the bad simulator option '{}': {}", option,
             error.what());
    }
  }
  const std::size_t listed = options.capabilities.size();
  if (devices && listed > 1 && *devices != listed)
    refuse(Status::invalid_value, "PTXBIND_DRIVER asks for {} devices but its sm option lists {}", *devices,
           listed);
  options.capabilities.resize(devices.value_or(listed), int{options.capabilities.front()});
  return options;
}

}  // namespace ptxbind::sim
