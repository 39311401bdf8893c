// `ptxbind generate --lang c`, and what a C compiler makes of its output.
#include "generator/project.hpp"

using namespace ptxbind::test;

namespace {

ptxbind::Outcome compile(const Project& project, std::vector<std::string> words) {
  words.insert(words.begin(),
               {C_COMPILER, "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I", source_path("src/include")});
  return ptxbind::run(words, {}, project.path());
}

}  // namespace

TEST_CASE("awkward layouts and names are valid C99 and C11") {
  NEEDS_NVCC();
  const Project project;
  const std::string cases = source_path("tests/generator/cases/");
  succeeds(project.generate({"--lang=c", "--arch=75", "--std=17", "-w", cases + "layouts.cu",
                             cases + "calls.cu", cases + "defaults.cu"}));
  // The headers check each size and offset against the device's.
  CHECK_THAT(project.read("layouts.h"), mentions("offsetof(kernels_Wire, target) == 14"));
  for (const char* standard : {"-std=c99", "-std=c11"})
    succeeds(compile(project, {standard, "-c", "layouts.c", "calls.c", "defaults.c"}));
}

TEST_CASE("C output is checked and inspected like C++ output") {
  const Project project;
  project.write("fill.ptx", fill_ptx());
  succeeds(project.generate({"--lang=c", "--namespace=my::gpu", "fill.ptx"}));
  CHECK_THAT(project.read("fill.h"), mentions("my_gpu_fill(ptxbind_launch launch"));
  CHECK_FALSE(project.has("fill.hpp"));
  succeeds(project.generate({"--lang=c", "--namespace=my::gpu", "--check", "fill.ptx"}));
  fails(project.generate({"--lang=c", "--check", "fill.ptx"}));
  CHECK_THAT(succeeds(project.ptxbind({"inspect", "fill.h"})), mentions("sm_75"));
}

TEST_CASE("two C wrappers of one name do not link, even from an archive") {
  const Project project;
  project.write("a.ptx", fill_ptx());
  project.write("b.ptx", fill_ptx());
  project.write("main.c", "#include \"a.h\"\n#include \"b.h\"\nint main(void) { return 0; }\n");
  succeeds(project.generate({"--lang=c", "a.ptx", "b.ptx"}));
  succeeds(compile(project, {"-c", "a.c", "b.c"}));
  succeeds(ptxbind::run({"ar", "rc", "both.a", "a.o", "b.o"}, {}, project.path()));
  CHECK_THAT(fails(compile(project, {"main.c", "both.a"})), mentions("kernels_fill"));
}

TEST_CASE("C wrappers take the user's own types, and check them") {
  NEEDS_NVCC();
  const Project project;
  project.write("types.h", R"(
    #pragma once
    enum Edge { open_edge = -1, periodic };
    struct Tagged { enum Edge edge; REAL weight; int last; };
    typedef struct { short first; } Named;
  )");
  project.write("k.cu", R"(
    #include "types.h"
    struct Outer { Tagged inner; };
    __global__ void k(int* out, Tagged a, Named b, Outer c) { *out = a.edge + b.first + c.inner.last; }
  )");
  succeeds(project.generate({"--lang=c", "--arch=75", "-DREAL=float", "--host-include=types.h", "k.cu"}));
  CHECK_THAT(project.read("k.h"), mentions("struct Tagged const* a") && mentions(" Named const* b") &&
                                      mentions("  struct Tagged inner;"));
  succeeds(compile(project, {"-std=c99", "-DREAL=float", "-c", "k.c"}));
  CHECK_THAT(fails(compile(project, {"-DREAL=short", "-c", "k.c"})), mentions("layout_differs_from_device"));
  CHECK_THAT(fails(compile(project, {"-DREAL=int", "-c", "k.c"})), mentions("layout_differs_from_device"));
}
