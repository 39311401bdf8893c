// ptxbind-programs: times whole programs as plain launches, as captured graphs and as batches.
#include <algorithm>
#include <cstdlib>
#include <optional>

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include "harness/measure.hpp"

namespace ptxbind::bench {
namespace {

struct Options {
  std::vector<std::string> names;
  std::vector<std::string> sizes{"small", "large"};
  std::optional<std::size_t> warm_up_steps;
  std::optional<int> rounds;
  std::size_t cold_steps = 0;
  double ramp_seconds = 0;
  bool is_quick = false;
  bool is_untuned = false;
  bool explains = false;
};

std::vector<Case> cases_of(const Options& options, const std::string& size_name) {
  std::vector<Case> cases;
  for (const ProgramEntry& program : all_programs()) {
    if (!options.names.empty() && std::ranges::count(options.names, program.name) == 0) continue;
    const auto [tiny, small, large] = program.sizes;
    const int size = size_name == "tiny" ? tiny : size_name == "small" ? small : large;
    if (size != 0) cases.push_back({&program, size_name, size});
  }
  return cases;
}

Settings settings_of(const Options& options, const std::string& size_name) {
  Settings settings{.warm_up_steps = size_name == "small" ? 1500U : 400U,
                    .rounds = 7,
                    .seconds_a_sample = 0.004,
                    .explains = options.explains};
  if (size_name == "tiny") {
    // It only has to try each schedule: its times mean nothing.
    settings = {.warm_up_steps = 120, .rounds = 1, .explains = options.explains};
  } else if (options.is_quick) {
    settings.warm_up_steps /= 2;
    settings.rounds = 3;
  }
  settings.warm_up_steps = options.warm_up_steps.value_or(settings.warm_up_steps);
  settings.rounds = options.rounds.value_or(settings.rounds);
  settings.batch_options.tune = !options.is_untuned;
  return settings;
}

bool run(const Options& options) {
  // The driver reads this when it starts.
  if (options.cold_steps > 0 || options.ramp_seconds > 0) setenv("CUDA_CACHE_DISABLE", "1", 1);
  fmt::print("# {}\n", Device::current().name());
  if (options.ramp_seconds > 0) {
    print_ramp_heading();
    for (const std::string& size_name : options.sizes)
      measure_ramp(cases_of(options, size_name), options.ramp_seconds, settings_of(options, size_name));
    return true;
  }
  options.cold_steps > 0 ? print_cold_heading() : print_warm_heading();
  bool all_agree = true;
  for (const std::string& size_name : options.sizes) {
    const std::vector<Case> cases = cases_of(options, size_name);
    const Settings settings = settings_of(options, size_name);
    all_agree &= options.cold_steps > 0 ? measure_cold(cases, options.cold_steps, settings)
                                        : measure_warm(cases, settings);
  }
  return all_agree;
}

}  // namespace
}  // namespace ptxbind::bench

int main(int argc, char** argv) {
  using namespace ptxbind::bench;
  std::vector<std::string> names;
  for (const ProgramEntry& program : all_programs()) names.push_back(program.name);

  Options options;
  CLI::App app("Microseconds a step as plain launches, as captured graphs and as a batch.");
  app.add_option("programs", options.names, "All by default")->check(CLI::IsMember(names));
  app.add_option("--size", options.sizes, "small and large by default; tiny suits the simulator")
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"tiny", "small", "large"}));
  app.add_option("--warm-up", options.warm_up_steps, "Steps before the timing")->check(CLI::PositiveNumber);
  app.add_option("--rounds", options.rounds, "Samples of each way")->check(CLI::PositiveNumber);
  app.add_option("--cold", options.cold_steps, "Time this many first steps instead, with nothing cached")
      ->check(CLI::PositiveNumber);
  app.add_option("--ramp", options.ramp_seconds,
                 "Instead, the share of the gain after so many seconds from cold")
      ->check(CLI::PositiveNumber)
      ->excludes("--cold");
  app.add_flag("--quick", options.is_quick, "Half the warm-up, and three samples");
  app.add_flag("--untuned", options.is_untuned, "Take the first schedule without timing the alternatives");
  app.add_flag("--explain", options.explains, "Print each batch's explain() on standard error");
  CLI11_PARSE(app, argc, argv);
  try {
    return run(options) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "ptxbind-programs: {}\n", error.what());
    return 1;
  }
}
