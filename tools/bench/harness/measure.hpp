// The benchmark's measurements. Each prints a table with tabs between its columns. The first two tell whether
// every batch gave the bits of plain launches.
#pragma once

#include <string>
#include <vector>

#include "harness/program.hpp"

namespace ptxbind::bench {

/// A program at one of its sizes.
struct Case {
  const ProgramEntry* program;
  std::string size_name;
  int size;
};

struct Settings {
  std::size_t warm_up_steps = 0;
  int rounds = 0;
  double seconds_a_sample = 0;
  bool explains = false;
  BatchOptions batch_options{};
};

/// The time of a step once the batch has compiled and tuned. The cases have one size name.
bool measure_warm(const std::vector<Case>& cases, const Settings& settings);
void print_warm_heading();

/// The time of the first 100, 1,000 and so on up to `steps` steps of a new batch.
bool measure_cold(const std::vector<Case>& cases, std::size_t steps, const Settings& settings);
void print_cold_heading();

/// How much of its gain over plain launches a new batch has after so many seconds.
void measure_ramp(const std::vector<Case>& cases, double seconds, const Settings& settings);
void print_ramp_heading();

}  // namespace ptxbind::bench
