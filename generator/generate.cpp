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
#include "emit/table.hpp"
#include "output/files.hpp"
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
  Memo memo{};
  std::vector<OutputFile> outputs{};  ///< none if those on disk are up to date
};

void validate(const Options& options) {
  const auto parts = split_outside_brackets(options.cpp_namespace, "::");
  const auto is_name = [](const std::string& part) { return identifier(part) == part || part == "ptxbind"; };
  if (parts.empty() || !std::ranges::all_of(parts, is_name)) {
    fail("--namespace {}: not a C++ namespace such as my::kernels", options.cpp_namespace);
  }
  for (const std::string& definition : options.definitions) {
    if (definition.find_first_of("\r\n") != std::string::npos)
      fail("-D {}: a definition cannot hold a line break", definition);
  }
  for (const std::string& flag : options.compiler_flags) {
    for (const char* ours : {"-arch", "--gpu-architecture", "-gencode", "--generate-code"}) {
      if (flag.starts_with(ours)) fail("{}: name the targets with --arch, as in --arch 80,90a", flag);
    }
    if (flag.find_first_of("`$\"") != std::string::npos)
      fail("{}: nvcc would hand this flag to a shell; use -D or -I", flag);
  }
}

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
  build.images = import_images(*build.source);
  const auto unwanted = [&](const Code& code) {
    return std::ranges::count(options.targets, code.target) == 0;
  };
  // The PTX is given, so --arch can only choose among it. For a run with several kinds of input it may name
  // none.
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
    fail("it has no kernel{}", source.kind == Source::Kind::cuda
                                   ? ". A template needs an instance, which --instantiate can add"
                                   : "");
  }
  check_against_images(description, build.images);
  const image::Table table = make_table(source.stem, build.images, description);
  if (options.min_driver) require_driver(*options.min_driver, table.images, build.images);
  unit.memo.report = make_report(build, description, table);
  const auto emit = options.language == Language::c ? emit_c : emit_cpp;
  const CppText bare = emit(description, table, {options.cpp_namespace, unit.host, options.compression});
  const CppText text = stamped(bare, source, options, unit.host, build.files);
  const OutputPaths paths(source, options);
  unit.outputs = {{paths.header, text.header}, {paths.source, text.source}};
}

void note_dependencies(Unit& unit, const Build& build, const Options& options) {
  const PathMap paths(unit.source, options);
  unit.memo.source = absolute(unit.source.path);
  std::set<std::string> dependencies{unit.memo.source};
  for (const std::string& file : build.files) dependencies.insert(fs::absolute(paths.to_user(file)));
  for (const fs::path& file : unit.host.files) dependencies.insert(absolute(file));
  unit.memo.dependencies.assign(dependencies.begin(), dependencies.end());
}

void build_all(const std::vector<Unit*>& units, const std::vector<Source>& sources, const Options& options,
               const Progress& progress) {
  std::vector<Build> builds;
  bool needs_toolkit = false;
  for (const Unit* unit : units) {
    Build& build = builds.emplace_back(Build{&unit->source});
    if (unit->source.kind != Source::Kind::cuda) about(unit->source, [&] { import_into(build, options); });
    needs_toolkit = needs_toolkit || unit->source.kind == Source::Kind::cuda || !options.cubins.empty();
  }
  std::optional<Builder> builder;
  if (needs_toolkit) {
    builder.emplace(sources, options, progress);
    builder->compile(builds);
    builder->assemble(builds);
  }
  run_stage("describing", units.size(), options.jobs, progress, [&](std::size_t i) {
    about(units[i]->source, [&] { finish(*units[i], builds[i], builder, options); });
    note_dependencies(*units[i], builds[i], options);
  });
}

/// Only an earlier output of the same source may be replaced.
void guard_existing(const OutputFile& output, const Unit& unit) {
  if (!is_regular_file(output.path) || is_empty(output.path) || is_on_disk(output)) return;
  if (!is_generated(read_file(output.path))) {
    fail("{} exists and was not generated by ptxbind; choose another directory with -o",
         output.path.string());
  }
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
    outputs.insert(outputs.end(), {paths.header, paths.source});
    inputs.insert(unit.memo.dependencies.begin(), unit.memo.dependencies.end());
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
    if (!edited) memo.state = memos.state_of(unit->source, unit->settings, memo.dependencies);
    memos.remember(unit->source, memo);
  }
}

}  // namespace

std::vector<ModuleReport> generate(const Options& options, const Progress& progress) {
  validate(options);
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
    if (unit.previous &&
        unit.previous->state == memos.state_of(unit.source, unit.settings, unit.previous->dependencies)) {
      unit.memo = *unit.previous;
    } else {
      stale.push_back(&unit);
    }
  }
  build_all(stale, sources, options, progress);

  std::vector<OutputFile> files;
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
  write_changed(files);
  remember(stale, options, start);
  return reports;
}

std::vector<std::string> find_stale(const Options& options) {
  validate(options);
  std::vector<std::string> lines;
  for (const Source& source : read_sources(options)) {
    const std::string why = staleness(source, options, read_host_headers(source, options));
    if (!why.empty())
      lines.push_back(fmt::format("the output of {} is stale: {}", source.path.string(), why));
  }
  return lines;
}

}  // namespace ptxbind::generator
