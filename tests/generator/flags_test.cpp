// The compiler's flags, and what counts toward staleness.
#include <csignal>

#include "inspect.hpp"
#include "project.hpp"

using namespace ptxbind::test;
using Words = std::vector<std::string>;

namespace {

constexpr const char* value_cu = "__global__ void k(int* x) { *x = VALUE; }\n";

std::string ptx_of(const Project& project, const std::string& file = "k.cpp") {
  return ptxbind::generator::read_tables(project.path(file)).at(0).bodies.at(0);
}

ptxbind::Outcome generate(const Project& project, Words words, const Words& environment = {}) {
  words.insert(words.begin(), {"k.cu", "--arch=80"});
  return project.generate(words, environment);
}

}  // namespace

TEST_CASE("a flag that cannot do what it does under nvcc is refused") {
  const Project project;
  project.write("k.cu", fill_cu);
  project.write("loop", "--options-file loop");
  const std::pair<Words, const char*> cases[] = {
      {{"-rdc=true"}, "separate compilation"},
      {{"-dlto"}, "separate compilation"},
      {{"-odir", "elsewhere"}, "-odir elsewhere: ptxbind decides"},
      {{"-MD"}, "--depfile"},
      {{"-x", "c++"}, "only -x cu"},
      {{"--default-stream", "per-thread"}, "give them a stream"},
      {{"-Xptxas", "-v,-dlcm=cg"}, "-dlcm=cg cannot reach the driver"},
      {{"-maxrregcount=many"}, "a number of registers"},
      {{"-maxrregcount"}, "needs a value"},
      {{"--arch=none"}, "needs --cubin"},
      {{"-DA=1,B=2"}, "a -D of its own"},
      {{"-Xcompiler", "@more"}, "would hide what the compiler reads"},
      {{"-optf", "loop"}, "nested more than"},
      {{"--", "other.cu"}, "not a flag"},
      {{"-Xcompiler=-O1;true"}, "the character ; to a shell"},
      {{"-Xptxas", "-v|true"}, "the character | to a shell"},
      {{"-U", "$(true)"}, "to a shell"},
      {{"--std", "17&"}, "to a shell"},
      {{"-ccbin", "`true`"}, "to a shell"}};
  for (const auto& [words, message] : cases) CHECK_THAT(fails(generate(project, words)), mentions(message));
  CHECK_THAT(fails(generate(project, {}, {"NVCC_APPEND_FLAGS=-maxrregcount=32"})),
             mentions("NVCC_APPEND_FLAGS: give flags for ptxas"));
  CHECK_FALSE(project.has("k.cpp"));
}

TEST_CASE("flags for ptxas are written into the PTX, or report what it says") {
  NEEDS_NVCC();
  const Project project;
  project.write("k.cu", R"cu(
    extern "C" __global__ void free_size(float* x) { asm("mul.f32 %0, %0, %0; add.s32 %1, %1, 1;" : "+f"(*x), "+r"(*(int*)(x + 1))); }
    extern "C" __global__ void __launch_bounds__(64) bounded() {})cu");
  CHECK_THAT(succeeds(generate(project, {"-maxrregcount", "40", "-Xptxas", "-v,--fmad=false"})),
             mentions("registers") && mentions("free_size"));
  const std::string ptx = ptx_of(project);
  CHECK(ptx.find(".maxnreg 40") < ptx.find("bounded("));
  CHECK(ptx.rfind(".maxnreg") == ptx.find(".maxnreg"));
  CHECK_THAT(ptx, mentions("mul.rn.f32") && mentions("add.s32"));

  succeeds(project.generate({"k.cu", "--arch=none", "--cubin=80", "-Xptxas=-dlcm=cg"}));
  CHECK(ptx_of(project).starts_with("\177ELF"));
}

TEST_CASE("definitions and paths mean what they do to nvcc") {
  NEEDS_NVCC();
  const Project project;
  project.write(
      "k.cu",
      "#include <value.h>\n#ifdef GONE\n#error\n#endif\n__global__ void k(int* x) { *x = VALUE + FIRST; }");
  project.write("system/value.h", "#error");
  project.write("forced/value.h", "#error");
  project.write("user/value.h", "#define VALUE 4000");
  project.write("user/first.h", "#error");
  project.write("forced/first.h", "#define FIRST 321");
  succeeds(generate(project, {"-UGONE", "--define-macro", "GONE", "-include", "forced/first.h",
                              "-isystem=system", "-Xcompiler", "-Wall,-Iuser", "--compiler", "nvcc"}));
  CHECK_THAT(ptx_of(project), mentions("4321"));
}

TEST_CASE("a changed options file makes the output stale") {
  NEEDS_NVCC();
  const Project project;
  project.write("k.cu", value_cu);
  project.write("my flags", "\xEF\xBB\xBF-D 'VALUE=(1000 + 1)'\r\n");
  succeeds(generate(project, {"-optf", "my flags", "--depfile=k.d"}));
  CHECK_THAT(project.read("k.d"), mentions("my\\ flags"));
  project.write("my flags", "-DVALUE=1002");
  fails(generate(project, {"-optf", "my flags", "--check"}));
  succeeds(generate(project, {"-optf", "my flags"}));
  CHECK_THAT(ptx_of(project), mentions("1002"));
}

TEST_CASE("a header that the compiler looked for makes the output stale when it comes or goes") {
  NEEDS_NVCC();
  const Project project;
  project.write("k.cu", std::string(R"(#include "deep/base.h"
    #define EXTRA <extra.h>
    #if __has_include("local.h")
    #define VALUE 1001
    #elif __has_include(EXTRA)
    #define VALUE 1002
    #else
    #define VALUE BASE
    #endif
  )") + value_cu);
  project.write("second/deep/base.h", "#define BASE 1003");
  project.write("first/other.h", "");
  const auto notices = [&](const char* why, const char* value) {
    CHECK_THAT(fails(generate(project, {"-Ifirst", "-Isecond", "--check"})), mentions(why));
    succeeds(generate(project, {"-Ifirst", "-Isecond", "--depfile=k.d"}));
    CHECK_THAT(ptx_of(project), mentions(value));
    succeeds(generate(project, {"-Ifirst", "-Isecond", "--check"}));
  };
  notices("is missing", "1003");
  CHECK_THAT(project.read("k.d"), mentions("/first \\\n"));
  project.write("first/deep/base.h", "#define BASE 1004");
  notices("first/deep/base.h is new", "1004");
  project.write("second/extra.h", "");
  notices("second/extra.h is new", "1002");
  project.write("local.h", "");
  notices("local.h is new", "1001");
  remove(project.path("local.h"));
  notices("local.h is gone", "1002");
}

TEST_CASE("the temporary directory's name stays text, and an interrupted run leaves nothing in it") {
  NEEDS_NVCC();
  const Project project;
  project.write("k.cu", fill_cu);
  const std::string mark = project.path("mark");
  create_directories(project.path("$(touch $MARK)"));
  succeeds(generate(project, {"-o", "out"},
                    {"MARK=" + mark, "TMPDIR=" + project.path("$(touch $MARK)").string()}));
  CHECK_FALSE(project.has("mark"));

  project.write("nvcc",
                "#!/bin/sh\n[ \"$1\" = -ptx ] && kill -TERM $PPID\nexec '" + nvcc_path() + "' \"$@\"\n");
  permissions(project.path("nvcc"), std::filesystem::perms::owner_all);
  create_directories(project.path("tmp"));
  const auto outcome = project.ptxbind({"generate", "k.cu", "-j1", "--nvcc=./nvcc"},
                                       {"TMPDIR=" + project.path("tmp").string()});
  CHECK(outcome.exit_code == 128 + SIGTERM);
  CHECK(is_empty(project.path("tmp")));
  CHECK_FALSE(project.has("k.cpp"));
}
