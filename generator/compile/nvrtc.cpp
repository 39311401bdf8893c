#include <dlfcn.h>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "compile/compiler.hpp"
#include "compile/nvrtc_headers.hpp"
#include "compile/workers.hpp"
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
    // NVRTC opens this by name alone, which fails for a toolkit that is not on the library path.
    const fs::path builtins =
        find_file("libnvrtc-builtins.so." + image::to_string(toolkit.version), directories);
    if (!builtins.empty()) dlopen(builtins.c_str(), RTLD_NOW);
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

std::string program_text(Library::Program program, int (*get_size)(Library::Program, std::size_t*),
                         int (*get)(Library::Program, char*)) {
  std::size_t size = 0;
  if (get_size(program, &size) != 0 || size == 0) return {};
  std::string text(size, '\0');
  get(program, text.data());
  text.pop_back();
  return text;
}

constexpr const char* unit_name = "ptxbind.cu";

/// A request is the text to compile and then its parts, each marked by its first character.
enum class Part : char { flag = 'f', instance = 'i', header_name = 'n', header_text = 't' };

std::string part(Part kind, const std::string& text) { return static_cast<char>(kind) + text; }

std::vector<const char*> parts_of(const Workers::Message& request, Part kind) {
  std::vector<const char*> texts;
  for (const std::string& text : std::span(request).subspan(1)) {
    if (static_cast<Part>(text.front()) == kind) texts.push_back(text.c_str() + 1);
  }
  return texts;
}

/// Runs in a worker. The reply is the log, and the PTX if there is any.
Workers::Message translate(const Library& library, const Workers::Message& request) {
  const auto flags = parts_of(request, Part::flag);
  auto names = parts_of(request, Part::header_name);
  auto texts = parts_of(request, Part::header_text);
  for (const auto& [name, text] : nvrtc_headers::all) {
    names.push_back(name);
    texts.push_back(text);
  }
  Library::Program program = nullptr;
  if (library.create(&program, request.front().c_str(), unit_name, static_cast<int>(names.size()),
                     texts.data(), names.data()) != 0) {
    return {"NVRTC cannot create a program", ""};
  }
  for (const char* instance : parts_of(request, Part::instance)) library.add_name(program, instance);
  const bool compiled = library.compile(program, static_cast<int>(flags.size()), flags.data()) == 0;
  Workers::Message reply{program_text(program, library.log_size, library.log),
                         compiled ? program_text(program, library.ptx_size, library.ptx) : ""};
  library.destroy(&program);
  return reply;
}

class Nvrtc final : public Compiler {
 public:
  Nvrtc(const Toolkit& toolkit, const Options& options, Workspace& workspace)
      : toolkit_(toolkit),
        options_(options),
        workspace_(workspace),
        library_(toolkit),
        workers_(options.jobs,
                 [this](const Workers::Message& request) { return translate(library_, request); }) {}

  Compilation compile(const Job& job) override {
    const PathMap paths(job.source, options_);
    std::vector<fs::path> directories{workspace_.path() / paths.links().front().name};
    for (const PathMap::Searched& searched : paths.search_path())
      directories.push_back(workspace_.path() / searched.link);
    const fs::path unit = workspace_.path() / workspace_.new_job();
    write_file(unit, opening_lines(job, options_));

    // NVRTC does not say what it read, and stumbles over a byte-order mark.
    // So we read the user's files for it.
    const std::vector<SourceText> files = read_with_includes(unit, std::span(directories).subspan(1));
    Compilation result;
    Workers::Message request{with_resolved_includes(files.front(), files) + job.appendix};
    for (const SourceText& file : std::span(files).subspan(1)) {
      if (file.computes_include) {
        fail("{}: --compiler nvrtc cannot follow an #include of a macro; use nvcc",
             paths.to_user(name_of(file)));
      }
      request.push_back(part(Part::header_name, name_of(file)));
      request.push_back(part(Part::header_text, with_resolved_includes(file, files)));
      result.files.push_back(name_of(file));
      if (job.debug == Debug::yes)
        result.program_text += fmt::format("# 1 \"{}\"\n{}\n", name_of(file), file.text);
    }
    if (!library_.path.empty()) result.files.push_back(library_.path);
    for (const std::string& flag : flags(job, directories)) request.push_back(part(Part::flag, flag));
    for (const std::string& instance : job.source.instances)
      request.push_back(part(Part::instance, instance));

    const Workers::Message reply = workers_.call(request);
    result.log = replace_all(reply[0], unit_name, paths.source());
    result.ptx = replace_all(reply[1], '"' + (fs::current_path() / "").string(), "\"");  // in line info
    if (result.ptx.empty())
      result.log += "\nNVRTC takes no host code and few standard headers; nvcc, the default, takes both.";
    return result;
  }

 private:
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
    for (const std::string& definition : effective_definitions(options_)) words.push_back("-D" + definition);
    for (const std::string& flag : flags_for(job, options_)) words.push_back(flag);
    return words;
  }

  const Toolkit& toolkit_;
  const Options& options_;
  Workspace& workspace_;
  const Library library_;
  Workers workers_;  ///< NVRTC parses under one lock: 16 threads gave only the speed of 3
};

}  // namespace

std::unique_ptr<Compiler> make_nvrtc(const Toolkit& toolkit, const Options& options, Workspace& workspace) {
  return std::make_unique<Nvrtc>(toolkit, options, workspace);
}

}  // namespace ptxbind::generator
