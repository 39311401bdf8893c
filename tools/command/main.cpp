// The `ptxbind` command's arguments.
#include <algorithm>
#include <set>
#include <thread>

#include <CLI/CLI.hpp>

#include "base/fail.hpp"
#include "commands.hpp"
#include "flags.hpp"
#include "ir/passes/pipeline.hpp"
#include "ir/passes/prepare.hpp"

namespace ptxbind::command {
namespace {

using Words = std::vector<std::string>;

/// An option that may be repeated, and takes one word each time.
template <class List>
CLI::Option* add_list(CLI::App& app, const std::string& name, List& list, const std::string& help) {
  return app.add_option(name, list, help)->allow_extra_args(false);
}

/// With `keeps`, the word `none` is allowed and clears it.
void add_targets(CLI::App& app, const std::string& name, std::vector<image::Target>& targets,
                 const std::string& help, bool* keeps = nullptr) {
  const auto read = [&targets, keeps](const Words& words) {
    std::set<image::Target> distinct;
    for (const std::string& word : words) {
      if (keeps != nullptr && word == "none") {
        *keeps = false;
      } else {
        distinct.insert(image::parse_target(word));
      }
    }
    targets.assign(distinct.begin(), distinct.end());
  };
  app.add_option_function<Words>(name, read, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("TARGETS");
}

void add_version(CLI::App& app, const std::string& name, std::optional<image::CudaVersion>& version,
                 const std::string& help) {
  const auto read = [&version](const std::string& word) { version = image::parse_cuda_version(word); };
  app.add_option_function<std::string>(name, read, help)->type_name("CUDA");
}

CLI::App* add_generate(CLI::App& root, GenerateRequest& request) {
  generator::Options& options = request.options;
  options.jobs = std::max(1U, std::thread::hardware_concurrency());
  CLI::App& app = *root.add_subcommand("generate", "Write DIR/<stem>.hpp and DIR/<stem>.cpp for each input");
  app.add_option("files", options.inputs, "CUDA (.cu, .cuh, .cpp, .cc), .ptx or cuda2go _wrapper.go files")
      ->required()
      ->type_name("FILE");
  app.add_option("-o,--output", options.output_directory, "Where to write [.]")->type_name("DIR");
  add_targets(app, "--arch", options.targets,
              "PTX for these, such as 75,90a, or none [one for each generation]", &options.keeps_ptx);
  add_targets(app, "--cubin", options.cubins, "Machine code for these as well");
  add_version(app, "--min-driver", options.min_driver,
              "Fail unless drivers from this CUDA version on will do");
  app.add_flag_callback(
      "--compress", [&options] { options.compression = image::Compression::zstd; },
      "Store the table with zstd");
  // These two are here for the help. They are read with the compiler's flags.
  app.add_option("-I", "Look for headers here")->type_name("DIR");
  app.add_option("-D", "Define a macro")->type_name("NAME[=VALUE]");
  const auto standard = [&options](const std::string& name) {
    generator::add_compiler_flags(Words{(name.starts_with("c++") ? "-std=" : "-std=c++") + name}, options);
  };
  app.add_option_function<std::string>("--std", standard, "The kernels' C++ dialect, such as c++20");
  add_list(app, "--instantiate", options.instantiations,
           "Stamp out instances: 'scale<{float,double},{2,4}>'");
  const auto language = [&options](const std::string& name) {
    using generator::Language;
    options.language = name == "c" ? Language::c : name == "go" ? Language::go : Language::cpp;
  };
  app.add_option_function<std::string>("--lang", language,
                                       "c writes <stem>.h and <stem>.c, go <stem>_wrapper.go [c++]")
      ->check(CLI::IsMember({"c++", "c", "go"}));
  app.add_option("--namespace", options.cpp_namespace, "The wrappers' namespace or Go package [kernels]");
  app.add_option("--go-name", options.go_name, "How to spell Go functions: 'k{Name}Async' [k_{name}_async]")
      ->type_name("PATTERN");
  app.add_option("--go-import", options.go_import, "Import the Go package from here, and write no copy")
      ->type_name("PATH");
  add_list(app, "--host-include", options.host_includes, "Take types from this header in place of mirrors")
      ->type_name("HEADER");
  const auto compiler = [&options](const std::string& name) {
    options.compiler = name == "nvrtc" ? generator::CompilerKind::nvrtc : generator::CompilerKind::nvcc;
  };
  app.add_option_function<std::string>("--compiler", compiler,
                                       "nvrtc is faster, but takes no host code [nvcc]")
      ->check(CLI::IsMember({"nvcc", "nvrtc"}));
  add_list(app, "--nvcc", options.nvccs, "The toolkit; repeat it for targets that the first lacks")
      ->type_name("PATH");
  app.add_option("--depfile", options.depfile, "Write a rule for Make or Ninja")->type_name("FILE");
  app.add_option("-j,--jobs", options.jobs, "Compilers at once [all cores]")
      ->check(CLI::Range(1, 4096).description(""));
  app.add_flag("--check", request.check, "Write nothing, and fail if the output is stale");
  app.add_flag("-q,--quiet", request.quiet, "Print only warnings and errors");
  app.footer("Other flags, such as --use_fast_math, go to the compiler, as does everything after --.");
  return &app;
}

CLI::App* add_inspect(CLI::App& root, InspectRequest& request) {
  CLI::App& app = *root.add_subcommand("inspect", "List the kernels and images in a file");
  app.add_option("file", request.file, "A generated source, a library or an executable")
      ->required()
      ->type_name("FILE");
  const auto sm = [&request](const std::string& word) { request.sm = image::parse_target(word).sm; };
  app.add_option_function<std::string>("--sm", sm,
                                       "Show the choice for a GPU of this compute capability, such as 86");
  add_version(app, "--driver", request.driver, "The same under this driver, such as 12.2 [the newest]");
  app.get_option("--driver")->needs("--sm");
  app.add_flag("--json", request.json, "Print JSON");
  return &app;
}

CLI::App* add_opt(CLI::App& root, OptRequest& request) {
  CLI::App& app = *root.add_subcommand("opt", "Run a batch's passes on a PTX file, and print the result");
  app.add_option("file", request.file, "PTX")->required()->type_name("FILE");
  std::string passes;
  for (const std::string_view pass : ir::launch_passes) passes += " " + std::string(pass);
  for (const ir::Pass* pass : ir::pipeline()) passes += " " + std::string(pass->name);
  add_list(app, "--passes", request.passes, "Any of:" + passes)->delimiter(',');
  add_list(app, "--launch", request.launches,
           "Such as 'axpy(_, x, y, 1000)': a name is a buffer, a number a constant, and _ anything else")
      ->type_name("CALL");
  add_list(app, "--grid", request.grid, "Such as 40,30 [any]")
      ->delimiter(',')
      ->check(CLI::Range(1, INT32_MAX).description(""));
  add_list(app, "--block", request.block, "Such as 256 [any]")
      ->delimiter(',')
      ->check(CLI::Range(1, 1024).description(""));
  app.add_option("--chains", request.chains,
                 "Cut the launches into this many chains: fuse each, and merge them");
  add_list(app, "--dead", request.dead, "Buffers that nothing reads after the launches")
      ->delimiter(',')
      ->type_name("BUFFER");
  app.add_option("--shadows", request.shadow_bytes,
                 "Every buffer has this size, and a stencil may write it through a shadow")
      ->type_name("BYTES");
  app.add_flag("--early", request.signals_early, "A dependent launch lets its successor start at once");
  app.add_option("--threads", request.threads_in_one, "How many threads coarsen makes one [2]")
      ->check(CLI::Range(2, 8).description(""));
  app.add_flag("--adjacent", request.are_adjacent, "Those are neighbours along x, as vectorize needs");
  app.add_option("--registers", request.registers, "The limit for cap-registers [32]")
      ->check(CLI::Range(24, 255).description(""));
  app.add_option("--early-registers", request.early_registers,
                 "How many hoist, unroll and group may fill with loads [64]")
      ->check(CLI::Range(1, 255).description(""));
  app.add_option("--ptxas", request.ptxas, "Learn each kernel's rounding from this assembler")
      ->type_name("PROGRAM");
  return &app;
}

/// Takes the compiler's flags and their values out of a `generate` command line.
Words take_compiler_flags(const CLI::App& app, Words& words) {
  Words ours;
  Words theirs;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      theirs.insert(theirs.end(), word + 1, words.end());
      break;
    }
    const bool is_flag = word->size() > 1 && word->starts_with('-');
    const bool is_long = word->starts_with("--");
    const std::string name = word->substr(0, is_long ? word->find('=') : 2);
    const CLI::Option* option =
        is_flag && name != "-I" && name != "-D" ? app.get_option_no_throw(name) : nullptr;
    // `-optf` is nvcc's, not our -o with a value.
    if (!is_long && word->find('=') != 2 && *word != name && generator::is_nvcc_flag(*word)) option = nullptr;
    Words& list = is_flag && option == nullptr ? theirs : ours;
    const bool has_value = option != nullptr ? *word == name && option->get_items_expected_min() > 0
                                             : generator::takes_next_word(*word);
    list.push_back(*word);
    if (has_value && word + 1 != words.end()) list.push_back(*++word);
  }
  words = std::move(ours);
  return theirs;
}

int run_subcommand(Words words) {
  CLI::App app("Ship and call CUDA kernels from plain C++.", "ptxbind");
  app.set_version_flag("--version", "ptxbind " PTXBIND_VERSION);
  app.require_subcommand(1);
  GenerateRequest generation;
  InspectRequest inspection;
  OptRequest optimization;
  bool json = false;
  CLI::App* generating = add_generate(app, generation);
  CLI::App* inspecting = add_inspect(app, inspection);
  CLI::App* optimizing = add_opt(app, optimization);
  app.add_subcommand("doctor", "Check the driver, the devices and the toolkit")
      ->add_flag("--json", json, "Print JSON");

  const bool generates = !words.empty() && words.front() == "generate";
  const Words compiler_flags = generates ? take_compiler_flags(*generating, words) : Words();
  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    if (words.empty()) fmt::print(stderr, "{}\n", app.help());
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (inspecting->parsed()) return inspect(inspection);
  if (optimizing->parsed()) return opt(optimization);
  if (!generating->parsed()) return doctor(json);
  generator::add_compiler_flags(compiler_flags, generation.options);
  return generate(generation);
}

}  // namespace
}  // namespace ptxbind::command

int main(int count, char** arguments) {
  try {
    return ptxbind::command::run_subcommand({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    fmt::print(stderr, "ptxbind: {}\n", error.what());
    return 1;
  }
}
