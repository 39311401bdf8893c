#include <algorithm>
#include <charconv>
#include <iterator>
#include <map>
#include <sstream>
#include <utility>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "commands.hpp"
#include "describe/names.hpp"
#include "ir/extract.hpp"
#include "ir/passes/contraction.hpp"
#include "ir/passes/pipeline.hpp"
#include "ir/passes/variable_arguments.hpp"
#include "ir/ssa/lift.hpp"
#include "ir/syntax/parse.hpp"
#include "ir/syntax/print.hpp"

namespace ptxbind::command {
namespace {

ir::Extents extents_of(const std::vector<std::uint32_t>& numbers, const ir::Extents& unknown) {
  if (numbers.size() > 3) fail("a grid or a block has at most 3 extents, not {}", numbers.size());
  ir::Extents extents{1, 1, 1};
  std::ranges::copy(numbers, extents.begin());
  return numbers.empty() ? unknown : extents;
}

/// The kernel's name, and then each argument.
std::vector<std::string> words_of(std::string call) {
  std::ranges::replace_if(
      call, [](char c) { return c == '(' || c == ',' || c == ')'; }, ' ');
  std::istringstream stream(call);
  return {std::istream_iterator<std::string>(stream), {}};
}

/// Takes `<<<40x30, 16x16>>>` out of a call.
std::optional<ir::Shape> take_shape(std::string& call) {
  const std::size_t begin = call.find("<<<");
  if (begin == std::string::npos) return std::nullopt;
  const std::size_t end = call.find(">>>", begin);
  const std::vector<std::string> parts = words_of(call.substr(begin + 3, end - begin - 3));
  const auto read = [&](const std::string& text, std::uint32_t most) {
    std::vector<std::uint32_t> numbers;
    for (const char *at = text.data(), *last = at + text.size(); at <= last; ++at) {
      at = std::from_chars(at, last, numbers.emplace_back()).ptr;
      if (numbers.back() == 0 || numbers.back() > most || (at != last && *at != 'x'))
        fail("'{}' is not up to 3 extents from 1 to {}, such as 16x16", text, most);
    }
    return extents_of(numbers, {});
  };
  if (end == std::string::npos || parts.size() != 2)
    fail("the shape in '{}' is not written as <<<GRID, BLOCK>>>", call);
  call.erase(begin, end + 3 - begin);
  return ir::Shape{read(parts[0], INT32_MAX), read(parts[1], 1024)};
}

ir::Program with_rounding_of(const std::string& ptxas, const ir::Program& program) {
  const TemporaryDirectory directory;
  bool has_assembled = false;
  const auto assemble = [&](std::vector<std::string> texts) {
    for (std::string& text : texts) {
      write_file(directory.path() / "k.ptx", text);
      const Outcome outcome = run({ptxas, "-arch=" + program.header.target, "-o",
                                   directory.path() / "k.cubin", directory.path() / "k.ptx"});
      // The first text is the kernel as it was given.
      if (!std::exchange(has_assembled, true) && outcome.exit_code != 0)
        fail("{} cannot assemble the kernel: {}", ptxas, outcome.output);
      text = outcome.exit_code == 0 ? read_file(directory.path() / "k.cubin") : "";
    }
    return texts;
  };
  const ir::Result<ir::Program> settled = ir::settle_rounding(program, assemble);
  return settled ? *settled : program;  // Without a proof, the passes that need one refuse it.
}

class StageReader {
 public:
  StageReader(const ir::Module& module, const OptRequest& request) : index_(module), request_(request) {}

  void require_buffer(const std::string& name) const {
    if (!buffers_.contains(name)) fail("no launch has the buffer {}", name);
  }

  ir::Stage read(std::string call) {
    const ir::Shape shape = take_shape(call).value_or(
        ir::Shape{extents_of(request_.grid, {1, 1, 1}), extents_of(request_.block, {})});
    std::vector<std::string> words = words_of(call);
    if (words.empty()) fail("--launch needs the name of a kernel");
    const ir::Function& kernel = find_kernel(words[0]);
    ir::Stage stage{.kernel = program_of(kernel), .shape = shape};
    const bool has_arguments = call.find('(') != std::string::npos;
    if (has_arguments && words.size() - 1 != kernel.parameters.size()) {
      fail("{} takes {} arguments, not {}", kernel.name, kernel.parameters.size(), words.size() - 1);
    }
    for (std::uint32_t i = 0; i < kernel.parameters.size(); ++i) {
      const ir::Variable& parameter = kernel.parameters[i];
      const bool may_point = parameter.size() == 8 && parameter.type != "f64";
      stage.parameter_names.push_back(parameter.name);
      add_argument(stage, i, parameter,
                   has_arguments ? words[i + 1]
                   : may_point   ? fmt::format("#{}", buffers_.size())
                                 : "_");
    }
    for (const std::string& name : variables_[kernel.name]) {
      const auto index = static_cast<std::uint32_t>(stage.parameter_names.size());
      stage.parameter_names.push_back(name);
      add_argument(stage, index, {.name = name, .type = "u64"}, "#" + name);
    }
    return stage;
  }

 private:
  const ir::Function& find_kernel(const std::string& name) const {
    std::vector<const ir::Function*> found;
    std::string names;
    for (const ir::Function& function : index_.module().functions) {
      if (!function.is_kernel || !function.is_defined) continue;
      if (function.name == name) return function;
      if (generator::demangle(function.name).name == name) found.push_back(&function);
      names += "\n  " + function.name;
    }
    if (found.size() != 1) fail("{} kernels are named {}. The file has:{}", found.size(), name, names);
    return *found.front();
  }

  std::shared_ptr<const ir::Program> program_of(const ir::Function& kernel) {
    std::shared_ptr<const ir::Program>& known = programs_[kernel.name];
    if (known) return known;
    ir::require_separable(index_, index_.closure(kernel));
    ir::Result<ir::Program> lifted = ir::lift(index_, kernel.name);
    if (!lifted) throw ir::Refusal(lifted.refusal());
    if (!request_.ptxas.empty()) lifted = with_rounding_of(request_.ptxas, *lifted);
    variables_[kernel.name] = ir::take_variables_as_arguments(*lifted);
    return known = std::make_shared<ir::Program>(*std::move(lifted));
  }

  void add_argument(ir::Stage& stage, std::uint32_t index, const ir::Variable& parameter,
                    const std::string& word) {
    if (word == "_") return;
    const auto size = static_cast<std::uint32_t>(parameter.size());
    if (word[0] != '-' && (word[0] < '0' || word[0] > '9')) {
      if (size != 8) fail("{} is not a pointer, so it cannot be the buffer {}", parameter.name, word);
      const std::uint32_t buffer = buffers_.try_emplace(word, buffers_.size()).first->second;
      ir::Binding& pointer =
          stage.pointers.emplace_back(ir::Binding{.slot = {index}, .identity = buffer, .buffer = buffer});
      pointer.is_dead = std::ranges::count(request_.dead, word) > 0;
      pointer.shadow_bytes = request_.shadow_bytes;
      return;
    }
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    const bool fits =
        size == 8 || (size < 8 && size > 0 && (number >> 8 * size == 0 || number >> (8 * size - 1) == -1));
    if (error != std::errc() || end != word.data() + word.size() || !fits ||
        parameter.type.starts_with('f')) {
      fail("{} cannot be the constant {}: only integers that fit can, and _ stands for any value",
           parameter.name, word);
    }
    stage.constants.push_back({{index}, size, static_cast<std::uint64_t>(number)});
    if (size == 8 && number == 0) stage.pointers.push_back({.slot = {index}, .is_null = true});
  }

  ir::Index index_;
  const OptRequest& request_;
  std::map<std::string, std::shared_ptr<const ir::Program>> programs_;
  std::map<std::string, std::vector<std::string>> variables_;  // that each kernel takes as arguments
  std::map<std::string, std::uint32_t> buffers_;
};

std::string only_kernel(const ir::Module& module) {
  const auto is_kernel = [](const ir::Function& each) { return each.is_kernel && each.is_defined; };
  const auto count = std::ranges::count_if(module.functions, is_kernel);
  if (count != 1) fail("the file has {} kernels, so name one with --launch", count);
  return ir::entry(module).name;
}

ir::Cluster cluster_of(const OptRequest& request, const ir::Module& module) {
  const std::vector<std::string> calls =
      request.launches.empty() ? std::vector{only_kernel(module)} : request.launches;
  const auto is_named = [&](const char* pass) { return std::ranges::count(request.passes, pass) > 0; };
  const bool fuses = std::ranges::any_of(std::array{"fuse", "flatten", "reduction", "stencil"}, is_named);
  const std::size_t chains = request.chains != 0 ? request.chains : fuses ? 1 : calls.size();
  if (calls.size() % chains != 0) fail("{} launches do not make {} equal chains", calls.size(), chains);
  if ((calls.size() > chains) != fuses || (chains > 1) != (is_named("merge") || is_named("pack"))) {
    fail(
        "fuse is for chains of several launches, and merge for several chains: "
        "give --launch for each, and name the passes that they need");
  }
  const bool have_shapes = std::ranges::all_of(
      calls, [](const std::string& call) { return call.find("<<<") != std::string::npos; });
  if (calls.size() > 1 && !have_shapes && (request.grid.empty() || request.block.empty()))
    fail("fuse and merge need --grid and --block");
  ir::Cluster cluster{.chains = std::vector<ir::Chain>(chains),
                      .grids_vary = request.grid.empty() && !have_shapes,
                      .signal = request.signals_early ? ir::Signal::early : ir::Signal::at_exit,
                      .tuning = {is_named("coarsen") ? request.threads_in_one : 1, request.are_adjacent,
                                 request.registers, request.early_registers}};
  StageReader reader(module, request);
  for (std::size_t i = 0; i < calls.size(); ++i)
    cluster.chains[i * chains / calls.size()].push_back(reader.read(calls[i]));
  for (const std::string& name : request.dead) reader.require_buffer(name);

  return cluster;
}

ir::Module read_module(const std::filesystem::path& file) {
  const std::string text = read_file(file);
  try {
    return ir::parse(text);
  } catch (const Error& error) {
    fail("{}: {}", file.string(), error.what());
  }
}

}  // namespace

int opt(const OptRequest& request) {
  const ir::Module module = read_module(request.file);
  const auto cluster = ir::attempt([&] { return cluster_of(request, module); });
  const auto rewrite = cluster ? ir::rewrite(*cluster, {request.passes}) : cluster.refusal();
  if (!rewrite) {
    fmt::print("refused: {}\n", rewrite.reason());
    if (const std::string_view remedy = rewrite.refusal().remedy(); !remedy.empty())
      fmt::print("  try: {}\n", remedy);
    return 1;
  }
  std::istringstream log(ir::to_string(rewrite->log));
  for (std::string line; std::getline(log, line);) fmt::print("// {}\n", line);
  if (const ir::Shape shape{rewrite->grid, rewrite->block}; shape != cluster->chains[0][0].shape) {
    fmt::print("// launch: grid {},{},{} block {},{},{}\n", shape.grid[0], shape.grid[1], shape.grid[2],
               shape.block[0], shape.block[1], shape.block[2]);
  }
  fmt::print("{}", ir::print(rewrite->module));
  return std::ranges::any_of(rewrite->log,
                             [](const ir::LogEntry& entry) { return entry.refusal.has_value(); })
             ? 1
             : 0;
}

}  // namespace ptxbind::command
