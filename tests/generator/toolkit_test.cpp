// Generating from .cu files.

#include <regex>
#include <set>

#include "inspect.hpp"
#include "project.hpp"

using namespace ptxbind::test;
namespace image = ptxbind::image;

namespace {

image::Table table_of(const Project& project, const std::string& file) {
  return ptxbind::generator::read_tables(project.path(file)).at(0);
}

std::vector<std::string> images_of(const image::Table& table) {
  std::vector<std::string> names;
  names.reserve(table.images.size());
  for (const image::Image& image : table.images)
    names.push_back(to_string(image) + ' ' + image::to_string(image.version));
  return names;
}

}  // namespace

TEST_CASE(
    "the default targets serve every GPU, at their oldest PTX versions, with equal bodies stored once") {
  NEEDS_NVCC();
  const Project project;
  project.write("fill.cu", fill_cu);
  CHECK_THAT(succeeds(project.generate({"fill.cu", "--min-driver", "12.0"})),
             mentions("and later, drivers from CUDA"));
  const image::Table table = table_of(project, "fill.hpp");
  for (const image::Image& image : table.images)
    CHECK(image.version == image::oldest_ptx_version(image.target));
  CHECK(table.images.size() >= 5);
  CHECK(table.bodies.size() <= 3);
}

TEST_CASE("an instruction that needs a later PTX version raises it, and --min-driver names it") {
  NEEDS_NVCC();
  const Project project;
  project.write("late.cu", R"(__global__ void k(int* x) { asm("bmsk.clamp.b32 %0, %0, 2;" : "+r"(*x)); })");
  succeeds(project.generate({"late.cu", "--arch", "75,89"}));
  CHECK(images_of(table_of(project, "late.cpp")) == std::vector<std::string>{"sm_75 7.6", "sm_89 7.8"});
  project.write("later.cu",
                R"(__global__ void k(int* x) { asm("st.mmio.relaxed.sys.u32 [%0], 2;" ::"l"(x)); })");
  const std::string error = fails(project.generate({"later.cu", "--arch", "75", "--min-driver", "12.0"}));
  CHECK_THAT(error, mentions("CUDA 12.2") && mentions("mmio"));
}

TEST_CASE("a file that needs a recent GPU keeps the default targets that it compiles for") {
  NEEDS_NVCC();
  const Project project;
  project.write("new.cu", "__global__ void k(unsigned* x) { *x = __reduce_add_sync(~0U, *x); }");
  CHECK_THAT(succeeds(project.generate({"new.cu"})), mentions("left out") && mentions("8.0 and later"));
  CHECK_THAT(fails(project.generate({"new.cu", "--arch", "75,80"})),
             mentions("for sm_75 (it does for sm_80)"));
}

TEST_CASE("output is the same from any directory, and paths and definitions stay text") {
  NEEDS_NVCC();
  const std::string compiler = GENERATE("nvcc", "nvrtc");
  const Project project;
  const std::string odd = "caf\u00e9 $(touch x) `y`, z";
  for (const std::string& root : {std::string("plain"), odd}) {
    project.write(root + "/lib/check.h",
                  "#include <assert.h>\n__device__ inline void check(int x) { assert(x); }\n");
    project.write(
        root + "/src/k.cu",
        "\xEF\xBB\xBF#include <check.h>\r\n"
        "namespace { __device__ int n; }\r\n"
        "namespace { template <class> struct S { int x; }; __device__ const char text[] = TEXT; }\r\n"
        "__global__ void k(S<int> s) { check(n); assert(text[s.x]); }\r\n");
  }
  const auto generate = [&](const std::string& root, const std::string& within) {
    succeeds(project.generate({root + "src/k.cu", "-I", root + "lib", "-o", root + "out", "--arch=80",
                               "-lineinfo", "-DTEXT=\"a, $(b) `c`\"", "--compiler", compiler},
                              {}, within));
  };
  generate("", "plain");
  generate(project.path(odd + '/'), "");
  CHECK(project.read("plain/out/k.cpp") == project.read(odd + "/out/k.cpp"));
  CHECK(project.read("plain/out/k.hpp") == project.read(odd + "/out/k.hpp"));
  CHECK_THAT(project.read("plain/out/k.hpp"), mentions("Variable<const char[12]> text"));
}

TEST_CASE("a rerun does nothing until a header, a flag or the toolkit changes") {
  NEEDS_NVCC();
  const Project project;
  project.write("nvcc", "#!/bin/sh\necho >> \"$(dirname \"$0\")/runs\"\nexec '" + nvcc_path() + "' \"$@\"\n");
  permissions(project.path("nvcc"), std::filesystem::perms::owner_all);
  project.write("my lib/real.h", "typedef float real;\n");
  project.write("k.cu", "#include \"real.h\"\n__global__ void k(real* x) {}\n");
  std::vector<std::string> command{"generate", "k.cu",      "--nvcc=./nvcc", "-I",
                                   "my lib",   "--arch=80", "--depfile=k.d"};
  const auto compiles = [&] {
    remove(project.path("runs"));
    succeeds(project.ptxbind(command));
    return project.has("runs");
  };
  CHECK(compiles());
  CHECK_THAT(project.read("k.d"), mentions("k.hpp k.cpp:") && mentions("my\\ lib/real.h"));
  const auto written = last_write_time(project.path("k.cpp"));
  CHECK_FALSE(compiles());

  project.write("nvcc", project.read("nvcc") + '\n');
  CHECK(compiles());
  CHECK(last_write_time(project.path("k.cpp")) == written);

  // The same size and modification time.
  const auto edited = last_write_time(project.path("my lib/real.h"));
  project.write("my lib/real.h", "typedef short real;\n");
  last_write_time(project.path("my lib/real.h"), edited);
  CHECK(compiles());
  CHECK_THAT(project.read("k.hpp"), mentions("Ptr<short>"));

  project.write("real.h", "typedef double real;\n");
  CHECK(compiles());
  CHECK_THAT(project.read("k.hpp"), mentions("Ptr<double>"));

  command.emplace_back("--use_fast_math");
  CHECK(compiles());
  remove(project.path("k.hpp"));
  CHECK(compiles());
  CHECK_FALSE(compiles());
}

TEST_CASE("--check follows headers in a moved checkout with no toolkit") {
  NEEDS_NVCC();
  const Project project;
  project.write("a/common/real.h", "typedef float real;\n");
  project.write("a/src/k.cu", "#include \"../common/real.h\"\n__global__ void k(real* x) {}\n");
  const std::string toolkit_headers = std::filesystem::canonical(nvcc_path()).parent_path() / "../include";
  succeeds(project.generate({"src/k.cu", "--arch", "80", "-I", toolkit_headers}, {}, "a"));
  CHECK_THAT(project.read("a/k.cpp"), !mentions("cuda_runtime.h"));
  rename(project.path("a"), project.path("b"));
  const std::vector<std::string> check{"generate", "--check", "b/src/k.cu", "-o",
                                       "b",        "--arch",  "80",         "-I/nowhere"};
  succeeds(project.ptxbind(check, no_toolkit));
  project.write("b/common/real.h", "typedef double real;\n");
  CHECK_THAT(fails(project.ptxbind(check, no_toolkit)), mentions("real.h has changed"));
}

TEST_CASE("a compile error names the file and line, and leaves every output as it was") {
  NEEDS_NVCC();
  const Project project;
  project.write("good.cu", fill_cu);
  project.write("my dir/bad.cu", "\n\n__global__ void k() { missing(); }\n");
  CHECK_THAT(fails(project.generate({"good.cu", "my dir/bad.cu", "--arch", "80", "-o", "out"})),
             mentions("my dir/bad.cu(3): error") && mentions("missing"));
  CHECK_FALSE(project.has("out"));
}

TEST_CASE("sources that give nothing to call each have their message") {
  NEEDS_NVCC();
  const Project project;
  project.write("template.cu", "template <class T> __global__ void k(T) {}");
  project.write("refused.cu", "__global__ void k(int& x) {}");
  CHECK_THAT(fails(project.generate({"template.cu", "--arch", "80"})),
             mentions("no kernel") && mentions("--instantiate"));
  CHECK_THAT(fails(project.generate({"refused.cu", "--arch", "80"})), mentions("`x` is a reference"));
  CHECK_THAT(fails(project.generate({"refused.cu", "--arch", "79"})), mentions("unknown target sm_79"));
  CHECK_THAT(fails(project.generate({"refused.cu", "template.cu", "--instantiate", "x<int>"})),
             mentions("no .cu input declares"));
}

TEST_CASE("a kernel whose parameters differ between targets, or that takes a lambda, is refused alone") {
  NEEDS_NVCC();
  const Project project;
  project.write("k.cu", std::string(fill_cu) + R"(
    struct Varies { char bytes[__CUDA_ARCH__ / 10]; };
    __global__ void varies(Varies) {}
    template <class F> __global__ void apply(F f) { f(); }
    void host(int x) { apply<<<1, 1>>>([x] __device__ { return x; }); })");
  CHECK_THAT(succeeds(project.generate({"k.cu", "--arch", "75,80", "--extended-lambda"})),
             mentions("(75 bytes), but .b8[80] in the code for sm_80") && mentions("is a lambda") &&
                 mentions("1 kernel for"));
}

TEST_CASE("what nvcc or ptxas would miscompile in packed structs is refused or written another way") {
  NEEDS_NVCC();
  const Project project;
  project.write("k.cu", R"(
    struct Base { char first; double second; };
    #pragma pack(2)
    struct Derived : Base { short third; };
    struct Flat { short first; long long second; };
    struct Holder { Derived* derived; };
    __device__ Derived variable;
    __global__ void by_value(Derived) {}
    __global__ void far_away(Holder*) {}
    __global__ void flat(long long* out, const Flat* in) { *out = in->second + 1; })");
  CHECK_THAT(succeeds(project.generate({"k.cu", "--arch=80"})),
             mentions("kernel by_value: parameter 1 uses Derived, in which packing meets inheritance") &&
                 mentions("refused the kernel far_away") && mentions("refused the variable variable") &&
                 mentions("1 kernel for"));
  CHECK_THAT(table_of(project, "k.cpp").bodies.at(0), !mentions(", 32, 32;"));
}

TEST_CASE("a kernel that reads a parameter with a misaligned load is refused") {
  const Project project;
  const auto kernel = [](const std::string& name, const std::string& offset) {
    return ".entry " + name + "(.param .u32 " + name + "_param_0, .param .align 4 .b8 " + name +
           "_param_1[16]) {\n.reg .b64 %x;\nld.param.u64 %x, [" + name + "_param_1+" + offset +
           "];\nret;\n}\n";
  };
  project.write("k.ptx", fill_ptx() + kernel("even", "4") + kernel("odd", "8"));
  CHECK_THAT(
      succeeds(project.generate({"k.ptx"})),
      mentions("kernel odd: the compiler reads parameter 2 with a misaligned load") && mentions("2 kernels"));
}

TEST_CASE("a constructor that calls the host gives no initial values, and spoils no other's") {
  NEEDS_NVCC();
  const Project project;
  project.write("k.cu", R"(
    int setting();
    struct Dropped { int dropped; __host__ __device__ Dropped() : dropped(setting()) {} };
    struct Refused { int refused = setting(); };
    struct Plain { int plain; __host__ __device__ Plain() : plain(5) {} };
    __global__ void k(Dropped*, Refused*, Plain*) {})");
  succeeds(project.generate({"k.cu", "--arch=80", "-w", "-G"}));
  CHECK_THAT(project.read("k.hpp"), mentions("dropped = ptxbind::detail::must_be_given") &&
                                        mentions("refused = ptxbind::detail::must_be_given") &&
                                        mentions("plain = 5;"));
}

TEST_CASE("a header shows each kernel as the source declares it") {
  NEEDS_NVCC();
  const Project project;
  project.write("k.cu", R"(
    template <class Real, int Width = (2 > 1)>  // a comment
    __global__ void __launch_bounds__(32) scale(Real* __restrict__ data,
                                                size_t count) {}
    template __global__ void scale<float>(float*, size_t);
    typedef int Index;
    __global__ void pick(Index at) {}
    __global__ void pick(float weight) {})");
  succeeds(project.generate({"k.cu", "--arch=80", "--compiler", GENERATE("nvcc", "nvrtc")}));
  CHECK_THAT(
      project.read("k.hpp"),
      mentions("/// template <class Real, int Width = (2 > 1)> __global__ void scale(Real* __restrict__ "
               "data, size_t count)\n") &&
          mentions("template <class Real, int Width = 1>\n") &&
          mentions("/// __global__ void pick(Index at)\nvoid pick(") &&
          mentions("/// __global__ void pick(float weight)\nvoid pick("));
}

TEST_CASE("a target's oldest version does not hold back a later target") {
  NEEDS_NVCC();
  const Project project;
  project.write("fill.cu", fill_cu);
  succeeds(project.generate({"fill.cu", "--arch", "87,88,89,110,120"}));
  for (const image::Image& image : table_of(project, "fill.cpp").images)
    CHECK(image.version == image::oldest_ptx_version(image.target));
}

TEST_CASE("--min-driver lowers the version of imported PTX as far as its instructions allow") {
  NEEDS_NVCC();
  const Project project;
  project.write("new.ptx", "// not .version 1.0\n" + fill_ptx("sm_70", "9.9"));
  project.write("late.ptx",
                fill_ptx("sm_90", "9.9") + ".entry k() { .reg .pred %p; elect.sync _|%p, -1; ret; }");
  succeeds(project.generate({"new.ptx", "--min-driver", "11.8"}));
  CHECK(table_of(project, "new.cpp").images.at(0).version < ptxbind::ir::Version{7, 0});
  CHECK_THAT(fails(project.generate({"late.ptx", "--min-driver", "11.8"})), mentions("elect"));
  CHECK_THAT(succeeds(project.generate({"late.ptx", "--min-driver", "12.0"})), mentions("from CUDA 12.0"));
}

TEST_CASE("CUDA is taken from files with other extensions, and never overwritten") {
  NEEDS_NVCC();
  const Project project;
  for (const char* name : {"a.cpp", "b.cc", "c.cuh", "d.inc"}) project.write(name, fill_cu);
  CHECK_THAT(fails(project.generate({"a.cpp"})), mentions("its output would have the same name"));
  CHECK_THAT(fails(project.generate({"d.inc"})), mentions("-x cu"));
  CHECK_THAT(succeeds(project.generate({"a.cpp", "b.cc", "c.cuh", "--arch=80", "-o", "out"})),
             mentions("3 kernels"));
  succeeds(project.generate({"-x", "cu", "d.inc", "--arch=80"}));
  CHECK_THAT(fails(project.generate({"d.cpp", "-o", "out"})), mentions("own output"));
}

TEST_CASE("errors that lie only in host code are called so, with a way out") {
  NEEDS_NVCC();
  const Project project;
  const std::string include = "#include <window/toolkit.h>\n";
  const std::string host = "Window window;\nint main() {\n  open_window();\n}\n";
  const auto generate = [&](const std::string& text) {
    project.write("k.cu", text);
    return project.generate({"k.cu", "--arch=80"});
  };
  CHECK_THAT(fails(generate(include + fill_cu + host)),
             mentions("Every error lies in host code") && mentions("k.cu, lines 4 to 6") &&
                 mentions("#include of window/toolkit.h") && mentions("#ifndef PTXBIND_GENERATING"));
  succeeds(generate("#ifndef PTXBIND_GENERATING\n" + include + host + "#endif\n" + fill_cu));
  CHECK_THAT(fails(generate(include + "__global__ void k(Pixel*) {}\n" + host)), !mentions("host code"));
  CHECK_THAT(fails(generate("struct S { Pixel p; };\n__global__ void k(S*) {}\n")), !mentions("host code"));
}

TEST_CASE("a host header's members are checked for their types and bits") {
  NEEDS_NVCC();
  const Project project;
  project.write("types.h", R"(
    #pragma once
    struct Real { float x; };
    struct Whole { int x; };
    struct Both { Real real; Whole whole; INNER inner; unsigned low : LOW; unsigned high : 9; };)");
  project.write("k.cu", "#include \"types.h\"\n__global__ void k(Both) {}");
  succeeds(project.generate({"k.cu", "--arch=80", "--host-include=types.h", "-DINNER=Real", "-DLOW=3"}));
  const auto compile = [&](const std::string& inner, const std::string& low) {
    return ptxbind::run({HOST_COMPILER, "-std=c++20", "-fsyntax-only", "-I" + source_path("src/include"),
                         "-DINNER=" + inner, "-DLOW=" + low, "k.cpp"},
                        {}, project.path());
  };
  succeeds(compile("Real", "3"));
  CHECK_THAT(fails(compile("Whole", "3")), mentions("Both::inner differs"));
#ifndef __clang__  // It cannot see a bit-field's bits while it compiles.
  CHECK_THAT(fails(compile("Real", "4")), mentions("Both::high differs"));
#endif
}

TEST_CASE("--cubin adds machine code, and each target goes to the first toolkit that has it") {
  NEEDS_NVCC();
  const Project project;
  project.write("narrow",
                "#!/bin/sh\n[ \"$1\" = --list-gpu-arch ] && exec echo compute_80\n"
                "case \"$*\" in *_75*) exit 1;; esac\nexec '" +
                    nvcc_path() + "' \"$@\"\n");
  permissions(project.path("narrow"), std::filesystem::perms::owner_all);
  project.write("fill.cu", fill_cu);
  succeeds(project.ptxbind(
      {"generate", "fill.cu", "--nvcc=./narrow", "--nvcc", nvcc_path(), "--arch=75", "--cubin=80"}));
  const image::Table table = table_of(project, "fill.cpp");
  REQUIRE(table.images.size() == 2);
  CHECK(to_string(table.images[0]) == "sm_75");
  CHECK(code_of(table, table.images[1]).starts_with("\177ELF"));
  CHECK_THAT(succeeds(project.ptxbind({"inspect", "fill.cpp", "--sm", "86"})),
             mentions("chosen   sm_80 cubin"));
}

TEST_CASE("NVRTC describes the hard layouts as nvcc does") {
  NEEDS_NVCC();
  const Project project;
  const auto types_from = [&](const std::string& compiler) {
    succeeds(project.generate({source_path("tests/generator/cases/layouts.cu"), "--arch=80",
                               "-DPORTABLE_ONLY", "--compiler", compiler}));
    const std::string header = project.read("layouts.hpp");
    return header.substr(0, header.find("#pragma GCC visibility"));
  };
  CHECK(types_from("nvrtc") == types_from("nvcc"));
}

TEST_CASE("only a mirror whose constructors may read a list otherwise refuses one") {
  NEEDS_NVCC();
  const Project project;
  succeeds(project.generate(
      {source_path("tests/generator/cases/lists.cu"), "--arch=80", "--compiler", GENERATE("nvcc", "nvrtc")}));
  const std::string header = project.read("lists.hpp");
  std::set<std::string> refusing;
  const std::regex guard(R"(NameEachMember<\S*::(\S+)> )");
  for (std::sregex_iterator match(header.begin(), header.end(), guard), end; match != end; ++match)
    refusing.insert((*match)[1]);
  CHECK(refusing == std::set<std::string>{"Clamped", "Converted", "FillsRest", "Overloaded", "Repeated",
                                          "Swapped", "TwoRivals", "TemplateRival", "ByReference", "Sphere",
                                          "Diagonal", "Transposed", "Light", "Lamp"});
}

TEST_CASE("more constructors that need the host take no more compilations") {
  NEEDS_NVCC();
  const auto compilations = [](int count) {
    const Project project;
    project.write("nvcc",
                  "#!/bin/sh\necho >> \"$(dirname \"$0\")/runs\"\nexec '" + nvcc_path() + "' \"$@\"\n");
    permissions(project.path("nvcc"), std::filesystem::perms::owner_all);
    std::string source = "int on_host(int);\n";
    for (int i = 0; i < count; ++i) {
      source += "namespace n" + std::to_string(i) + R"cu( {
        struct Only { Only(int a) : x(a) {} int x; };
        struct Calls { __host__ __device__ Calls(int a) : x(on_host(a)) {} int x; };
        __global__ void k(Only*, Calls*) {} })cu";
    }
    project.write("k.cu", source);
    succeeds(project.ptxbind({"generate", "k.cu", "--nvcc=./nvcc", "--arch=80"}));
    return project.read("runs").size();
  };
  CHECK(compilations(4) == compilations(1));
}

TEST_CASE("the shared hard cases get wrappers") {
  NEEDS_NVCC();
  NEEDS_SHARED();
  const Project project;
  const std::string output =
      succeeds(project.generate({shared_path("cases/signatures.cu"), shared_path("cases/types.cu"),
                                 shared_path("reference/elembinop.cu"), "--arch=80,90"}));
  CHECK_THAT(output, mentions("kernel k: ") && mentions("kernel refk: ") && mentions("109 kernels"));
  CHECK(table_of(project, "signatures.cpp").kernels.size() == 20);
  succeeds(
      ptxbind::run({HOST_COMPILER, "-std=c++20", "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror",
                    "-I" + source_path("src/include"), "signatures.cpp", "types.cpp", "elembinop.cpp"},
                   {}, project.path()));
}
