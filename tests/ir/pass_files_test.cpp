// Runs each file of passes/ through `ptxbind opt`. Its comments say how, and what must come of it:
//
//     // opt --passes bake --launch 'k(a, 7)'    a run. It may go on over more such lines
//     // refuses                                 the exit status is 1, not 0
//     // has TEXT                                the output has this text
//     // has 2 x TEXT                            exactly so often
//     // in order TEXT < TEXT                    the last of one is before the first of the other
//
// An empty line separates runs. The output of a run that is not refused must also load.
#include <filesystem>
#include <iomanip>
#include <regex>
#include <sstream>

#include "base/files.hpp"
#include "base/process.hpp"
#include "ir/launches.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

void check_output(const std::string& output, const std::string& expectation) {
  CAPTURE(expectation);
  std::smatch parts;
  if (std::regex_match(expectation, parts, std::regex(R"(has (\d+) x (.*))"))) {
    int count = 0;
    for (auto at = output.find(parts[2]); at != std::string::npos; at = output.find(parts[2], at + 1))
      ++count;
    CHECK(count == std::stoi(parts[1]));
  } else if (std::regex_match(expectation, parts, std::regex("in order (.*) < (.*)"))) {
    CHECK(output.find(parts[2]) != std::string::npos);
    CHECK(output.rfind(parts[1]) < output.find(parts[2]));
  } else {
    CHECK_THAT(output, mentions(expectation.substr(4)));
  }
}

/// Returns whether the paragraph has a run.
bool check_paragraph(const std::filesystem::path& file, std::istream& text) {
  std::vector<std::string> command{build_path("tools/command/ptxbind"), "opt", file};
  std::vector<std::string> expectations;
  bool refuses = false;
  for (std::string line; std::getline(text, line) && !line.empty();) {
    if (line.starts_with("// opt ")) {
      std::istringstream words(line.substr(7));
      for (std::string word; words >> std::quoted(word, '\'');) command.push_back(word);
    }
    if (line.starts_with("// has ") || line.starts_with("// in order "))
      expectations.push_back(line.substr(3));
    refuses |= line == "// refuses";
  }
  if (command.size() == 3 && expectations.empty() && !refuses) return false;
  CHECK((refuses || !expectations.empty()));
  const Outcome outcome = run(command);
  CAPTURE(command, outcome.output);
  CHECK(outcome.exit_code == (refuses ? 1 : 0));
  for (const std::string& expectation : expectations) check_output(outcome.output, expectation);
  if (outcome.exit_code == 0) check_loads(outcome.output);
  return true;
}

}  // namespace

TEST_CASE("each pass does what its PTX files say") {
  for (const auto& entry : std::filesystem::directory_iterator(source_path("tests/ir/passes"))) {
    std::istringstream text(read_file(entry.path()));
    int runs = 0;
    while (text) runs += check_paragraph(entry.path(), text) ? 1 : 0;
    CAPTURE(entry.path());
    CHECK(runs > 0);
  }
}
