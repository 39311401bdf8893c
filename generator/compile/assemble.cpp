#include "compile/assemble.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/process.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

/// Runs `command -o NAME.cubin NAME.ptx`. On success the output is the cubin.
Outcome assemble(std::vector<std::string> command, std::string_view ptx, Workspace& workspace) {
  const std::string name = workspace.new_job();
  const std::filesystem::path directory = workspace.path() / name;
  create_directory(directory);
  write_file(directory / "image.ptx", ptx);
  command.insert(command.end(), {"-o", "image.cubin", "image.ptx"});
  Outcome outcome = run(command, {"TMPDIR=."}, directory);
  if (outcome.exit_code == 0) outcome.output = read_file(directory / "image.cubin");
  remove_all(directory);
  return outcome;
}

}  // namespace

std::string with_version(std::string_view ptx, ir::Version version) {
  const auto start = ptx.find("\n.version ");
  return fmt::format("{}\n.version {}{}", ptx.substr(0, start), image::to_string(version),
                     ptx.substr(ptx.find('\n', start + 1)));
}

Lowering lower_version(std::string_view ptx, image::Target target, ir::Version stated, const Toolkit& toolkit,
                       Workspace& workspace) {
  std::vector<ir::Version> versions;
  for (auto next = image::oldest_ptx_version(target); next && *next < stated;
       next = image::next_ptx_version(*next)) {
    versions.push_back(*next);
  }
  versions.push_back(stated);

  Lowering lowering;
  const auto rejected = [&](ir::Version version) {
    const Outcome outcome = assemble({toolkit.ptxas, "-O0", "-w", "-arch=" + to_string(target)},
                                     with_version(ptx, version), workspace);
    if (outcome.exit_code != 0) lowering.cause = trim(outcome.output);
    return outcome.exit_code != 0;
  };
  // The oldest nearly always does.
  const auto oldest = rejected(versions.front())
                          ? std::partition_point(versions.begin() + 1, versions.end(), rejected)
                          : versions.begin();
  if (oldest != versions.end()) lowering.version = *oldest;
  return lowering;
}

std::string make_cubin(std::string_view ptx, image::Target target, const Toolkit& toolkit,
                       const Options& options, Workspace& workspace) {
  // Through nvcc, which knows which of the user's flags are for ptxas.
  std::vector<std::string> command{toolkit.nvcc, "-cubin", "-arch=" + to_string(target)};
  command.insert(command.end(), options.compiler_flags.begin(), options.compiler_flags.end());
  const Outcome outcome = assemble(command, ptx, workspace);
  if (outcome.exit_code != 0) fail("no machine code for {}:\n{}", to_string(target), trim(outcome.output));
  return outcome.output;
}

}  // namespace ptxbind::generator
