// A user's directory, for tests of the generator and the command.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/process.hpp"
#include "support/test.hpp"

namespace ptxbind::test {

inline constexpr const char* fill_cu =
    "extern \"C\" __global__ void fill(float* x, float value) { x[threadIdx.x] = value; }\n";

/// The same kernel, for tests that need no toolkit.
inline std::string fill_ptx(const std::string& target = "sm_75", const std::string& version = "6.3") {
  return ".version " + version + "\n.target " + target + R"(
.address_size 64
.visible .entry fill(.param .u64 fill_param_0, .param .f32 fill_param_1) {
  .reg .b64 %x;
  .reg .f32 %value;
  ld.param.u64 %x, [fill_param_0];
  ld.param.f32 %value, [fill_param_1];
  st.f32 [%x], %value;
  ret;
}
)";
}

class Project {
 public:
  std::filesystem::path path(const std::string& name = {}) const { return directory_.path() / name; }
  std::string read(const std::string& name) const { return read_file(path(name)); }
  bool has(const std::string& name) const { return exists(path(name)); }

  void write(const std::string& name, std::string_view text) const {
    create_directories(path(name).parent_path());
    write_file(path(name), text);
  }

  /// Runs the command here, with a cache of its own.
  Outcome ptxbind(std::vector<std::string> words, std::vector<std::string> environment = {},
                  const std::string& within = {}) const {
    words.insert(words.begin(), build_path("tools/command/ptxbind"));
    environment.push_back("XDG_CACHE_HOME=" + path("cache").string());
    return run(words, environment, path(within));
  }

  /// `ptxbind generate`, with the tests' toolkit if there is one.
  Outcome generate(std::vector<std::string> words, const std::vector<std::string>& environment = {},
                   const std::string& within = {}) const {
    if (!nvcc_path().empty()) words.insert(words.begin(), {"--nvcc", nvcc_path()});
    words.insert(words.begin(), "generate");
    return ptxbind(words, environment, within);
  }

 private:
  TemporaryDirectory directory_;
};

/// The output of a command that must succeed, or must fail.
inline std::string succeeds(const Outcome& outcome) {
  INFO(outcome.output);
  REQUIRE(outcome.exit_code == 0);
  return outcome.output;
}

inline std::string fails(const Outcome& outcome) {
  INFO(outcome.output);
  REQUIRE((outcome.exit_code == 1 || outcome.exit_code == 2));
  return outcome.output;
}

inline const std::vector<std::string> no_toolkit{"PATH=/nowhere", "CUDA_HOME=/nowhere"};

}  // namespace ptxbind::test
