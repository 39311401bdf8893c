// Compiles the manual's code against wrappers generated from its own kernels, and runs the examples.
#include <algorithm>
#include <filesystem>
#include <sstream>
#include <utility>

#include <fmt/core.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "support/test.hpp"

using namespace ptxbind;
using test::build_path;
using test::source_path;

namespace {

std::vector<std::filesystem::path> pages() {
  std::vector<std::filesystem::path> paths{source_path("README.md"), source_path("CONTRIBUTING.md")};
  for (const auto& entry : std::filesystem::directory_iterator(source_path("docs"))) {
    if (entry.path().extension() == ".md") paths.push_back(entry.path());
  }
  return paths;
}

struct Block {
  std::string includes;
  std::string code;  ///< starts with a #line, so that errors point into the page
};

std::vector<Block> blocks_in(const std::string& language) {
  std::vector<Block> blocks;
  for (const auto& page : pages()) {
    if (page.filename() == "tutorial.md") continue;  // It has a test of its own.
    std::istringstream text(read_file(page));
    bool is_inside = false;
    int number = 0;
    for (std::string line; std::getline(text, line);) {
      ++number;
      if (line.starts_with("```")) {
        is_inside = line == "```" + language;
        if (is_inside)
          blocks.push_back({"", fmt::format("#line {} \"{}\"\n", number + 1, page.filename().string())});
      } else if (is_inside) {
        // Statements go inside a function, where no header can.
        if (language != "cuda" && line.starts_with("#include"))
          blocks.back().includes += std::exchange(line, "") + "\n";
        blocks.back().code += line + "\n";
      }
    }
  }
  return blocks;
}

bool is_program(const Block& block) { return block.code.find("int main(") != std::string::npos; }

std::string succeeds(const std::vector<std::string>& command, const std::filesystem::path& directory) {
  const Outcome outcome = run(command, {}, directory);
  INFO(outcome.output);
  REQUIRE(outcome.exit_code == 0);
  return outcome.output;
}

void generate_wrappers(const std::filesystem::path& directory, const std::string& language) {
  std::string source;
  for (const Block& block : blocks_in("cuda"))
    source += block.includes + block.code.substr(block.code.find('\n'));
  write_file(directory / "axpy.cu", source);
  succeeds({build_path("tools/command/ptxbind"), "generate", "--nvcc", test::nvcc_path(), "--arch=75",
            "--lang", language, "axpy.cu"},
           directory);
}

/// Each fragment becomes a function's body.
void check_fragments(const std::filesystem::path& directory, const std::string& language,
                     const std::string& context) {
  std::string source = fmt::format("#include \"{}\"\n", source_path("tests/docs/" + context));
  int count = 0;
  for (const Block& block : blocks_in(language)) {
    if (!is_program(block))
      source += fmt::format("{}void fragment{}(void) {{\n{}}}\n", block.includes, ++count, block.code);
  }
  CHECK(count > 0);
  write_file(directory / "fragments", source);
  succeeds({HOST_COMPILER, "-x", language == "c" ? "c" : "c++", language == "c" ? "-std=c11" : "-std=c++20",
            "-fsyntax-only", "-I.", "-I" + source_path("src/include"), "-I" + source_path("ptx/generated"),
            "fragments"},
           directory);
}

void check_library_example(const std::string& library) {
  NEEDS_GPU();
  const std::string program = build_path("examples/" + library);
  SKIP_UNLESS(std::filesystem::exists(program), "needs " + library);
  CHECK_THAT(succeeds({program}, "."), mentions("both gave the same bits"));
}

}  // namespace

TEST_CASE("the manual's C++ compiles, and its programs run") {
  NEEDS_NVCC();
  const TemporaryDirectory directory;
  generate_wrappers(directory.path(), "c++");
  check_fragments(directory.path(), "cpp", "context.hpp");
  const std::vector<Block> blocks = blocks_in("cpp");
  CHECK(std::ranges::count_if(blocks, is_program) > 0);
  for (const Block& block : blocks) {
    if (!is_program(block)) continue;
    write_file(directory.path() / "main.cpp", block.includes + block.code);
    succeeds(
        {HOST_COMPILER, "-std=c++20", "-Wall", "-Wextra", "-Werror", "-I" + source_path("src/include"),
         "main.cpp", "axpy.cpp", "-L" + build_path("src"), "-Wl,-rpath," + build_path("src"), "-lptxbind"},
        directory.path());
    succeeds({(directory.path() / "a.out").string()}, directory.path());
  }
}

TEST_CASE("the manual's C compiles") {
  NEEDS_NVCC();
  const TemporaryDirectory directory;
  generate_wrappers(directory.path(), "c");
  check_fragments(directory.path(), "c", "context.h");
}

TEST_CASE("the manual's links lead to files") {
  for (const auto& page : pages()) {
    const std::string text = read_file(page);
    for (auto at = text.find("]("); at != std::string::npos; at = text.find("](", at + 1)) {
      const std::string link = text.substr(at + 2, text.find_first_of(")#", at) - at - 2);
      const bool is_lambda = link.find(' ') != std::string::npos;
      INFO(page << ": " << link);
      CHECK((is_lambda || std::filesystem::exists(page.parent_path() / link)));
    }
  }
}

TEST_CASE("each public header compiles alone") {
  std::vector<std::string> command{
      HOST_COMPILER, "-std=c++20", "-fsyntax-only", "-Wall",
      "-Wextra",     "-Wpedantic", "-Werror",       "-I" + source_path("src/include")};
  const TemporaryDirectory directory;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path("src/include"))) {
    if (!entry.is_regular_file()) continue;
    command.push_back(fmt::format("{}.cpp", command.size()));
    write_file(directory.path() / command.back(), fmt::format("#include \"{}\"\n", entry.path().string()));
  }
  succeeds(command, directory.path());
}

TEST_CASE("the demo checks its result") {
  CHECK_THAT(succeeds({build_path("examples/demo")}, "."),
             mentions("<- runs here") && mentions("right result"));
}

TEST_CASE("the magnet example writes its picture") {
  NEEDS_NVCC();
  const TemporaryDirectory directory;
  CHECK_THAT(succeeds({build_path("examples/magnet"), "32", "200"}, directory.path()),
             mentions("plain launches: ") && mentions("batch: ") && mentions("same bits"));
  CHECK(read_file(directory.path() / "magnet.ppm").size() ==
        std::string("P6\n32 32\n255\n").size() + 3 * 32 * 32);
}

TEST_CASE("the cuFFT example checks its result") { check_library_example("cufft"); }
TEST_CASE("the cuBLAS example checks its result") { check_library_example("cublas"); }
TEST_CASE("the cuRAND example checks its result") { check_library_example("curand"); }

TEST_CASE("the manual's figures are those of the benchmark's saved output") {
  const auto made = [](const std::string& script, std::vector<std::string> files) {
    files.insert(files.begin(),
                 {"awk", read_file(source_path("tools/bench/figures/" + script)), "docs/h100.tsv"});
    return succeeds(files, source_path(""));
  };
  INFO("run tools/dev figures docs/h100.tsv");
  CHECK(made("chart.awk", {}) == read_file(source_path("docs/chart.svg")));
  for (const auto& page : pages()) {
    INFO(page);
    CHECK(made("tables.awk", {"docs/cpu.tsv", page.string()}) == read_file(page));
  }
}
