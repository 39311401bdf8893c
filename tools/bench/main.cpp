// ptxbind-bench [SECTION...]: times ptxbind beside its peers. With no argument it runs every section.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include <fmt/core.h>

#include <ptxbind/ptxbind.hpp>

#include "bench.hpp"

namespace ptxbind::bench {
namespace {

std::map<std::string, void (*)()>& sections() {
  static std::map<std::string, void (*)()> all;
  return all;
}

std::string running_section;

int run(std::vector<std::string> chosen) {
  std::vector<std::string> names;
  for (const auto& section : sections()) names.push_back(section.first);
  if (chosen.empty()) chosen = names;
  for (const std::string& name : chosen) {
    if (sections().contains(name)) continue;
    fmt::print(stderr, "there is no section '{}'. Sections:\n", name);
    for (const std::string& known : names) fmt::print(stderr, "  {}\n", known);
    return 2;
  }
  fmt::print(stderr, "{}", to_string(diagnose()));
  for (const std::string& name : chosen) {
    running_section = name;
    sections().at(name)();
  }
  return 0;
}

}  // namespace

Section::Section(std::string name, void (*run)()) { sections().emplace(std::move(name), run); }

void report(std::string_view case_name, std::string_view contender, double value, std::string_view unit) {
  fmt::print("{}\t{}\t{}\t{:.3f}\t{}\n", running_section, case_name, contender, value, unit);
  std::fflush(stdout);
}

std::string reference_path(const std::string& name) {
  const char* root = std::getenv("PTXBIND_TEST_SHARED");
  const std::string path = fmt::format("{}/reference/{}", root != nullptr ? root : "../shared", name);
  return std::filesystem::exists(path) ? path : "";
}

std::vector<double> compare(std::string_view case_name, const std::vector<Contender>& contenders, int rounds,
                            std::string_view unit) {
  std::vector<std::function<double()>> samplers(contenders.size());
  std::ranges::transform(contenders, samplers.begin(), &Contender::sample);
  std::vector<double> medians = medians_in_turn(samplers, rounds);
  for (std::size_t i = 0; i < contenders.size(); ++i) report(case_name, contenders[i].name, medians[i], unit);
  return medians;
}

}  // namespace ptxbind::bench

int main(int argc, char** argv) {
  try {
    return ptxbind::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "ptxbind-bench: {}\n", error.what());
    return 1;
  }
}
