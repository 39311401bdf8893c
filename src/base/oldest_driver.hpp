#pragma once

namespace ptxbind::cuda {

/// The oldest driver that the runtime works with, whatever the image, as `cuDriverGetVersion` gives it.
/// Calls that are newer than this are optional.
inline constexpr int oldest_driver_version = 11080;

}  // namespace ptxbind::cuda
