#include "flags.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

enum class Action : std::uint8_t {
  pass,
  refuse,
  define,
  undefine,
  include_path,
  system_path,
  first_header,
  host_compiler,
  host_flags,
  options_file,
  language,
  relocatable,
  default_stream,
  assembler_flags,
  assembler_flag,  ///< nvcc hands the flag itself to ptxas
};

enum class FlagValue : bool { none, needed };

struct Flag {
  std::string_view long_name;
  std::string_view short_name;
  FlagValue value = FlagValue::needed;
  Action action = Action::pass;
  const char* advice = nullptr;
};

constexpr const char* use_arch = "name the targets with --arch, as in --arch 80,90a";
constexpr const char* use_depfile = "--depfile writes the dependencies";
constexpr const char* own_output = "ptxbind decides what nvcc makes, and where";
constexpr const char* no_linking = "separate compilation and linking of device code are not supported";

constexpr Flag refused(std::string_view long_name, std::string_view short_name, const char* advice,
                       FlagValue value = FlagValue::none) {
  return {long_name, short_name, value, Action::refuse, advice};
}

// A flag that is not here takes no separate word, and goes to the compiler as it is.
constexpr Flag flags[] = {
    {"--define-macro", "-D", FlagValue::needed, Action::define},
    {"--undefine-macro", "-U", FlagValue::needed, Action::undefine},
    {"--include-path", "-I", FlagValue::needed, Action::include_path},
    {"--system-include", "-isystem", FlagValue::needed, Action::system_path},
    {"--pre-include", "-include", FlagValue::needed, Action::first_header},
    {"--compiler-bindir", "-ccbin", FlagValue::needed, Action::host_compiler},
    {"--compiler-options", "-Xcompiler", FlagValue::needed, Action::host_flags},
    {"--options-file", "-optf", FlagValue::needed, Action::options_file},
    {"--x", "-x", FlagValue::needed, Action::language},
    {"--relocatable-device-code", "-rdc", FlagValue::needed, Action::relocatable},
    {"--default-stream", "-default-stream", FlagValue::needed, Action::default_stream},
    {"--ptxas-options", "-Xptxas", FlagValue::needed, Action::assembler_flags},
    {"--maxrregcount", "-maxrregcount", FlagValue::needed, Action::assembler_flag},
    {"--fmad", "-fmad", FlagValue::needed, Action::assembler_flag},
    {"--resource-usage", "-res-usage", FlagValue::none, Action::assembler_flag},
    {"--Ofast-compile", "-Ofc", FlagValue::needed, Action::assembler_flag},
    {"--device-stack-protector", "-device-stack-protector", FlagValue::needed, Action::assembler_flag},
    {"--sanitize", "-sanitize", FlagValue::needed, Action::assembler_flag},

    refused("--gpu-architecture", "-arch", use_arch, FlagValue::needed),
    refused("--gpu-code", "-code", use_arch, FlagValue::needed),
    refused("--generate-code", "-gencode", use_arch, FlagValue::needed),
    refused("--generate-dependencies", "-M", use_depfile),
    refused("--generate-nonsystem-dependencies", "-MM", use_depfile),
    refused("--generate-dependencies-with-compile", "-MD", use_depfile),
    refused("--generate-nonsystem-dependencies-with-compile", "-MMD", use_depfile),
    refused("--generate-dependency-targets", "-MP", use_depfile),
    refused("--dependency-output", "-MF", use_depfile, FlagValue::needed),
    refused("--dependency-target-name", "-MT", use_depfile, FlagValue::needed),
    refused("--cubin", "-cubin", "--cubin 90 adds machine code"),
    refused("--cuda", "-cuda", own_output),
    refused("--fatbin", "-fatbin", own_output),
    refused("--ptx", "-ptx", own_output),
    refused("--optix-ir", "-optix-ir", own_output),
    refused("--ltoir", "-ltoir", own_output),
    refused("--preprocess", "-E", own_output),
    refused("--compile", "-c", own_output),
    refused("--link", "-link", own_output),
    refused("--lib", "-lib", own_output),
    refused("--run", "-run", own_output),
    refused("--dryrun", "-dryrun", own_output),
    refused("--keep", "-keep", own_output),
    refused("--save-temps", "-save-temps", own_output),
    refused("--clean-targets", "-clean", own_output),
    refused("--objdir-as-tempdir", "-objtemp", own_output),
    refused("--fdevice-syntax-only", "-fdevice-syntax-only", own_output),
    refused("--output-file", "-o", own_output, FlagValue::needed),
    refused("--output-directory", "-odir", own_output, FlagValue::needed),
    refused("--keep-dir", "-keep-dir", own_output, FlagValue::needed),
    refused("--time", "-time", own_output, FlagValue::needed),
    refused("--fdevice-time-trace", "-fdevice-time-trace", own_output, FlagValue::needed),
    refused("--entries", "-e", "every kernel of a file is kept", FlagValue::needed),
    refused("--device-c", "-dc", no_linking),
    refused("--device-link", "-dlink", no_linking),
    refused("--dlink-time-opt", "-dlto", no_linking),
    refused("--lto", "-lto", no_linking),
    refused("--gen-opt-lto", "-gen-opt-lto", no_linking),
    refused("--relocatable-ptx", "-reloc-ptx", no_linking),
    refused("--extensible-whole-program", "-ewp", no_linking),
    refused("--compile-as-tools-patch", "-astoolspatch", no_linking),

    {"--std", "-std"},
    {"--optimize", "-O"},
    {"--machine", "-m"},
    {"--library", "-l"},
    {"--library-path", "-L"},
    {"--threads", "-t"},
    {"--ftz", "-ftz"},
    {"--prec-div", "-prec-div"},
    {"--prec-sqrt", "-prec-sqrt"},
    {"--dopt", "-dopt"},
    {"--optimization-info", "-opt-info"},
    {"--jump-table-density", "-jtd"},
    {"--jobserver", "-jobserver", FlagValue::none},
    {"--Werror", "-Werror"},
    {"--diag-error", "-diag-error"},
    {"--diag-suppress", "-diag-suppress"},
    {"--diag-warn", "-diag-warn"},
    {"--brief-diagnostics", "-brief-diag"},
    {"--ftemplate-depth", "-ftemplate-depth"},
    {"--ftemplate-backtrace-limit", "-ftemplate-backtrace-limit"},
    {"--split-compile", "-split-compile"},
    {"--frandom-seed", "-frandom-seed"},
    {"--cudart", "-cudart"},
    {"--cudadevrt", "-cudadevrt"},
    {"--compress-mode", "-compress-mode"},
    {"--libdevice-directory", "-ldir"},
    {"--target-directory", "-target-dir"},
    {"--static-global-template-stub", "-static-global-template-stub"},
    {"--device-entity-has-hidden-visibility", "-device-entity-has-hidden-visibility"},
    {"--linker-options", "-Xlinker"},
    {"--nvlink-options", "-Xnvlink"},
    {"--fatbin-options", "-Xfatbin"},
    {"--cudafe-options", "-Xcudafe"},
    {"--cicc-options", "-Xcicc"},
};

constexpr int deepest_options_file = 16;

const Flag* find_flag(std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  const auto* found = std::ranges::find_if(
      flags, [&](const Flag& flag) { return name == flag.long_name || name == flag.short_name; });
  return found == std::end(flags) ? nullptr : found;
}

/// Splits at blanks as nvcc does in a file or a variable: quotes group, and a backslash escapes.
Words split_words(std::string_view text) {
  Words words(1);
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\' && at + 1 < text.size()) {
      if (text[++at] != '\n') words.back() += text[at];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : 0;
    } else if (quote == 0 && contains(" \t\r\n", {&c, 1})) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  std::erase(words, "");
  return words;
}

/// The words of `-Xptxas -v,-O3` or `-Xcompiler "-a -b"`.
Words split_list(const std::string& value) { return split_words(replace_all(value, ",", " ")); }

/// nvcc takes a list of paths, but a name that exists is one path whatever it holds.
std::vector<fs::path> split_paths(const std::string& value) {
  if (fs::exists(value)) return {value};
  const auto parts = split(value, ',');
  return {parts.begin(), parts.end()};
}

/// nvcc pastes most values into shell commands unquoted.
void require_plain(const std::string& word) {
  const auto is_plain = [](char c) {
    return is_word_character(c) || (c & 0x80) != 0 || contains(" =+,./:@%-", {&c, 1});
  };
  if (const auto odd = std::ranges::find_if_not(word, is_plain); odd != word.end())
    fail("{}: nvcc would hand the character {} to a shell. Only -D, -I and -include take any text", word,
         *odd);
}

class FlagReader {
 public:
  explicit FlagReader(Options& options) : options_(options) {}

  void read(std::span<const std::string> words) {
    while (!words.empty()) {
      const std::string& word = words.front();
      if (!word.starts_with('-'))
        fail("{}: not a flag of the compiler's; input files stand before any --", word);
      const std::size_t count = takes_next_word(word) ? 2 : 1;
      if (words.size() < count) fail("{} needs a value", word);
      read_flag(words.first(count));
      words = words.subspan(count);
    }
  }

 private:
  void read_flag(std::span<const std::string> words) {
    const std::string& word = words.front();
    const Flag* flag = find_flag(word);
    std::string value =
        words.size() > 1 ? words[1] : word.substr(std::min(word.find('='), word.size() - 1) + 1);
    if (flag == nullptr && word.size() > 1 && contains("DUI", word.substr(1, 1))) {
      flag = find_flag(word.substr(0, 2));
      value = word.substr(2);
    }
    if (flag != nullptr && !act(*flag, join(words, " "), value)) return;
    for (const std::string& passed : words) {
      require_plain(passed);
      options_.compiler_flags.push_back(passed);
    }
  }

  /// Returns whether the compiler is to get the flag as it was written.
  bool act(const Flag& flag, const std::string& text, const std::string& value) {
    switch (flag.action) {
      case Action::pass:
        return true;
      case Action::refuse:
        fail("{}: {}", text, flag.advice);
      case Action::define:
        options_.definitions.push_back(value);
        return false;
      case Action::undefine:
        for (const std::string& name : split_list(value)) options_.undefinitions.push_back(name);
        return true;
      case Action::include_path:
      case Action::system_path:
        for (const fs::path& path : split_paths(value)) {
          options_.include_directories.push_back({path, flag.action == Action::system_path
                                                            ? IncludeDirectory::Use::system
                                                            : IncludeDirectory::Use::user});
        }
        return false;
      case Action::first_header:
        for (const fs::path& path : split_paths(value)) add_first_header(path);
        return false;
      case Action::host_compiler:
        options_.host_compiler = fs::exists(value) ? fs::absolute(value) : fs::path(value);
        options_.compiler_flags.push_back("-ccbin=" + options_.host_compiler.string());
        require_plain(options_.compiler_flags.back());
        return false;
      case Action::host_flags:
        return read_host_flags(text, value);
      case Action::options_file:
        for (const fs::path& path : split_paths(value)) read_options_file(path);
        return false;
      case Action::language:
        if (value != "cu") fail("{}: only -x cu gives kernels", text);
        options_.all_sources_are_cuda = true;
        return false;
      case Action::relocatable:
        if (value != "false") fail("{}: {}", text, no_linking);
        return true;
      case Action::default_stream:
        if (value == "per-thread")
          fail("{}: a flag cannot change where wrappers launch; give them a stream", text);
        return true;
      case Action::assembler_flags:
        require_plain(value);
        read_assembler_flags(split_list(value));
        return true;
      case Action::assembler_flag:
        read_assembler_flags(
            {std::string(flag.short_name) + (flag.value == FlagValue::needed ? '=' + value : "")});
        return true;
    }
    return true;
  }

  void add_first_header(const fs::path& path) {
    if (path.string().find_first_of("\"<>\\\r\n") != std::string::npos)
      fail("-include {}: #include cannot name that", path.string());
    if (!fs::is_regular_file(path)) return options_.first_headers.push_back({path});
    options_.first_headers.push_back({path.filename(), options_.include_directories.size()});
    options_.include_directories.push_back({path.parent_path(), IncludeDirectory::Use::first_header});
  }

  void read_options_file(const fs::path& path) {
    if (++depth_ > deepest_options_file)
      fail("--options-file {}: such files are nested more than {} deep", path.string(), deepest_options_file);
    options_.options_files.push_back(path);
    read(split_words(normalize_text(read_file(path))));
    --depth_;
  }

  /// The host compiler only preprocesses.
  /// The paths among its flags become ours, so that we see what it reads.
  bool read_host_flags(const std::string& text, const std::string& value) {
    require_plain(value);
    const Words words = split_list(value);
    Words paths;
    Words rest;
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::string& word = words[i];
      const bool is_pair = word == "-I" || word == "-isystem" || word == "-include";
      if (is_pair || word.starts_with("-I")) {
        paths.push_back(word);
        if (is_pair && i + 1 < words.size()) paths.push_back(words[++i]);
        continue;
      }
      for (const char* start :
           {"@", "-i", "--include", "--imacros", "-Wp", "-Xpreprocessor", "-M", "-specs", "-P"}) {
        if (word.starts_with(start))
          fail("{}: {} would hide what the compiler reads; use -I, -isystem, -include or --options-file",
               text, word);
      }
      rest.push_back(word);
    }
    if (paths.empty()) return true;
    read(paths);
    if (!rest.empty()) options_.compiler_flags.push_back("-Xcompiler=" + join(rest, ","));
    return false;
  }

  void read_assembler_flags(const Words& words) {
    AssemblerOptions& assembler = options_.assembler;
    for (std::size_t i = 0; i < words.size(); ++i) {
      std::string word = words[i].starts_with("--") ? words[i].substr(1) : words[i];
      if (i + 1 < words.size() && !words[i + 1].starts_with('-')) word += '=' + words[++i];
      const std::string name = word.substr(0, word.find('='));
      const std::string value = word.substr(std::min(name.size() + 1, word.size()));
      const auto is_one_of = [](const std::string& text, std::initializer_list<std::string_view> list) {
        return std::ranges::find(list, text) != list.end();
      };
      if (name == "-maxrregcount") {
        const auto [end, error] =
            std::from_chars(value.data(), value.data() + value.size(), assembler.most_registers);
        if (error != std::errc{} || *end != '\0' || assembler.most_registers > 255)
          fail("{}: give a number of registers, up to 255", word);
      } else if (name == "-fmad") {
        assembler.may_contract = value != "false";
      } else if (is_one_of(name, {"-v", "-verbose", "-res-usage", "-Werror"}) || name.starts_with("-warn")) {
        assembler.reports = true;
      } else if (is_one_of(name, {"-optf", "-options-file", "-o", "-output-file", "-arch", "-gpu-name", "-e",
                                  "-entry", "-c"})) {
        fail("-Xptxas {}: ptxbind decides what ptxas reads and makes", word);
      } else if (!is_one_of(word, {"-O3", "-O=3", "-opt-level=3", "-w", "-disable-warnings", "-Ofc=0",
                                   "-device-stack-protector=false"}) &&
                 !name.starts_with("-suppress")) {
        assembler.for_machine_code.push_back(word);
      }
    }
  }

  Options& options_;
  int depth_ = 0;
};

}  // namespace

bool is_nvcc_flag(std::string_view word) { return find_flag(word) != nullptr; }

bool takes_next_word(std::string_view flag) {
  const Flag* known = find_flag(flag);
  return known != nullptr && known->value == FlagValue::needed && !contains(flag, "=");
}

void add_compiler_flags(std::span<const std::string> words, Options& options) {
  FlagReader(options).read(words);
}

void check_environment_flags() {
  for (const char* variable : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    const char* text = std::getenv(variable);
    try {
      const Words words = split_words(text != nullptr ? text : "");
      std::ranges::for_each(words, require_plain);
      Options options;
      add_compiler_flags(words, options);
      options.assembler.reports = false;
      const auto is_relative = [](const IncludeDirectory& directory) { return directory.path.is_relative(); };
      if (options.assembler != AssemblerOptions{} || !options.options_files.empty() ||
          std::ranges::any_of(options.include_directories, is_relative))
        fail("give flags for ptxas, option files and relative paths on the command line");
    } catch (const Error& error) {
      fail("{}: {}", variable, error.what());
    }
  }
}

}  // namespace ptxbind::generator
