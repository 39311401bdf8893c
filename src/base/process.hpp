#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ptxbind {

struct Outcome {
  int exit_code = 0;   ///< 128 + the signal for a program that was killed
  std::string output;  ///< standard output and error together
};

/// Runs a program found on PATH, with no shell, and waits for it. `environment` holds NAME=value additions.
/// Throws if it cannot be started.
Outcome run(const std::vector<std::string>& command, const std::vector<std::string>& environment = {},
            const std::filesystem::path& directory = {});

}  // namespace ptxbind
