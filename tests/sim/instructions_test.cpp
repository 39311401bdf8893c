// The simulator against a GPU, instruction by instruction.
#include <random>

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "instruction_runner.hpp"
#include "support/test.hpp"

namespace ptxbind::test {
namespace {

/// A line of h100_digests.txt.
std::string digest_line(const Family& family, const std::vector<std::uint64_t>& results) {
  const std::string_view bytes(reinterpret_cast<const char*>(results.data()),
                               results.size() * sizeof results[0]);
  return fmt::format("{:016x} {} ({})\n", stable_hash(bytes), family.text, family.types);
}

/// Empty if the two agree on this form.
std::string first_mismatch(const InstructionForm& form, const Tolerance& tolerance,
                           const std::uint64_t* simulated, const std::uint64_t* real) {
  for (std::size_t i = 0; i < samples_per_form; ++i) {
    if (agree(simulated[i], real[i], form.signature.front(), tolerance)) continue;
    std::string text = fmt::format("{} gives {:#x} and not {:#x} for", form.text, simulated[i], real[i]);
    for (std::size_t source = 1; source < form.signature.size(); ++source)
      text += fmt::format(" {:#x}", operand_values(form.signature[source], source - 1)[i]);
    return text;
  }
  return {};
}

/// The start of one text and the end of the other, joined at a modifier or an operand.
std::string spliced(const std::string& head, const std::string& tail, std::mt19937& random) {
  const char joint = ". ,"[random() % 3];
  const std::string start = head.substr(0, head.find(joint, random() % head.size()));
  return start + tail.substr(std::min(tail.find(joint, random() % tail.size()), tail.size()));
}

}  // namespace

TEST_CASE("every exact instruction gives the bits that were recorded on an H100") {
  const Session session;
  int major = 0;
  session.api.cuDeviceGetAttribute(&major, cuda::device_major, 0);
  SKIP_UNLESS(major == 9, "needs compute capability 9.0");

  const std::string recorded = read_file(source_path("tests/sim/h100_digests.txt"));
  std::string unrecorded;  // On an H100, these are the lines that the file lacks.
  for (const Family& family : instruction_families()) {
    const std::string line = digest_line(family, run_forms(session, forms_of(family)));
    if (family.tolerance.is_exact() && recorded.find(line) == std::string::npos) unrecorded += line;
  }
  INFO(unrecorded);
  CHECK(unrecorded.empty());
}

TEST_CASE("garbled instructions run or are refused, and the host survives") {
  SKIP_UNLESS(!on_real_gpu(), "needs the simulator");
  std::vector<InstructionForm> forms;
  for (const Family& family : instruction_families()) forms.push_back(forms_of(family).back());
  std::mt19937 random(1);
  int ran = 0;
  int refused = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    InstructionForm form = forms[random() % forms.size()];
    form.text = spliced(form.text, forms[random() % forms.size()].text, random);
    try {
      run_forms(Session(), {form});
      ++ran;
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(ran > 100);
  CHECK(refused > 100);
}

TEST_CASE("every instruction agrees with the GPU, the approximate ones within their stated error") {
  NEEDS_GPU();
  const cuda::Api simulator_api = open_driver(simulator_path());
  simulator_api.cuInit(0);
  const Session simulator(simulator_api);
  const Session gpu;
  for (const Family& family : instruction_families()) {
    const auto forms = forms_of(family);
    const auto simulated = run_forms(simulator, forms);
    const auto real = run_forms(gpu, forms);
    for (std::size_t i = 0; i < forms.size(); ++i) {
      const std::string mismatch = first_mismatch(
          forms[i], family.tolerance, &simulated[i * samples_per_form], &real[i * samples_per_form]);
      INFO(mismatch);
      CHECK(mismatch.empty());
    }
  }
}

}  // namespace ptxbind::test
