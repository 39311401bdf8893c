#include "describe/questions.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "ir/syntax/parse.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

constexpr std::string_view placement = R"(
struct ptxbind_place_ { void* address_; };
__device__ inline void* operator new(decltype(sizeof 0), ptxbind_place_ place_) { return place_.address_; }
__device__ inline void operator delete(void*, ptxbind_place_) {}
)";

std::string file_name_of(const Question& question) { return question.symbol + '-'; }

void drop_wording(Question& question) {
  if (!question.wordings.empty()) question.wordings.erase(question.wordings.begin());
}

std::string code_for(std::span<const Question> questions) {
  std::string text;
  for (const Question& question : questions) {
    if (!question.wordings.empty())
      text += fmt::format("#line 1 \"{}\"\n{}", file_name_of(question), question.wordings.front().code);
  }
  return text;
}

bool is_blamed(const Question& question, std::string_view log) {
  if (question.wordings.empty()) return false;
  if (!question.blamed_for.empty() && contains(log, question.blamed_for)) return true;
  return std::ranges::any_of(split(log, '\n'), [&](std::string_view line) {
    return contains(line, file_name_of(question)) &&
           contains(line, question.wordings.front().named_in_errors);
  });
}

std::size_t count_host_calls(std::string_view log) {
  return std::ranges::count_if(
      split(log, '\n'), [](std::string_view line) { return contains(line, "calling a __host__ function"); });
}

}  // namespace

void ask(std::span<Question> questions, std::string_view preamble, const CompileWith& compile) {
  const std::string start = fmt::format("{}{}", placement, preamble);
  for (std::string code = code_for(questions); !code.empty(); code = code_for(questions)) {
    const Compilation compiled = compile(start + code);
    // nvcc only warns of a call from a constructor to the host, and drops the constructor's code.
    const std::size_t host_calls = count_host_calls(compiled.log);
    if (!compiled.ptx.empty() && (host_calls == 0 || host_calls == count_host_calls(compile(start).log))) {
      const ir::Module module = ir::parse(compiled.ptx);
      for (const Question& question : questions) {
        if (!question.wordings.empty()) question.read_answer(module);
      }
      return;
    }
    bool blamed = false;
    for (Question& question : questions) {
      if (!is_blamed(question, compiled.log)) continue;
      drop_wording(question);
      blamed = true;
    }
    if (blamed) continue;
    if (questions.size() > 1) {
      ask(questions.first(questions.size() / 2), preamble, compile);
      return ask(questions.subspan(questions.size() / 2), preamble, compile);
    }
    drop_wording(questions.front());
  }
}

}  // namespace ptxbind::generator
