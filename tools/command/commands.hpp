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

struct OptRequest {
  std::filesystem::path file{};
  std::vector<std::string> passes{};
  std::vector<std::string> launches{};  ///< `axpy(_, x, y, 1000)`
  std::vector<std::uint32_t> grid{}, block{};
  std::vector<std::string> dead{};  ///< buffers that nothing reads afterwards
  std::uint64_t shadow_bytes = 0;   ///< the size of every buffer, if they may have shadows
  std::size_t chains = 0;           ///< 0 for one if the passes fuse, and otherwise one for each launch
  bool signals_early = false;
  std::uint32_t threads_in_one = 2;
  bool are_adjacent = false;
  std::uint32_t registers = 32;
  std::size_t early_registers = 64;
  std::string ptxas{};  ///< the program that is asked how it rounds; empty for none
};

int generate(const GenerateRequest& request);
int inspect(const InspectRequest& request);
int opt(const OptRequest& request);
int doctor(bool json);

}  // namespace ptxbind::command
