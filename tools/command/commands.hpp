// Each subcommand prints its result and returns the exit status. Failures are thrown.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "options.hpp"

namespace ptxbind::command {

struct GenerateRequest {
  generator::Options options{};
  bool check = false;
  bool quiet = false;
};

struct InspectRequest {
  std::filesystem::path file{};
  std::optional<int> sm{};
  std::optional<image::CudaVersion> driver{};
  bool json = false;
};

int generate(const GenerateRequest& request);
int inspect(const InspectRequest& request);
int doctor(bool json);

}  // namespace ptxbind::command
