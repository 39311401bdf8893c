// What the benchmark's sections share.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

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

/// Adds to the mean over programs that ends the output. Give each program's sizes from small to large.
void count_gain(const std::string& program, double gain);

double median(std::vector<double> samples);

/// The wall-clock seconds that `work` takes.
double seconds_of(const std::function<void()>& work);

struct Contender {
  std::string name;
  std::function<double()> sample;
};

/// Takes samples from the contenders in turn, so that drift falls on all alike, after one to warm each up.
/// Reports and returns their medians.
std::vector<double> compare(std::string_view case_name, const std::vector<Contender>& contenders, int rounds,
                            std::string_view unit);

}  // namespace ptxbind::bench
