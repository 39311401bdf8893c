#include "sim/machine/program.hpp"

#include <cxxabi.h>

#include <cstdlib>

#include <fmt/core.h>

#include "ir/syntax/print.hpp"

namespace ptxbind::sim {

std::string describe_kernel(const Program& program) {
  const std::string& name = program.kernel->name;
  // A plain name such as `f` would demangle too, as a type.
  const std::unique_ptr<char, void (*)(void*)> demangled(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  return fmt::format("kernel {}", demangled ? demangled.get() : name.c_str());
}

std::string describe(const Program& program, const ir::Instruction& instruction) {
  std::string text = fmt::format("`{}` at PTX line {}", ir::print(instruction), instruction.line);
  for (const ir::SourceFile& file : program.module->files) {
    if (file.index == instruction.source.file)
      text += fmt::format(", {}:{}", file.path, instruction.source.line);
  }
  return text;
}

}  // namespace ptxbind::sim
