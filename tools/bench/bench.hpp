// What the benchmark's sections share.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "timing.hpp"

namespace ptxbind::bench {

/// A static object of this type adds a section to the program.
struct Section {
  Section(std::string name, void (*run)());
};

/// Prints one figure as a tab-separated row: section, case, contender, value, unit.
void report(std::string_view case_name, std::string_view contender, double value, std::string_view unit);

/// A file in `../shared/reference` (or under `$PTXBIND_TEST_SHARED`); empty where it is absent.
std::string reference_path(const std::string& name);

/// The last image of a generated module that is linked into this program.
std::string embedded_ptx(std::string_view module);

struct Contender {
  std::string name;
  std::function<double()> sample;
};

/// Reports and returns the contenders' medians_in_turn().
std::vector<double> compare(std::string_view case_name, const std::vector<Contender>& contenders, int rounds,
                            std::string_view unit);

}  // namespace ptxbind::bench
