#include "compile/toolkit.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/fail.hpp"
#include "base/process.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

namespace fs = std::filesystem;

/// Embedded parts and minor revisions, which run the PTX of the target before them.
constexpr int covered_by_another[] = {32, 37, 53, 62, 72, 87, 88, 101, 103, 107, 110, 121};

std::string output_of(const std::vector<std::string>& command) {
  const Outcome outcome = run(command);
  if (outcome.exit_code != 0) fail("`{}` failed:\n{}", join(command, " "), trim(outcome.output));
  return outcome.output;
}

std::string_view between(std::string_view text, std::string_view before, char after) {
  const auto at = text.find(before);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + before.size());
  return text.substr(0, text.find(after));
}

bool is_program(const fs::path& path) { return access(path.c_str(), X_OK) == 0 && !fs::is_directory(path); }

Toolkit examine_toolkit(const fs::path& nvcc) {
  // nvcc finds its parts beside the path that it was called by, so a link to it would lose them.
  Toolkit toolkit{.nvcc = fs::canonical(nvcc).filename() == "nvcc" ? fs::canonical(nvcc) : nvcc};
  if (!is_safe_in_quotes(toolkit.nvcc.string()))
    fail("{}: nvcc would hand its own path to a shell as code; move the toolkit", toolkit.nvcc.string());
  const std::string about = output_of({toolkit.nvcc, "--version"});
  if (!contains(about, "release ")) fail("{} is not nvcc: --version names no release", nvcc.string());
  toolkit.version = image::parse_cuda_version(between(about, "release ", ','));

  const std::string listed = output_of({toolkit.nvcc, "--list-gpu-arch"});
  for (const std::string_view line : split(trim(listed), '\n')) {
    if (line.starts_with("compute_")) toolkit.capabilities.push_back(image::parse_target(trim(line)).sm);
  }
  std::ranges::sort(toolkit.capabilities);

  // `nvcc` may be a script; only the real one knows where it lives.
  const std::string steps = run({toolkit.nvcc, "--dryrun", "-E", "-x", "cu", "/dev/null"}).output;
  const fs::path told = between(steps, "_HERE_=", '\n');
  const fs::path programs = told.empty() ? toolkit.nvcc.parent_path() : told;
  toolkit.root = programs.parent_path();
  toolkit.ptxas = is_program(programs / "ptxas") ? programs / "ptxas" : toolkit.nvcc.parent_path() / "ptxas";
  for (const char* setting : {"#$ INCLUDES=", "#$ SYSTEM_INCLUDES="}) {
    for (const std::string_view word : split(between(steps, setting, '\n'), '"')) {
      if (contains(word, "/")) toolkit.include_directories.emplace_back(word.substr(word.find('/')));
    }
  }
  return toolkit;
}

}  // namespace

bool Toolkit::supports(image::Target target) const {
  if (std::ranges::find(capabilities, target.sm) == capabilities.end()) return false;
  // nvcc lists no suffixes. They exist from the toolkit whose PTX can name them.
  if (target.suffix == image::Target::Suffix::none) return true;
  if (!image::oldest_ptx_version({target.sm})) return true;
  const auto floor = image::oldest_ptx_version(target);
  return floor && image::oldest_driver(*floor) <= version;
}

ir::Version Toolkit::ptx_version() const {
  ir::Version newest;
  for (auto next = image::next_ptx_version(newest); next && image::oldest_driver(*next) <= version;
       next = image::next_ptx_version(newest)) {
    newest = *next;
  }
  return newest;
}

bool is_safe_in_quotes(std::string_view path) {
  return path.find_first_of("\"$`\\\n") == std::string_view::npos;
}

fs::path find_program(const fs::path& name) {
  if (name.has_parent_path()) return is_program(name) ? fs::absolute(name) : fs::path();
  const char* path = std::getenv("PATH");
  for (const std::string_view directory : split(path != nullptr ? path : "", ':')) {
    if (is_program(directory / name)) return fs::absolute(directory / name);
  }
  return {};
}

std::vector<fs::path> find_nvccs(const std::vector<fs::path>& given) {
  std::vector<fs::path> found;
  for (const fs::path& name : given) {
    found.push_back(find_program(name));
    if (found.back().empty()) fail("--nvcc {}: there is no such program", name.string());
  }
  if (!found.empty()) return found;

  // A toolkit that the environment names is not passed over for the usual one.
  const char* home = std::getenv("CUDA_HOME");
  if (home == nullptr) home = std::getenv("CUDA_PATH");
  const fs::path installed = fs::path(home != nullptr ? home : "/usr/local/cuda") / "bin/nvcc";
  for (const fs::path& nvcc : {find_program("nvcc"), find_program(installed)}) {
    if (!nvcc.empty()) return {nvcc};
  }
  fail(
      "no CUDA toolkit: nvcc is not on PATH or at {}. Install one, or name it with --nvcc. "
      "--check needs none, nor do .ptx files and cuda2go wrappers, "
      "but for --cubin or to lower their PTX version.",
      installed.string());
}

std::vector<Toolkit> find_toolkits(const std::vector<fs::path>& given) {
  std::vector<Toolkit> toolkits;
  for (const fs::path& nvcc : find_nvccs(given)) toolkits.push_back(examine_toolkit(nvcc));
  return toolkits;
}

std::vector<image::Target> default_targets(const std::vector<Toolkit>& toolkits) {
  std::set<image::Target> targets;
  for (const Toolkit& toolkit : toolkits) {
    for (const int sm : toolkit.capabilities) {
      if (std::ranges::count(covered_by_another, sm) == 0) targets.insert({sm});
    }
  }
  return {targets.begin(), targets.end()};
}

std::size_t toolkit_for(const std::vector<Toolkit>& toolkits, image::Target target) {
  const auto found = std::ranges::find_if(toolkits, [&](const Toolkit& kit) { return kit.supports(target); });
  if (found != toolkits.end()) return found - toolkits.begin();
  const auto offer = [](const Toolkit& toolkit) {
    return fmt::format("CUDA {} compiles for {}", to_string(toolkit.version),
                       join(toolkit.capabilities, ", ", [](int sm) { return std::to_string(sm); }));
  };
  fail("unknown target {}: {}. A second --nvcc adds another toolkit's targets.", to_string(target),
       join(toolkits, "; ", offer));
}

}  // namespace ptxbind::generator
