// Runs each form of a family on seeded operands, edge values first.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "instruction_forms.hpp"
#include "raw_driver.hpp"

namespace ptxbind::test {

/// The first half pairs every edge value of `a` with every one of `b`.
inline constexpr std::size_t samples_per_form = 2048;

struct InstructionForm {
  std::string text;
  std::vector<std::string> signature;
};

std::vector<InstructionForm> forms_of(const Family& family);

/// The values of one source, for `a` at `position` 0.
std::vector<std::uint64_t> operand_values(const std::string& type, std::size_t position);

std::string module_for(const std::vector<InstructionForm>& forms);

/// `samples_per_form` results for each form.
std::vector<std::uint64_t> run_forms(const Session& session, const std::vector<InstructionForm>& forms);

bool agree(std::uint64_t first, std::uint64_t second, const std::string& type, const Tolerance& tolerance);

}  // namespace ptxbind::test
