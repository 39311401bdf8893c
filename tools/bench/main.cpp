// ptxbind-bench [SECTION...]: times ptxbind beside its peers. With no argument it runs every section.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <numeric>
#include <random>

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

/// For each program, the batch's gain over the captured graph at each of its sizes, from small to large.
std::map<std::string, std::vector<double>> gains;

void report_mean_gains() {
  if (gains.empty()) return;
  running_section = "summary";
  for (const bool is_large : {false, true}) {
    double sum = 0;
    for (const auto& [program, sizes] : gains) sum += std::log(is_large ? sizes.back() : sizes.front());
    report(fmt::format("geometric mean of {} programs, {} size", gains.size(),
                       is_large ? "largest" : "smallest"),
           "batch against the captured graph", std::exp(sum / static_cast<double>(gains.size())), "x");
  }
}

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
  report_mean_gains();
  return 0;
}

}  // namespace

Section::Section(std::string name, void (*run)()) { sections().emplace(std::move(name), run); }

void report(std::string_view case_name, std::string_view contender, double value, std::string_view unit) {
  fmt::print("{}\t{}\t{}\t{:.3f}\t{}\n", running_section, case_name, contender, value, unit);
  std::fflush(stdout);
}

void count_gain(const std::string& program, double gain) { gains[program].push_back(gain); }

std::string reference_path(const std::string& name) {
  const char* root = std::getenv("PTXBIND_TEST_SHARED");
  const std::string path = fmt::format("{}/reference/{}", root != nullptr ? root : "../shared", name);
  return std::filesystem::exists(path) ? path : "";
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples.at(samples.size() / 2);
}

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::vector<double> compare(std::string_view case_name, const std::vector<Contender>& contenders, int rounds,
                            std::string_view unit) {
  std::vector<std::vector<double>> samples(contenders.size());
  for (const Contender& contender : contenders) contender.sample();
  std::vector<std::size_t> order(contenders.size());
  std::iota(order.begin(), order.end(), 0);
  std::minstd_rand random(1);
  for (int round = 0; round < rounds; ++round) {
    // A contender's predecessor leaves its mark on the caches, so the order changes.
    std::ranges::shuffle(order, random);
    for (const std::size_t i : order) samples[i].push_back(contenders[i].sample());
  }
  std::vector<double> medians;
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    report(case_name, contenders[i].name, medians.emplace_back(median(samples[i])), unit);
  }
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
