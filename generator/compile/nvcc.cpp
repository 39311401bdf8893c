#include <set>

#include "base/fail.hpp"
#include "base/process.hpp"
#include "compile/compiler.hpp"
#include "text/includes.hpp"
#include "text/literal.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

/// nvcc would split a -D at its commas and hand it to a shell, so definitions go through this file.
constexpr const char* definitions_file = "definitions.h";

/// From the preprocessor's `# 1 "file" 1` lines.
std::vector<std::string> files_entered(std::string_view preprocessed) {
  constexpr std::string_view marker = "\n# 1 \"";
  std::set<std::string> files;
  for (auto at = preprocessed.find(marker); at != std::string_view::npos;
       at = preprocessed.find(marker, at + 1)) {
    const auto start = at + marker.size() - 1;
    const std::string_view line = preprocessed.substr(start, preprocessed.find('\n', start) - start);
    const auto end = line.rfind('"') + 1;
    std::string file = unquote(line.substr(0, end));
    if (file.starts_with("./")) file.erase(0, 2);
    if (line.substr(end).starts_with(" 1") && contains(file, "/")) files.insert(file);
  }
  return {files.begin(), files.end()};
}

class Nvcc final : public Compiler {
 public:
  Nvcc(const Toolkit& toolkit, const Options& options, Workspace& workspace)
      : toolkit_(toolkit), options_(options), workspace_(workspace) {
    write_file(workspace.path() / definitions_file,
               join(effective_definitions(options), "", definition_line));
  }

  Compilation compile(const Job& job) override {
    const PathMap paths(job.source, options_);
    const std::string name = workspace_.new_job();
    const auto file = [&](const char* extension) { return workspace_.path() / (name + extension); };
    write_file(file(".cu"), translation_unit(job));

    for (const std::string& header : job.empty_headers) {
      create_directories((file("") / header).parent_path());
      write_file(file("") / header, "");
    }

    // Errors are read for their places, so they must be in English.
    const Outcome outcome = run(command(job, paths, name), {"TMPDIR=.", "LANGUAGE=en"}, workspace_.path());
    Compilation result{.log = replace_all(outcome.output, name + ".cu", paths.source())};
    if (exists(file(".cpp1.ii"))) {
      std::string preprocessed = read_file(file(".cpp1.ii"));
      result.files = files_entered(preprocessed);
      if (job.debug == Debug::yes) result.program_text = std::move(preprocessed);
    }
    if (outcome.exit_code == 0) result.ptx = replace_all(read_file(file(".ptx")), name + ".cu", "ptxbind.cu");
    if (outcome.exit_code != 0 && result.log.empty())
      result.log = fmt::format("nvcc ended with status {}", outcome.exit_code);
    for (const char* extension : {".cpp1.ii", ".ptx"}) remove(file(extension));
    return result;
  }

 private:
  std::string translation_unit(const Job& job) const {
    std::string text = opening_lines(job, options_);
    int count = 0;
    for (const std::string& instance : job.source.instances) {
      text += fmt::format("#line 1 \"--instantiate\"\nvoid* ptxbind_instance_{} = (void*)&{};\n", count++,
                          instance);
    }
    return text + job.appendix;
  }

  std::vector<std::string> command(const Job& job, const PathMap& paths, const std::string& name) const {
    std::vector<std::string> words{toolkit_.nvcc,
                                   "-ptx",
                                   "--keep",
                                   "-Wno-deprecated-gpu-targets",
                                   architecture_flag(job.target),
                                   fmt::format("-Xcompiler=-imacros,{}", definitions_file)};
    for (const auto& [link, is_system] : paths.search_path())
      words.push_back((is_system ? "-isystem=" : "-I") + link);
    if (!job.empty_headers.empty()) words.push_back("-Xcompiler=-idirafter," + name);
    for (const std::string& flag : flags_for(job, options_)) words.push_back(flag);
    words.push_back(name + ".cu");
    return words;
  }

  const Toolkit& toolkit_;
  const Options& options_;
  Workspace& workspace_;
};

}  // namespace

std::unique_ptr<Compiler> make_nvcc(const Toolkit& toolkit, const Options& options, Workspace& workspace) {
  return std::make_unique<Nvcc>(toolkit, options, workspace);
}

}  // namespace ptxbind::generator
