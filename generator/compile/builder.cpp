#include "compile/builder.hpp"

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "compile/assemble.hpp"
#include "compile/host_errors.hpp"
#include "compile/ptx_edits.hpp"
#include "compile/stable_ptx.hpp"
#include "interruption.hpp"
#include "ir/syntax/parse.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

std::string_view body_of(std::string_view ptx) {
  return ptx.substr(ptx.find('\n', ptx.find("\n.target ") + 1));
}

std::string names_of(const std::vector<image::Target>& targets) {
  return join(targets, ", ", [](image::Target target) { return to_string(target); });
}

std::string_view first_error(std::string_view log) {
  const auto lines = split(log, '\n');
  const auto error =
      std::ranges::find_if(lines, [](std::string_view line) { return contains(line, "error"); });
  return error == lines.end() ? lines.front() : *error;
}

/// The newest PTX that machine code for the target can be made from.
const Code& ptx_for(const Build& build, image::Target target) {
  const Code* best = nullptr;
  for (const Code& code : build.images) {
    const bool fits = code.target == target ||
                      (code.target.suffix == image::Target::Suffix::none && code.target.sm <= target.sm);
    if (fits && code.format == image::Format::ptx) best = &code;
  }
  if (best == nullptr)
    fail("{}: none of its PTX can become machine code for {}", build.source->path.string(),
         to_string(target));
  return *best;
}

}  // namespace

bool needs_lowering(const Code& code, const Options& options) {
  const auto floor = image::oldest_ptx_version(code.target);
  return options.min_driver && floor && image::oldest_driver(*floor) <= *options.min_driver &&
         image::oldest_driver(code.outline.version) > *options.min_driver;
}

void run_stage(const char* stage, std::size_t count, std::size_t jobs, const Progress& progress,
               const std::function<void(std::size_t)>& step) {
  std::mutex mutex;
  std::size_t done = 0;
  const auto counted = [&](std::size_t i) {
    step(i);
    check_interruption();
    const std::lock_guard lock(mutex);
    if (progress) progress(stage, ++done, count);
  };
  parallel_for(count, counted, jobs);
}

/// One source for one target.
struct Builder::Attempt {
  const Source* source;
  image::Target target;
  Compilation result{};
  ir::Module outline{};
  std::string why_no_older{};

  bool failed() const { return result.ptx.empty(); }
};

Builder::Builder(const std::vector<Source>& sources, const Options& options, Progress progress)
    : options_(options),
      progress_(std::move(progress)),
      toolkits_(find_toolkits(options.nvccs)),
      ptx_targets_(options.targets.empty() && options.keeps_ptx ? default_targets(toolkits_)
                                                                : options.targets),
      workspace_(sources, options, toolkits_) {}

Compilation Builder::run(const Job& job) {
  check_interruption();
  const PathMap paths(job.source, options_);
  Compilation result = compilers_[toolkit_for(toolkits_, job.target)]->compile(job);
  result.ptx = stabilize(result.ptx, workspace_.path(), paths);
  result.log = paths.to_user(trim(result.log));
  return result;
}

/// The attempts differ only in their targets, so one that assembles speaks for those after it. If it stopped
/// at its own target's oldest version, it says nothing of older ones.
void Builder::lower(const std::vector<Attempt*>& same_body) {
  Lowering lowering;
  for (Attempt* attempt : same_body) {
    const ir::Version stated = attempt->outline.version;
    const ir::Version floor = image::oldest_ptx_version(attempt->target).value_or(stated);
    if (!lowering.version || (*lowering.version > floor && lowering.cause.empty())) {
      const Toolkit& toolkit = toolkits_[toolkit_for(toolkits_, attempt->target)];
      lowering = lower_version(attempt->result.ptx, attempt->target, stated, toolkit, workspace_);
    }
    if (!lowering.version) {
      attempt->result.ptx.clear();
      attempt->result.log = lowering.cause;
      continue;
    }
    attempt->outline.version = std::max(*lowering.version, floor);
    attempt->result.ptx = with_version(attempt->result.ptx, attempt->outline.version);
    if (*lowering.version > floor) attempt->why_no_older = lowering.cause;
  }
}

void Builder::compile(std::span<Build> builds) {
  std::set<image::Target> targets(ptx_targets_.begin(), ptx_targets_.end());
  targets.insert(options_.cubins.begin(), options_.cubins.end());
  std::vector<Attempt> attempts;
  for (const Build& build : builds) {
    if (build.source->kind != Source::Kind::cuda) continue;
    for (const image::Target target : targets) attempts.push_back({build.source, target});
  }
  if (attempts.empty()) return;
  for (const image::Target target : targets) toolkit_for(toolkits_, target);
  const auto make = options_.compiler == CompilerKind::nvrtc ? make_nvrtc : make_nvcc;
  for (const Toolkit& toolkit : toolkits_) compilers_.push_back(make(toolkit, options_, workspace_));

  run_stage("compiling", attempts.size(), options_.jobs, progress_, [&](std::size_t i) {
    Attempt& attempt = attempts[i];
    attempt.result = run({*attempt.source, attempt.target});
    if (attempt.failed()) return;
    attempt.result.ptx = with_assembler_options(without_wide_inserts(attempt.result.ptx), options_.assembler);
    attempt.outline = ir::parse(attempt.result.ptx, ir::Bodies::skip);
  });

  // What assembles for a target with a suffix may not for a later one.
  std::map<std::pair<std::string_view, image::Target>, std::size_t> numbers;
  std::vector<std::vector<Attempt*>> groups;
  for (Attempt& attempt : attempts) {
    if (attempt.failed()) continue;
    const bool plain = attempt.target.suffix == image::Target::Suffix::none;
    const auto [found, is_new] = numbers.try_emplace(
        {body_of(attempt.result.ptx), plain ? image::Target{} : attempt.target}, groups.size());
    if (is_new) groups.emplace_back();
    groups[found->second].push_back(&attempt);
  }
  run_stage("checking", groups.size(), options_.jobs, progress_, [&](std::size_t i) { lower(groups[i]); });

  std::span<Attempt> rest = attempts;
  for (Build& build : builds) {
    if (build.source->kind != Source::Kind::cuda) continue;
    collect(build, rest.first(targets.size()));
    rest = rest.subspan(targets.size());
  }
}

void Builder::collect(Build& build, std::span<Attempt> attempts) {
  const std::string file = build.source->path.string();
  std::vector<image::Target> good;
  std::vector<image::Target> bad;
  for (const Attempt& attempt : attempts) (attempt.failed() ? bad : good).push_back(attempt.target);
  if (!bad.empty()) {
    // A file may need a recent GPU, unless the user has asked for an older one.
    const bool needs_recent = options_.targets.empty() && !good.empty() && bad.back() < good.front();
    const std::string& log = std::ranges::find(attempts, bad.back(), &Attempt::target)->result.log;
    if (!needs_recent) {
      const auto compile_without = [&](const std::vector<std::string>& headers) {
        return run({*build.source, bad.back(), Debug::yes, "", headers});
      };
      const bool is_nvcc = options_.compiler == CompilerKind::nvcc;
      fail("{}: does not compile{}:\n{}{}", file,
           good.empty() ? "" : fmt::format(" for {} (it does for {})", names_of(bad), names_of(good)), log,
           is_nvcc ? advice_on_host_errors(compile_without, PathMap(*build.source, options_)) : "");
    }
    build.warnings.push_back(fmt::format("{}: left out {}, for which it does not compile: {}", file,
                                         names_of(bad), first_error(log)));
  }
  const PathMap paths(*build.source, options_);
  for (const PathMap::Searched& searched : paths.search_path()) {
    if (workspace_.has_link(searched.link)) build.search_path.push_back(searched.link);
  }
  for (Attempt& attempt : attempts) {
    build.files.insert(attempt.result.files.begin(), attempt.result.files.end());
    if (attempt.failed()) continue;
    const Toolkit& toolkit = toolkits_[toolkit_for(toolkits_, attempt.target)];
    for (const auto& tool : {toolkit.ptxas, toolkit.root / "nvvm/bin/cicc", toolkit.root / "bin/nvcc.profile",
                             toolkit.root / "nvvm/libdevice/libdevice.10.bc"}) {
      if (exists(tool)) build.files.insert(tool);
    }
    if (build.images.empty() && !attempt.result.log.empty()) build.warnings.push_back(attempt.result.log);
    build.images.push_back({attempt.target, image::Format::ptx, std::move(attempt.result.ptx),
                            std::move(attempt.outline), std::move(attempt.why_no_older)});
  }
}

void Builder::lower_import(Code& code) {
  const Toolkit& toolkit = toolkits_.front();
  const ir::Version newest = std::min(code.outline.version, toolkit.ptx_version());
  const Lowering lowering = lower_version(code.bytes, code.target, newest, toolkit, workspace_);
  code.why_no_older = lowering.cause;
  if (!lowering.version) return;
  code.outline.version = *lowering.version;
  code.bytes = with_version(code.bytes, *lowering.version);
}

void Builder::adapt_imports(std::span<Build> builds) {
  std::vector<Code*> too_new;
  for (Build& build : builds) {
    if (build.source->kind == Source::Kind::cuda) continue;
    for (Code& code : build.images) {
      code.bytes = with_assembler_options(code.bytes, options_.assembler);
      if (needs_lowering(code, options_)) too_new.push_back(&code);
    }
  }
  run_stage("checking", too_new.size(), options_.jobs, progress_,
            [&](std::size_t i) { lower_import(*too_new[i]); });
}

/// Runs ptxas for what it says, on each image that has no machine code to say it.
void Builder::report(std::span<Build> builds) {
  run_stage("assembling", builds.size(), options_.jobs, progress_, [&](std::size_t i) {
    if (builds[i].source->kind != Source::Kind::cuda) return;
    for (const Code& code : builds[i].images) {
      if (std::ranges::count(options_.cubins, code.target) > 0) continue;
      const Toolkit& toolkit = toolkits_[toolkit_for(toolkits_, code.target)];
      const std::string log = make_cubin(code.bytes, code.target, toolkit, options_, workspace_).log;
      if (!log.empty()) builds[i].warnings.push_back(log);
    }
  });
}

void Builder::assemble(std::span<Build> builds) {
  if (options_.assembler.reports) report(builds);
  const std::vector<image::Target>& targets = options_.cubins;
  std::vector<Code> cubins(builds.size() * targets.size());
  std::vector<std::string> logs(cubins.size());
  run_stage("assembling", cubins.size(), options_.jobs, progress_, [&](std::size_t i) {
    const image::Target target = targets[i % targets.size()];
    const Toolkit& toolkit = toolkits_[toolkit_for(toolkits_, target)];
    const Code& ptx = ptx_for(builds[i / targets.size()], target);
    Assembly assembly = make_cubin(ptx.bytes, target, toolkit, options_, workspace_);
    cubins[i] = {target, image::Format::cubin, std::move(assembly.cubin), ptx.outline, "", ptx.bytes};
    cubins[i].outline.version = toolkit.ptx_version();
    logs[i] = std::move(assembly.log);
  });
  for (std::size_t i = 0; i < cubins.size(); ++i) {
    Build& build = builds[i / targets.size()];
    build.images.push_back(std::move(cubins[i]));
    if (options_.assembler.reports && !logs[i].empty()) build.warnings.push_back(logs[i]);
  }
  for (Build& build : builds) {
    if (build.source->kind != Source::Kind::cuda && options_.keeps_ptx) continue;
    std::erase_if(build.images, [&](const Code& code) {
      return code.format == image::Format::ptx && std::ranges::count(ptx_targets_, code.target) == 0;
    });
  }
}

}  // namespace ptxbind::generator
