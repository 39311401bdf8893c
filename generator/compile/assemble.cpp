#include "compile/assemble.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/process.hpp"
#include "compile/ptx_edits.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

/// Runs `command -o NAME.cubin NAME.ptx`.
Assembly assemble(std::vector<std::string> command, std::string_view ptx, Workspace& workspace) {
  const std::string name = workspace.new_job();
  const std::filesystem::path directory = workspace.path() / name;
  create_directory(directory);
  write_file(directory / "image.ptx", ptx);
  command.insert(command.end(), {"-o", "image.cubin", "image.ptx"});
  const Outcome outcome = run(command, {"TMPDIR=."}, directory);
  Assembly result{outcome.exit_code == 0 ? read_file(directory / "image.cubin") : "",
                  std::string(trim(outcome.output))};
  remove_all(directory);
  return result;
}

}  // namespace

Lowering lower_version(std::string_view ptx, image::Target target, ir::Version stated, const Toolkit& toolkit,
                       Workspace& workspace) {
  std::vector<ir::Version> versions;
  for (auto next = image::oldest_ptx_version(target); next && *next < stated;
       next = image::next_ptx_version(*next)) {
    versions.push_back(*next);
  }
  versions.push_back(stated);

  Lowering lowering;
  // A toolkit that has dropped the target still assembles its PTX for a later one.
  const image::Target machine{std::max(target.sm, toolkit.capabilities.front()), target.suffix};
  const auto rejected = [&](ir::Version version) {
    const Assembly result = assemble({toolkit.ptxas, "-O0", "-w", "-arch=" + to_string(machine)},
                                     with_version(ptx, version), workspace);
    if (result.cubin.empty()) lowering.cause = result.log;
    return result.cubin.empty();
  };
  // The oldest nearly always does.
  const auto oldest = rejected(versions.front())
                          ? std::partition_point(versions.begin() + 1, versions.end(), rejected)
                          : versions.begin();
  if (oldest != versions.end()) lowering.version = *oldest;
  return lowering;
}

Assembly make_cubin(std::string_view ptx, image::Target target, const Toolkit& toolkit,
                    const Options& options, Workspace& workspace) {
  // Through nvcc, which knows which of the user's flags are for ptxas.
  std::vector<std::string> command{toolkit.nvcc, "-cubin", "-arch=" + to_string(target)};
  command.insert(command.end(), options.compiler_flags.begin(), options.compiler_flags.end());
  Assembly result = assemble(command, ptx, workspace);
  if (result.cubin.empty()) fail("no machine code for {}:\n{}", to_string(target), result.log);
  return result;
}

}  // namespace ptxbind::generator
