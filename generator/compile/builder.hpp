// From sources to their images, on all cores.
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "compile/code.hpp"
#include "compile/compiler.hpp"
#include "report.hpp"

namespace ptxbind::generator {

struct Build {
  const Source* source = nullptr;
  std::vector<Code> images{};
  std::set<std::string> files{};           ///< as in Compilation::files, and the tools
  std::vector<std::string> search_path{};  ///< the links to the user's include directories
  std::vector<std::string> warnings{};
};

/// Whether imported PTX states a later version than --min-driver allows, though its target would do.
bool needs_lowering(const Code& code, const Options& options);

/// Runs `step(i)` for each i below `count` on up to `jobs` threads.
void run_stage(const char* stage, std::size_t count, std::size_t jobs, const Progress& progress,
               const std::function<void(std::size_t)>& step);

class Builder {
 public:
  Builder(const std::vector<Source>& sources, const Options& options, Progress progress);

  /// Gives each `.cu` source its PTX, at the oldest versions that will do.
  void compile(std::span<Build> builds);

  /// Gives imported PTX the options for ptxas, and an older version where it needs one and can have it.
  void adapt_imports(std::span<Build> builds);

  /// Adds the machine code of --cubin, and drops PTX that was made only for that.
  void assemble(std::span<Build> builds);

  /// One more compilation of a source that compile() has seen. Thread-safe.
  Compilation run(const Job& job);

 private:
  struct Attempt;

  void lower(const std::vector<Attempt*>& same_body);
  void collect(Build& build, std::span<Attempt> attempts);
  void lower_import(Code& code);
  void report(std::span<Build> builds);

  const Options& options_;
  Progress progress_;
  std::vector<Toolkit> toolkits_;
  std::vector<image::Target> ptx_targets_;
  Workspace workspace_;
  std::vector<std::unique_ptr<Compiler>> compilers_;
};

}  // namespace ptxbind::generator
