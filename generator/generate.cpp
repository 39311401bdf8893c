#include "generate.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "compile/builder.hpp"
#include "coverage.hpp"
#include "describe/import.hpp"
#include "describe/inventory.hpp"
#include "describe/signatures.hpp"
#include "emit/c.hpp"
#include "emit/cpp.hpp"
#include "emit/go.hpp"
#include "emit/table.hpp"
#include "flags.hpp"
#include "interruption.hpp"
#include "output/files.hpp"
#include "output/go_package.hpp"
#include "output/memo.hpp"
#include "output/stamp.hpp"
#include "text/identifier.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

namespace fs = std::filesystem;

/// One input on its way through a run.
struct Unit {
  const Source& source;
  HostHeaders host;
  std::string settings;
  std::optional<Memo> previous{};
  Searches searches{};
  Memo memo{};
  std::vector<OutputFile> outputs{};  ///< none if those on disk are up to date
};

/// In `-DA=1,B=2`, nvcc sees two macros where other compilers see one.
bool is_list(const std::string& definition) {
  const auto items = split_outside_brackets(definition.substr(0, definition.find_first_of("\"'")), ",");
  const auto defines = [](const std::string& item) {
    const auto end = std::ranges::find_if_not(item, is_word_character);
    return end != item.begin() && end != item.end() && *end == '=' && end[1] != '=';
  };
  return items.size() > 1 &&
         (!contains(items[0], "=") || std::any_of(items.begin() + 1, items.end(), defines));
}

void validate(const Options& options) {
  const auto parts = split_outside_brackets(options.cpp_namespace, "::");
  const auto is_name = [](const std::string& part) { return identifier(part) == part || part == "ptxbind"; };
  if (options.language == Language::go) {
    validate_go(options);
  } else if (!options.go_name.empty() || !options.go_import.empty()) {
    fail("--go-name and --go-import need --lang go");
  } else if (parts.empty() || !std::ranges::all_of(parts, is_name)) {
    fail("--namespace {}: not a C++ namespace such as my::kernels", options.cpp_namespace);
  }
  for (const std::string& definition : options.definitions) {
    if (definition.find_first_of("\r\n") != std::string::npos)
      fail("-D {}: a definition cannot hold a line break", definition);
    if (is_list(definition)) fail("-D {}: give each macro a -D of its own", definition);
  }
  if (!options.keeps_ptx && (options.cubins.empty() || !options.targets.empty()))
    fail("--arch none stands alone, and needs --cubin");
  if (options.keeps_ptx && !options.assembler.for_machine_code.empty()) {
    fail(
        "the ptxas flag {} cannot reach the driver, which assembles PTX. Leave it out, or make machine code "
        "only, as with --arch none --cubin 80,90",
        options.assembler.for_machine_code.front());
  }
}

/// The options with nothing left open, and the files that belong to no one input.
struct Request {
  explicit Request(const Options& given) : options(given) {
    if (options.language == Language::go && options.go_import.empty()) {
      options.go_import = go_package_import(options);
      shared_files = go_package_files(options);
    }
    validate(options);
  }

  Options options;
  std::vector<OutputFile> shared_files;
};

/// Names the file in whatever goes wrong.
template <class Step>
void about(const Source& source, const Step& step) {
  try {
    step();
  } catch (const Error& error) {
    fail("{}: {}", source.path.string(), error.what());
  }
}

void import_into(Build& build, const Options& options) {
  build.images = import_images(*build.source, build.warnings);
  const auto unwanted = [&](const Code& code) {
    return std::ranges::count(options.targets, code.target) == 0;
  };
  // The PTX is given, so --arch can only choose among it.
  // For a run with several kinds of input it may name none.
  if (!std::ranges::all_of(build.images, unwanted)) std::erase_if(build.images, unwanted);
}

ModuleReport make_report(const Build& build, const Description& description, const image::Table& table) {
  ModuleReport report{.coverage = describe_coverage(table.images), .warnings = build.warnings};
  for (const std::string& warning : description.warnings)
    report.warnings.push_back(fmt::format("{}: {}", build.source->path.string(), warning));
  std::vector<std::string> refusals;
  for (const Kernel& kernel : description.kernels) {
    if (kernel.refusal.empty()) {
      ++report.kernels;
      continue;
    }
    refusals.push_back(fmt::format("refused the kernel {}: {}", kernel.name.source, kernel.refusal));
    report.warnings.push_back(fmt::format("{}: {}", build.source->path.string(), refusals.back()));
  }
  if (report.kernels == 0) fail("no kernel can be wrapped:\n  {}", join(refusals, "\n  "));
  return report;
}

void finish(Unit& unit, const Build& build, std::optional<Builder>& builder, const Options& options) {
  const Source& source = unit.source;
  const auto recompile = [&](image::Target target, Debug debug, const std::string& code) {
    return builder->run({source, target, debug, code});
  };
  Description description = source.kind == Source::Kind::cuda ? describe_cuda(build.images, recompile)
                                                              : describe_import(source, build.images);
  if (description.kernels.empty()) {
    fail("it has no kernel{}",
         source.kind == Source::Kind::cuda
             ? ". A template needs an instance, which --instantiate can add; code under #if may need a -D"
             : "");
  }
  check_against_images(description, build.images);
  const image::Table table = make_table(source.stem, build.images, description);
  if (options.min_driver) require_driver(*options.min_driver, table.images, build.images);
  unit.searches = find_searches(build.files, build.search_path, source, options);
  unit.memo.report = make_report(build, description, table);
  const auto emit = options.language == Language::c ? emit_c : emit_cpp;
  const CppText bare =
      options.language == Language::go
          ? CppText{.source = emit_go(description, table, options)}
          : emit(description, table, {options.cpp_namespace, unit.host, options.compression});
  const CppText text = stamped(bare, source, options, unit.host, build.files, unit.searches);
  const OutputPaths paths(source, options);
  unit.outputs = {{paths.source, text.source}};
  if (paths.header != paths.source) unit.outputs.insert(unit.outputs.begin(), {paths.header, text.header});
}

void note_dependencies(Unit& unit, const Build& build, const Options& options) {
  const PathMap paths(unit.source, options);
  unit.memo.source = absolute(unit.source.path);
  std::set<std::string> dependencies{unit.memo.source};
  for (const std::string& file : build.files) dependencies.insert(fs::absolute(paths.to_user(file)));
  for (const fs::path& file : unit.host.files) dependencies.insert(absolute(file));
  for (const fs::path& file : options.options_files) dependencies.insert(absolute(file));
  unit.memo.dependencies.assign(dependencies.begin(), dependencies.end());

  std::set<std::string> candidates;
  std::set<std::string> watched;
  for (const Search& search : unit.searches.all) {
    for (const std::string& candidate : unit.searches.candidates(search)) {
      fs::path path = fs::absolute(paths.to_user(candidate));
      candidates.insert(path);
      // A build tool cannot depend on a missing file, but it sees a directory change when a file appears.
      for (std::error_code error; search.is_test && !exists(path, error);) path = path.parent_path();
      if (search.is_test) watched.insert(path);
      if (candidate == search.found) break;
    }
  }
  unit.memo.candidates.assign(candidates.begin(), candidates.end());
  unit.memo.watched.assign(watched.begin(), watched.end());
}

void build_all(const std::vector<Unit*>& units, const std::vector<Source>& sources, const Options& options,
               const Progress& progress) {
  std::vector<Build> builds;
  bool needs_toolkit = false;
  for (const Unit* unit : units) {
    Build& build = builds.emplace_back(Build{&unit->source});
    if (unit->source.kind != Source::Kind::cuda) about(unit->source, [&] { import_into(build, options); });
    needs_toolkit =
        needs_toolkit || unit->source.kind == Source::Kind::cuda || !options.cubins.empty() ||
        std::ranges::any_of(build.images, [&](const Code& code) { return needs_lowering(code, options); });
  }
  std::optional<Builder> builder;
  if (needs_toolkit) {
    check_environment_flags();
    builder.emplace(sources, options, progress);
    builder->adapt_imports(builds);
    builder->compile(builds);
    builder->assemble(builds);
  }
  run_stage("describing", units.size(), options.jobs, progress, [&](std::size_t i) {
    about(units[i]->source, [&] { finish(*units[i], builds[i], builder, options); });
    note_dependencies(*units[i], builds[i], options);
  });
}

/// False if no other text is in its place. Throws unless that was generated, by ptxbind or by cuda2go.
bool replaces_earlier_output(const OutputFile& output) {
  if (!is_regular_file(output.path) || is_empty(output.path) || is_on_disk(output)) return false;
  const std::string text = read_file(output.path);
  const bool is_cuda2gos = output.path.extension() == ".go" && contains(text, "AUTO-GENERATED BY CUDA2GO");
  if (!is_generated(text) && !is_cuda2gos) {
    fail("{} exists and was not generated by ptxbind; choose another directory with -o",
         output.path.string());
  }
  return true;
}

/// Only an earlier output of the same source may be replaced.
void guard_existing(const OutputFile& output, const Unit& unit) {
  if (!replaces_earlier_output(output)) return;
  if (unit.previous && exists(unit.previous->source) &&
      !equivalent(unit.previous->source, unit.source.path)) {
    fail("{} was generated from {}, not {}; choose another directory with -o, or remove it",
         output.path.string(), unit.previous->source.string(), unit.source.path.string());
  }
}

OutputFile make_depfile(const std::vector<Unit>& units, const Options& options) {
  std::vector<std::string> outputs;
  std::set<std::string> inputs;
  for (const Unit& unit : units) {
    const OutputPaths paths(unit.source, options);
    if (paths.header != paths.source) outputs.push_back(paths.header);
    outputs.push_back(paths.source);
    inputs.insert(unit.memo.dependencies.begin(), unit.memo.dependencies.end());
    inputs.insert(unit.memo.watched.begin(), unit.memo.watched.end());
  }
  return {options.depfile, depfile_rule(outputs, {inputs.begin(), inputs.end()})};
}

void remember(const std::vector<Unit*>& units, const Options& options, fs::file_time_type start) {
  Memos memos(options);
  for (Unit* unit : units) {
    Memo& memo = unit->memo;
    // The compiler may have missed an edit made while it ran.
    const bool edited = std::ranges::any_of(
        memo.dependencies, [&](const std::string& file) { return written_since(file, start); });
    if (!edited) memo.state = memos.state_of(unit->source, unit->settings, memo);
    memos.remember(unit->source, memo);
  }
}

}  // namespace

std::vector<ModuleReport> generate(const Options& given, const Progress& progress) {
  const Request request(given);
  const Options& options = request.options;
  const DeferredSignals signals;
  const auto start = fs::file_time_type::clock::now();
  const std::vector<Source> sources = read_sources(options);
  Memos memos(options);
  std::vector<Unit> units;
  for (const Source& source : sources) {
    const HostHeaders host = read_host_headers(source, options);
    units.push_back({source, host, settings_digest(source, options, host), memos.recall(source)});
  }

  std::vector<Unit*> stale;
  for (Unit& unit : units) {
    if (unit.previous && unit.previous->state == memos.state_of(unit.source, unit.settings, *unit.previous)) {
      unit.memo = *unit.previous;
    } else {
      stale.push_back(&unit);
    }
  }
  build_all(stale, sources, options, progress);

  std::vector<OutputFile> files = request.shared_files;
  for (const OutputFile& file : files) replaces_earlier_output(file);
  std::vector<ModuleReport> reports;
  for (Unit& unit : units) {
    ModuleReport& report = reports.emplace_back(unit.memo.report);
    report.input = unit.source.path;
    report.changed = !std::ranges::all_of(unit.outputs, is_on_disk);
    for (OutputFile& output : unit.outputs) {
      guard_existing(output, unit);
      files.push_back(std::move(output));
    }
  }
  if (!options.depfile.empty()) files.push_back(make_depfile(units, options));
  check_interruption();
  write_changed(files);
  remember(stale, options, start);
  return reports;
}

std::vector<std::string> find_stale(const Options& given) {
  const Request request(given);
  const Options& options = request.options;
  std::vector<std::string> lines;
  for (const OutputFile& file : request.shared_files) {
    if (!is_regular_file(file.path) || normalize_text(read_file(file.path)) != file.bytes)
      lines.push_back(file.path.string() + " is missing, edited or from another version");
  }
  for (const Source& source : read_sources(options)) {
    const std::string why = staleness(source, options, read_host_headers(source, options));
    if (!why.empty())
      lines.push_back(fmt::format("the output of {} is stale: {}", source.path.string(), why));
  }
  return lines;
}

}  // namespace ptxbind::generator
