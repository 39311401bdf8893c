// Follows the tutorial: its code is that of examples/tutorial, and its commands print what it says.
#include <algorithm>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "base/files.hpp"
#include "base/process.hpp"
#include "support/test.hpp"

using namespace ptxbind;
using test::source_path;

namespace {

std::vector<std::string> tutorial_blocks(const std::string& language) {
  const std::string page = read_file(source_path("docs/tutorial.md")), opening = "```" + language + "\n";
  std::vector<std::string> blocks;
  for (auto at = page.find(opening); at != std::string::npos; at = page.find(opening, at)) {
    at += opening.size();
    blocks.push_back(page.substr(at, page.find("```", at) - at));
  }
  REQUIRE(!blocks.empty());
  return blocks;
}

}  // namespace

TEST_CASE("the tutorial shows its examples whole") {
  std::vector<std::string> examples, shown = tutorial_blocks("cpp");
  std::ranges::copy(tutorial_blocks("cuda"), std::back_inserter(shown));
  for (const auto& entry : std::filesystem::directory_iterator(source_path("examples/tutorial")))
    examples.push_back(read_file(entry.path()));
  std::ranges::sort(examples);
  std::ranges::sort(shown);
  CHECK(shown == examples);
}

TEST_CASE("the tutorial's commands print what it says") {
  NEEDS_NVCC();
  const TemporaryDirectory directory;
  std::filesystem::copy(source_path("examples/tutorial"), directory.path());
  // These stand in for an install, which tests/adoption tries.
  std::string script = R"(set -e
    ptxbind() { "$PTXBIND_TEST_BUILD/tools/command/ptxbind" "$@" --nvcc "$PTXBIND_TEST_NVCC"; }
    pkg-config() { :; }
    lib=$PTXBIND_TEST_BUILD/src
    g++() { command "$CXX" -I"$PTXBIND_TEST_SOURCE/src/include" "$@" -L"$lib" -Wl,-rpath,"$lib" -lptxbind; }
  )";
  for (const std::string& block : tutorial_blocks("sh")) script += block;
  const Outcome outcome = run({"bash", "-c", script}, {"CXX=" HOST_COMPILER}, directory.path());
  INFO(outcome.output);
  REQUIRE(outcome.exit_code == 0);

  // The expected texts come in order, and "..." stands for anything.
  std::size_t at = 0;
  for (const std::string& block : tutorial_blocks("text")) {
    std::istringstream words(block);
    for (std::string word; words >> word;) {
      if (word != "...") at = outcome.output.find(word, at);
      INFO(word << " in " << block);
      REQUIRE(at != std::string::npos);
    }
  }
}
