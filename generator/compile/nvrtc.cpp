#include <dlfcn.h>

#include <algorithm>

#include "base/fail.hpp"
#include "base/files.hpp"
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
    path = find_file(name, directories);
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

/// Files held in memory, which NVRTC finds by the very name in an `#include`.
struct Headers {
  std::vector<std::string> names;
  std::vector<std::string> texts;
};

std::vector<const char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers(strings.size());
  std::ranges::transform(strings, pointers.begin(), &std::string::c_str);
  return pointers;
}

class Nvrtc final : public Compiler {
 public:
  Nvrtc(const Toolkit& toolkit, const Options& options, Workspace& workspace)
      : toolkit_(toolkit), options_(options), workspace_(workspace), library_(toolkit) {}

  Compilation compile(const Job& job) override {
    const PathMap paths(job.source, options_);
    std::vector<fs::path> directories;
    for (const PathMap::Link& link : paths.links()) directories.push_back(workspace_.path() / link.name);
    const fs::path unit = workspace_.path() / workspace_.new_job();
    write_file(unit, opening_lines(job, options_));

    // NVRTC does not say what it read, and stumbles over a byte-order mark. So we read the user's files for
    // it.
    const std::vector<SourceText> files = read_with_includes(unit, std::span(directories).subspan(1));
    Headers headers;
    std::string program_text;
    for (const SourceText& file : std::span(files).subspan(1)) {
      if (file.computes_include) {
        fail("{}: --compiler nvrtc cannot follow an #include of a macro; use nvcc",
             paths.to_user(name_of(file)));
      }
      headers.names.push_back(name_of(file));
      headers.texts.push_back(with_resolved_includes(file, files));
      if (job.debug) program_text += file.text + '\n';
    }
    std::vector<std::string> read = headers.names;
    if (!library_.path.empty()) read.push_back(library_.path);

    Compilation result = translate(job, with_resolved_includes(files.front(), files) + job.appendix, headers,
                                   flags(job, directories));
    result.log = replace_all(result.log, unit_name, paths.source());
    result.files = std::move(read);
    result.program_text = std::move(program_text);
    return result;
  }

 private:
  static constexpr const char* unit_name = "ptxbind.cu";

  std::string name_of(const SourceText& file) const {
    return replace_all(file.path.string(), (workspace_.path() / "").string(), "");
  }

  std::string with_resolved_includes(const SourceText& file, const std::vector<SourceText>& files) const {
    std::string text;
    std::size_t copied = 0;
    for (const auto& [offset, length, index] : file.includes) {
      text += fmt::format("{}\"{}\"", std::string_view(file.text).substr(copied, offset - copied),
                          name_of(files[index]));
      copied = offset + length;
    }
    return text + file.text.substr(copied);
  }

  /// The user's directories are there for `__has_include`.
  std::vector<std::string> flags(const Job& job, std::vector<fs::path> directories) const {
    std::vector<std::string> words{architecture_flag(job.target),
                                   fmt::format("--pre-include={}", nvrtc_headers::first)};
    // Its cache would start the driver.
    if (toolkit_.version >= image::CudaVersion{12090}) words.emplace_back("--no-cache");
    directories.insert(directories.begin(), toolkit_.include_directories.begin(),
                       toolkit_.include_directories.end());
    for (const fs::path& directory : directories) words.push_back("-I" + directory.string());
    for (const std::string& definition : options_.definitions) words.push_back("-D" + definition);
    words.insert(words.end(), options_.compiler_flags.begin(), options_.compiler_flags.end());
    if (job.debug) words.insert(words.end(), {"-G", "-w"});
    return words;
  }

  Compilation translate(const Job& job, const std::string& unit, const Headers& headers,
                        const std::vector<std::string>& words) const {
    std::vector<const char*> names = pointers_to(headers.names);
    std::vector<const char*> texts = pointers_to(headers.texts);
    for (const auto& [name, text] : nvrtc_headers::all) {
      names.push_back(name);
      texts.push_back(text);
    }
    Library::Program program = nullptr;
    if (library_.create(&program, unit.c_str(), unit_name, static_cast<int>(names.size()), texts.data(),
                        names.data()) != 0) {
      fail("NVRTC cannot create a program");
    }
    const std::unique_ptr<Library::Program, int (*)(Library::Program*)> owner(&program, library_.destroy);
    for (const std::string& instance : job.source.instances) library_.add_name(program, instance.c_str());
    const bool compiled =
        library_.compile(program, static_cast<int>(words.size()), pointers_to(words).data()) == 0;
    Compilation result{.log = text_of(program, library_.log_size, library_.log)};
    if (compiled) {
      result.ptx = replace_all(text_of(program, library_.ptx_size, library_.ptx), working_directory_, "\"");
    } else {
      result.log += "\nNVRTC takes no host code and few standard headers; nvcc, the default, takes both.";
    }
    return result;
  }

  const Toolkit& toolkit_;
  const Options& options_;
  Workspace& workspace_;
  const Library library_;
  const std::string working_directory_ =
      '"' + (fs::current_path() / "").string();  ///< as line info begins paths
};

}  // namespace

std::unique_ptr<Compiler> make_nvrtc(const Toolkit& toolkit, const Options& options, Workspace& workspace) {
  return std::make_unique<Nvrtc>(toolkit, options, workspace);
}

}  // namespace ptxbind::generator
