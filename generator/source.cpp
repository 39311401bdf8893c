#include "source.hpp"

#include <strings.h>

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "output/stamp.hpp"
#include "text/identifier.hpp"
#include "text/includes.hpp"
#include "text/strings.hpp"
#include "text/tokens.hpp"

namespace ptxbind::generator {
namespace {

constexpr std::size_t most_instances = 20'000;
constexpr const char* cuda_extensions[] = {".cu", ".cuh", ".cpp", ".cc", ".cxx"};

Source read_source(const std::filesystem::path& path, const Options& options) {
  Source source{.path = path, .text = normalize_text(read_file(path)), .stem = path.stem()};
  const auto ends_in = [&](const char* extension) {
    return strcasecmp(path.extension().c_str(), extension) == 0;
  };
  if (ends_in(".ptx")) {
    source.kind = Source::Kind::ptx;
  } else if (ends_in(".go")) {
    source.kind = Source::Kind::cuda2go;
  } else if (!options.all_sources_are_cuda && std::ranges::none_of(cuda_extensions, ends_in)) {
    fail("{}: not a .cu, .ptx or cuda2go _wrapper.go file. If it is CUDA, add -x cu", path.string());
  }
  if (is_generated(source.text)) fail("{}: this is ptxbind's own output, not a source", path.string());
  for (const auto& output : {OutputPaths(source, options).header, OutputPaths(source, options).source}) {
    if (exists(output) && equivalent(output, path))
      fail("{}: its output would have the same name; choose another directory with -o", path.string());
  }
  if (options.language == Language::go && (source.stem.starts_with('_') || source.stem.starts_with('.')))
    fail("{}: Go ignores a file whose name begins with {}; rename it", path.string(), source.stem.front());
  if (path.filename().string().find_first_of("\"\\\n\r") != std::string::npos) {
    fail("{}: #include cannot name a file with a quote, backslash or line break; rename it", path.string());
  }
  while (source.text.ends_with('\0')) source.text.pop_back();  // as NVRTC's users often save PTX
  if (source.text.find('\0') != std::string::npos) {
    fail("{}: not text in UTF-8 or ASCII; if it is UTF-16, save it as UTF-8", path.string());
  }
  return source;
}

bool declares_kernel(std::string_view text, std::string_view name) {
  bool in_declaration = false;
  std::string_view previous;
  for (const Token& token : tokenize(text)) {
    if (token.text == "__global__") in_declaration = true;
    if (token.text == "{" || token.text == ";") in_declaration = false;
    if (in_declaration && previous == name && token.text == "(") return true;
    previous = token.text;
  }
  return false;
}

/// With one `.cu` file a pattern is for that file; with several, for those that declare its template.
void assign_instances(const std::string& pattern, std::vector<Source>& sources, const Options& options) {
  const std::vector<std::string> instances = expand_instances(pattern);
  const std::string name = split_outside_brackets(pattern.substr(0, pattern.find('<')), "::").back();
  const bool alone = std::ranges::count(sources, Source::Kind::cuda, &Source::kind) == 1;
  const auto declares = [&](const SourceText& file) { return declares_kernel(file.text, name); };
  bool assigned = false;
  for (Source& source : sources) {
    if (source.kind != Source::Kind::cuda) continue;
    if (alone || std::ranges::any_of(read_with_includes(source.path, options.search_path()), declares)) {
      source.instances.insert(source.instances.end(), instances.begin(), instances.end());
      if (source.instances.size() > most_instances)
        fail("--instantiate: more than {} instances for {}", most_instances, source.path.string());
      assigned = true;
    }
  }
  if (!assigned) fail("--instantiate {}: no .cu input declares a kernel named {}", pattern, name);
}

}  // namespace

std::vector<std::string> expand_instances(const std::string& pattern) {
  const auto allowed = [](char c) { return is_word_character(c) || contains("<>{}(),:*&+- ", {&c, 1}); };
  const auto reject = [&] {
    fail("--instantiate {}: write it like 'scale<{{float,double}},{{2,4}}>'", pattern);
  };
  std::string_view rest = trim(pattern);
  if (!std::ranges::all_of(rest, allowed) || !rest.ends_with('>') || !contains(rest, "<") || rest[0] == '<')
    reject();

  std::vector<std::string> instances{""};
  while (!rest.empty()) {
    const bool braced = rest.front() == '{';
    const std::size_t end = std::min(rest.find_first_of("{}", braced ? 1 : 0), rest.size());
    if (rest.substr(end).starts_with('}') != braced) reject();
    const auto choices = braced ? split_outside_brackets(rest.substr(1, end - 1), ",")
                                : std::vector{std::string(rest.substr(0, end))};
    if (choices.empty()) reject();
    if (instances.size() * choices.size() > most_instances) {
      fail("--instantiate {}: more than {} instances", pattern, most_instances);
    }
    std::vector<std::string> longer;
    for (const std::string& start : instances) {
      for (const std::string& choice : choices) longer.push_back(start + choice);
    }
    instances = std::move(longer);
    rest.remove_prefix(braced ? end + 1 : end);
  }
  return instances;
}

std::vector<Source> read_sources(const Options& options) {
  std::vector<Source> sources;
  std::map<std::string, std::filesystem::path> by_name;
  for (const std::filesystem::path& path : options.inputs) {
    Source source = read_source(path, options);
    const auto [first, is_new] = by_name.emplace(identifier(source.stem), path);
    if (is_new) {
      sources.push_back(std::move(source));
    } else if (first->second.stem() != path.stem() || !equivalent(first->second, path)) {
      fail("{} and {} would both become the module {}; rename one, or generate each into its own directory",
           first->second.string(), path.string(), first->first);
    }
  }
  const bool compiles =
      std::ranges::count(sources, Source::Kind::cuda, &Source::kind) > 0 || !options.cubins.empty();
  if (!compiles && !options.compiler_flags.empty()) {
    fail("unknown option {}; it would go to the compiler, but there is nothing to compile",
         options.compiler_flags.front());
  }
  for (const std::string& pattern : options.instantiations) assign_instances(pattern, sources, options);
  return sources;
}

}  // namespace ptxbind::generator
