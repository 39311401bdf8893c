// Compute capabilities, PTX versions and driver versions, and how they bound each other.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ir/syntax/module.hpp"

namespace ptxbind::image {

struct Target {
  /// In rising order of preference.
  enum class Suffix : std::uint8_t { none, family, architecture };

  int sm = 0;  ///< 10 * major + minor
  Suffix suffix = Suffix::none;
  auto operator<=>(const Target&) const = default;
};

enum class Format : std::uint8_t { ptx, cubin };

/// A driver's CUDA version as `cuDriverGetVersion` gives it: 1000 * major + 10 * minor.
struct CudaVersion {
  int value = 0;
  auto operator<=>(const CudaVersion&) const = default;
};

/// Reads `sm_90a`, `compute_90a`, `90a` or `9.0a`. Throws for anything else.
Target parse_target(std::string_view text);

/// Reads `12.2` or `12`. Throws for anything else.
CudaVersion parse_cuda_version(std::string_view text);

std::string to_string(Target target);        ///< `sm_90a`
std::string to_string(CudaVersion version);  ///< `12.2`
std::string to_string(ir::Version version);  ///< `7.8`
std::string capability_name(int sm);         ///< `9.0`

/// The lowest `.version` that may name the target; none for a target that we do not know.
std::optional<ir::Version> oldest_ptx_version(Target target);

/// The next released version; none after the newest that we know.
std::optional<ir::Version> next_ptx_version(ir::Version version);

/// The oldest driver that compiles the version.
CudaVersion oldest_driver(ir::Version version);

/// Why code for `target` cannot run on a device of capability `sm`; none if it can.
std::optional<std::string> device_mismatch(Target target, Format format, int sm);

}  // namespace ptxbind::image
