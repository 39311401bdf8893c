#include <dlfcn.h>

#include <algorithm>

#include "base/fail.hpp"
#include "compile/compiler.hpp"
#include "compile/nvrtc_headers.hpp"
#include "text/includes.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

namespace fs = std::filesystem;

/// The calls that we use. Each returns 0 on success. The library stays loaded.
struct Library {
  using Program = struct Opaque*;

  explicit Library(const Toolkit& toolkit) {
    const std::string name = fmt::format("libnvrtc.so.{}", toolkit.version.value / 1000);
    const fs::path directories[] = {toolkit.root / "lib64", toolkit.root / "lib"};
    path = find_header(name, directories);
    void* handle = dlopen(path.empty() ? name.c_str() : path.c_str(), RTLD_NOW);
    if (handle == nullptr) fail("--compiler nvrtc: {}", dlerror());
    const auto bind = [&]<class Function>(Function*& function, const char* symbol) {
      function = reinterpret_cast<Function*>(dlsym(handle, symbol));
      if (function == nullptr) fail("--compiler nvrtc: {} lacks {}", name, symbol);
    };
    bind(create, "nvrtcCreateProgram");
    bind(destroy, "nvrtcDestroyProgram");
    bind(add_name, "nvrtcAddNameExpression");
    bind(compile, "nvrtcCompileProgram");
    bind(log_size, "nvrtcGetProgramLogSize");
    bind(log, "nvrtcGetProgramLog");
    bind(ptx_size, "nvrtcGetPTXSize");
    bind(ptx, "nvrtcGetPTX");
  }

  fs::path path;
  int (*create)(Program*, const char*, const char*, int, const char* const*, const char* const*) = nullptr;
  int (*destroy)(Program*) = nullptr;
  int (*add_name)(Program, const char*) = nullptr;
  int (*compile)(Program, int, const char* const*) = nullptr;
  int (*log_size)(Program, std::size_t*) = nullptr;
  int (*log)(Program, char*) = nullptr;
  int (*ptx_size)(Program, std::size_t*) = nullptr;
  int (*ptx)(Program, char*) = nullptr;
};

std::string text_of(Library::Program program, int (*get_size)(Library::Program, std::size_t*),
                    int (*get)(Library::Program, char*)) {
  std::size_t size = 0;
  if (get_size(program, &size) != 0 || size == 0) return {};
  std::string text(size, '\0');
  get(program, text.data());
  text.pop_back();
  return text;
}

class Nvrtc final : public Compiler {
 public:
  Nvrtc(const Toolkit& toolkit, const Options& options, const Workspace& workspace)
      : toolkit_(toolkit), options_(options), library_(toolkit) {
    fs::current_path(workspace.path());
  }

  ~Nvrtc() override {
    std::error_code ignored;
    fs::current_path(previous_directory_, ignored);
  }

  Compilation compile(const Job& job) override {
    const PathMap paths(job.source, options_);
    std::vector<fs::path> directories;
    for (const PathMap::Link& link : std::span(paths.links()).subspan(1)) directories.emplace_back(link.name);
    Compilation result = translate(job, paths, directories);

    // NVRTC does not say what it read.
    for (const SourceText& file : read_with_includes(paths.source(), directories)) {
      if (file.computes_include) {
        fail("{}: --compiler nvrtc cannot follow an #include of a macro; use nvcc",
             paths.to_user(file.path.string()));
      }
      result.files.push_back(file.path);
      if (job.debug) result.program_text += file.text + '\n';
    }
    if (!library_.path.empty()) result.files.push_back(library_.path);
    return result;
  }

 private:
  std::vector<std::string> flags(const Job& job, const std::vector<fs::path>& directories) const {
    std::vector<std::string> words{"-arch=" + virtual_architecture(job.target),
                                   fmt::format("--pre-include={}", nvrtc_headers::first)};
    // Its cache would start the driver.
    if (toolkit_.version >= image::CudaVersion{12090}) words.emplace_back("--no-cache");
    for (const fs::path& directory : directories) words.push_back("-I" + directory.string());
    for (const char* directory : {"include", "include/cccl"})
      words.push_back("-I" + (toolkit_.root / directory).string());
    for (const std::string& definition : options_.definitions) words.push_back("-D" + definition);
    words.insert(words.end(), options_.compiler_flags.begin(), options_.compiler_flags.end());
    if (job.debug) words.insert(words.end(), {"-G", "-w"});
    return words;
  }

  Compilation translate(const Job& job, const PathMap& paths, std::vector<fs::path> directories) const {
    const std::vector<std::string> words = flags(job, directories);
    std::vector<const char*> arguments(words.size());
    std::ranges::transform(words, arguments.begin(), &std::string::c_str);

    directories.emplace_back(paths.links().front().name);
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const auto& [name, text] : nvrtc_headers::all) {
      if (!find_header(name, directories).empty()) continue;  // the user's own comes first
      names.push_back(name);
      texts.push_back(text);
    }

    const std::string unit = fmt::format("#include \"{}\"\n{}", paths.source(), job.appendix);
    Library::Program program = nullptr;
    if (library_.create(&program, unit.c_str(), "./ptxbind.cu", static_cast<int>(names.size()), texts.data(),
                        names.data()) != 0) {
      fail("NVRTC cannot create a program");
    }
    const std::unique_ptr<Library::Program, int (*)(Library::Program*)> owner(&program, library_.destroy);
    for (const std::string& instance : job.source.instances) library_.add_name(program, instance.c_str());
    const bool compiled =
        library_.compile(program, static_cast<int>(arguments.size()), arguments.data()) == 0;
    Compilation result{.log = text_of(program, library_.log_size, library_.log)};
    if (compiled) {
      result.ptx = text_of(program, library_.ptx_size, library_.ptx);
    } else {
      result.log += "\nNVRTC takes no host code and few standard headers; nvcc, the default, takes both.";
    }
    return result;
  }

  const Toolkit& toolkit_;
  const Options& options_;
  const Library library_;
  const fs::path previous_directory_ = fs::current_path();
};

}  // namespace

std::unique_ptr<Compiler> make_nvrtc(const Toolkit& toolkit, const Options& options, Workspace& workspace) {
  return std::make_unique<Nvrtc>(toolkit, options, workspace);
}

}  // namespace ptxbind::generator
