#include <unistd.h>

#include <map>

#include <fmt/core.h>

#include "commands.hpp"
#include "generate.hpp"

namespace ptxbind::command {
namespace {

/// One line on a terminal, rewritten in place and erased at the end.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (shown_) std::fputs("\r\x1b[K", stderr);
  }

  void show(const char* stage, std::size_t done, std::size_t total) {
    if (isatty(STDERR_FILENO) == 0) return;
    fmt::print(stderr, "\r\x1b[K{} {}/{}", stage, done, total);
    shown_ = true;
  }

 private:
  bool shown_ = false;
};

std::vector<generator::ModuleReport> generate_with_progress(const GenerateRequest& request) {
  ProgressLine line;
  return generator::generate(request.options, [&](const char* stage, std::size_t done, std::size_t total) {
    if (!request.quiet) line.show(stage, done, total);
  });
}

/// One line for all the inputs that serve the same GPUs and drivers.
void print_summary(const std::vector<generator::ModuleReport>& reports) {
  std::map<std::string, std::vector<const generator::ModuleReport*>> by_coverage;
  for (const auto& report : reports) by_coverage[report.coverage].push_back(&report);
  for (const auto& [coverage, group] : by_coverage) {
    std::size_t kernels = 0;
    bool changed = false;
    for (const auto* report : group) {
      kernels += report->kernels;
      changed = changed || report->changed;
    }
    const std::string inputs =
        group.size() == 1 ? group.front()->input.string() : fmt::format("{} files", group.size());
    fmt::print("{}{}: {} kernel{} for {}\n", inputs, changed ? "" : " (unchanged)", kernels,
               kernels == 1 ? "" : "s", coverage);
  }
}

int check(const GenerateRequest& request) {
  const std::vector<std::string> stale = generator::find_stale(request.options);
  for (const std::string& line : stale) fmt::print(stderr, "ptxbind: {}\n", line);
  if (!stale.empty()) {
    fmt::print(stderr, "Run the same command without --check.\n");
  } else if (!request.quiet) {
    fmt::print("up to date\n");
  }
  return stale.empty() ? 0 : 1;
}

}  // namespace

int generate(const GenerateRequest& request) {
  if (request.check) return check(request);
  const std::vector<generator::ModuleReport> reports = generate_with_progress(request);
  for (const auto& report : reports) {
    for (const std::string& warning : report.warnings) fmt::print(stderr, "{}\n", warning);
  }
  if (!request.quiet) print_summary(reports);
  return 0;
}

}  // namespace ptxbind::command
