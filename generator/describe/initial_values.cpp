#include "describe/initial_values.hpp"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "describe/constant_stores.hpp"
#include "describe/types.hpp"
#include "ir/syntax/parse.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

using Start = Definition::Start;

constexpr std::uint64_t largest_type = 1 << 20;

constexpr std::string_view preamble = R"(
struct ptxbind_place_ { void* address_; };
__device__ inline void* operator new(decltype(sizeof 0), ptxbind_place_ place_) { return place_.address_; }
__device__ inline void operator delete(void*, ptxbind_place_) {}
)";

/// A constant's bytes stand in the PTX. Any other constructor must compile to stores of constants.
constexpr std::string_view constant_form =
    "constexpr ::{0} {1}_constant{{}}; __device__ auto {1}_value = {1}_constant; "
    "extern \"C\" __global__ void {1}(const void** to_) {{ *to_ = &{1}_value; }}\n";
constexpr std::string_view constructor_form =
    "extern \"C\" __global__ void {1}(void* to_) {{ ::new (ptxbind_place_{{to_}}) ::{0}; }}\n";

struct Question {
  Definition* definition;
  std::string symbol;
  enum class Form : std::uint8_t { constant, constructor, none } form = Form::constant;

  std::string file() const { return symbol + '-'; }
  void try_next_form() { form = form == Form::constant ? Form::constructor : Form::none; }
};

std::string code_for(std::span<const Question> questions) {
  std::string text;
  for (const Question& question : questions) {
    if (question.form == Question::Form::none) continue;
    text += fmt::format("#line 1 \"{}\"\n", question.file());
    text += fmt::format(
        fmt::runtime(question.form == Question::Form::constant ? constant_form : constructor_form),
        question.definition->name.source, question.symbol);
  }
  return text;
}

/// None if it holds an address.
std::optional<std::string> bytes_of(const ir::Variable& variable) {
  std::string bytes;
  for (const ir::Operand& element : variable.initializer) {
    if (element.kind != ir::Operand::Kind::integer) return {};
    bytes.append(reinterpret_cast<const char*>(&element.value), ir::type_size(variable.type));
  }
  bytes.resize(variable.size());
  return bytes;
}

void read_answer(const Question& question, const ir::Module& module) {
  Definition& definition = *question.definition;
  std::optional<std::string> bytes;
  if (const ir::Variable* constant = module.find_variable(question.symbol + "_value")) {
    bytes = bytes_of(*constant);
  } else if (const ir::Function* kernel = module.find_function(question.symbol)) {
    bytes = constant_stores(*kernel, definition.size);
  }
  if (!bytes) return;
  definition.start = bytes->empty() ? Start::uninitialized : Start::known;
  if (!bytes->empty()) bytes->resize(definition.size);
  definition.initial_bytes = *bytes;
}

/// CUDA 12.0 can report one constructor's error at another's line, so the message must also name the type.
bool is_blamed(const Question& question, std::string_view log) {
  const std::string name = split_outside_brackets(question.definition->name.source, "::").back();
  return question.form != Question::Form::none &&
         std::ranges::any_of(split(log, '\n'), [&](std::string_view line) {
           return contains(line, question.file()) && (question.form == Question::Form::constant ||
                                                      contains(line, name.substr(0, name.find('<'))));
         });
}

std::size_t count_host_calls(std::string_view log) {
  return std::ranges::count_if(
      split(log, '\n'), [](std::string_view line) { return contains(line, "calling a __host__ function"); });
}

void ask(std::span<Question> questions, const std::function<Compilation(const std::string&)>& compile) {
  for (std::string code = code_for(questions); !code.empty(); code = code_for(questions)) {
    const Compilation compiled = compile(std::string(preamble) + code);
    // nvcc only warns of a call from a constructor to the host, and drops the constructor's code.
    const std::size_t host_calls = count_host_calls(compiled.log);
    if (!compiled.ptx.empty() &&
        (host_calls == 0 || host_calls == count_host_calls(compile(std::string(preamble)).log))) {
      const ir::Module module = ir::parse(compiled.ptx);
      for (const Question& question : questions) read_answer(question, module);
      return;
    }
    bool blamed = false;
    for (Question& question : questions) {
      if (!is_blamed(question, compiled.log)) continue;
      question.try_next_form();
      blamed = true;
    }
    if (blamed) continue;
    if (questions.size() > 1) {
      ask(questions.first(questions.size() / 2), compile);
      return ask(questions.subspan(questions.size() / 2), compile);
    }
    questions.front().try_next_form();
  }
}

bool holds_unknown(const Definition& record, const std::vector<Definition>& definitions) {
  return std::ranges::any_of(record.members, [&](const Member& member) {
    const Type& core = innermost(member.type);
    if (core.kind != Type::Kind::defined) return false;
    const Definition& inner = definitions[core.definition];
    return inner.start == Start::unknown || holds_unknown(inner, definitions);
  });
}

}  // namespace

void find_initial_values(std::vector<Definition>& definitions, std::size_t first,
                         const std::function<Compilation(const std::string& appendix)>& compile) {
  std::vector<Question> questions;
  for (Definition& definition : std::span(definitions).subspan(first)) {
    if (definition.start == Start::unknown && definition.size <= largest_type)
      questions.push_back({&definition, fmt::format("ptxbind_initial_{}", questions.size())});
  }
  ask(questions, compile);
  // nvcc silently leaves out a member's constructor that only the host has.
  for (const Question& question : questions) {
    if (question.form == Question::Form::constructor && holds_unknown(*question.definition, definitions)) {
      question.definition->start = Start::unknown;
      question.definition->initial_bytes.clear();
    }
  }
}

}  // namespace ptxbind::generator
