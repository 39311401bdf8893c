// Asks the compiler about constructors, by appending code that uses them to the source and reading its PTX.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compile/compiler.hpp"
#include "ir/syntax/module.hpp"

namespace ptxbind::generator {

/// Compiles the source as usual, with code appended.
using CompileWith = std::function<Compilation(const std::string& appendix)>;

struct Question {
  struct Wording {
    std::string code;
    std::string named_in_errors{};  ///< CUDA 12.0 can report one constructor's error at another's line
  };

  std::string symbol;
  std::vector<Wording> wordings;  ///< each is tried if those before it do not compile
  std::function<void(const ir::Module&)> read_answer;
  std::string blamed_for{};  ///< text that marks an error as this question's, wherever it is reported
};

/// A question that has no wording which compiles stays unanswered. `preamble` comes before them all, and
/// `::new (ptxbind_place_{address}) T` constructs in place.
void ask(std::span<Question> questions, std::string_view preamble, const CompileWith& compile);

}  // namespace ptxbind::generator
