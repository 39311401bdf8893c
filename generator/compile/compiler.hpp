// CUDA C++ to PTX, by nvcc or NVRTC.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compile/toolkit.hpp"
#include "compile/workspace.hpp"

namespace ptxbind::generator {

/// Whether to compile with DWARF, for the signatures.
enum class Debug : bool { no, yes };

struct Job {
  const Source& source;
  image::Target target;
  Debug debug = Debug::no;
  std::string appendix{};                    ///< code to follow the source
  std::vector<std::string> empty_headers{};  ///< that stand in for missing ones; only nvcc takes them
};

struct Compilation {
  std::string ptx{};  ///< empty on failure
  std::string log{};
  std::vector<std::string> files{};  ///< all that it read: through the workspace's links, or absolute
  std::string program_text{};        ///< of a debug job: the source with its headers
};

/// Thread-safe.
class Compiler {
 public:
  virtual ~Compiler() = default;
  virtual Compilation compile(const Job& job) = 0;
};

std::unique_ptr<Compiler> make_nvcc(const Toolkit& toolkit, const Options& options, Workspace& workspace);

std::unique_ptr<Compiler> make_nvrtc(const Toolkit& toolkit, const Options& options, Workspace& workspace);

/// The start of the file that is compiled, which includes the source.
std::string opening_lines(const Job& job, const Options& options);

/// Those of -D that no -U names. Under nvcc -U wins wherever it stands.
std::vector<std::string> effective_definitions(const Options& options);

/// The user's flags, as the job needs them.
std::vector<std::string> flags_for(const Job& job, const Options& options);

/// `-arch=compute_90a`
std::string architecture_flag(image::Target target);

}  // namespace ptxbind::generator
