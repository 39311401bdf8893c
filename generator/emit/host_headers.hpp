#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "options.hpp"
#include "source.hpp"

namespace ptxbind::generator {

/// The user's own headers, from --host-include.
struct HostHeaders {
  std::vector<std::string> includes{};  ///< `"types.h"` or `<lib/types.h>`
  std::set<std::string> words{};        ///< every name in them and in what they include
  std::set<std::string> tags{};         ///< `struct Name`, for C, which tells that from a typedef
  std::vector<std::filesystem::path> files{};
};

/// Looks beside the source, under each -I and in the working directory.
HostHeaders read_host_headers(const Source& source, const Options& options);

}  // namespace ptxbind::generator
