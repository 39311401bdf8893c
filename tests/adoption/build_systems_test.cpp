// examples/project, built in each way that docs/building.md describes.
#include "adoption/consumer.hpp"

using namespace ptxbind::test;

namespace {

constexpr const char* project = "examples/project";

// GNU ld does not escape blanks in its depfile, so a newer CMake always relinks a program under such a path.
constexpr const char* no_linker_depfile = "-DCMAKE_LINK_DEPENDS_USE_LINKER=OFF";

/// The numbers show that the kernel saw the program's definition and header, and then the header's change.
void check_builds(const Consumer& consumer, const Words& build, const std::string& program) {
  consumer.run(build);
  CHECK(consumer.run({consumer.path(program)}) == "11\n21\n31\n");

  const auto built = last_write_time(consumer.path(program));
  consumer.run(build);
  CHECK((last_write_time(consumer.path(program)) == built));

  consumer.write("include/offset.h", "#define OFFSET 5.0F\n");
  consumer.run(build);
  CHECK(consumer.run({consumer.path(program)}) == "15\n25\n35\n");
}

}  // namespace

TEST_CASE("Meson finds a moved install") {
  NEEDS_PROGRAMS("nvcc");
  // pkgconf escapes each byte of an accent, which Meson then fails to decode.
  const Consumer consumer(project, shared_install_as("a link"));
  consumer.run({"meson", "setup", "build"});
  check_builds(consumer, {"ninja", "-C", "build"}, "build/scale");
}

TEST_CASE("Meson builds ptxbind as a subproject from a git URL") {
  NEEDS_PROGRAMS("nvcc");
  const Consumer consumer(project);
  consumer.write("subprojects/ptxbind.wrap", "[wrap-git]\nurl = " + git_url() + "\nrevision = main\n");
  consumer.run({"meson", "setup", "build", "--force-fallback-for=ptxbind", "-Ddebug=false"});
  check_builds(consumer, {"ninja", "-C", "build"}, "build/scale");
}

TEST_CASE("CMake finds a moved install") {
  NEEDS_PROGRAMS("nvcc", "cmake", "make");
  const Consumer consumer(project, shared_install());
  consumer.run({"cmake", "-B", "build", "-G", "Unix Makefiles", no_linker_depfile});
  check_builds(consumer, {"cmake", "--build", "build"}, "build/scale");
}

TEST_CASE("CMake fetches ptxbind from a git URL") {
  NEEDS_PROGRAMS("nvcc", "cmake");
  const Consumer consumer(project);
  consumer.run({"cmake", "-B", "build", "-G", "Ninja", no_linker_depfile, "-DPTXBIND_URL=" + git_url(),
                "-DPTXBIND_MESON_OPTIONS=-Dtoolkit=disabled;-Doptimization=0"});
  check_builds(consumer, {"cmake", "--build", "build"}, "build/scale");
}

TEST_CASE("CMake builds C wrappers into a library of a C project, with what its dependencies define") {
  NEEDS_PROGRAMS("nvcc", "cmake", "cc");
  const Consumer consumer("examples/languages", shared_install());
  consumer.write("axpy.cu",
                 "static_assert(sizeof GREETING == 12);\n" + ptxbind::read_file(consumer.path("axpy.cu")));
  consumer.write("CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.20)
    project(axpy LANGUAGES C)
    find_package(ptxbind REQUIRED)
    add_library(settings INTERFACE)
    target_compile_definitions(settings INTERFACE GREETING="hello there")
    add_library(gpu STATIC)
    target_link_libraries(gpu settings)
    ptxbind_add_kernels(gpu SOURCES axpy.cu STATIC LANGUAGE c ARCH 75 OPTIONS --compress)
    add_executable(axpy main.c)
    target_link_libraries(axpy gpu)
  )");
  consumer.run({"cmake", "-B", "build", "-G", "Ninja"});
  consumer.run({"cmake", "--build", "build"});
  CHECK(consumer.run({consumer.path("build/axpy")}, {library_path(shared_install() / "lib")}) ==
        "20 40 60\n");
}

TEST_CASE("CMake honours version ranges and components") {
  NEEDS_PROGRAMS("cmake");
  const Consumer consumer(project, shared_install());
  consumer.write("CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.20)
    project(asking LANGUAGES NONE)
    function(expect wanted)
      find_package(ptxbind ${ARGN} QUIET)
      if(NOT ptxbind_FOUND EQUAL wanted)
        message(SEND_ERROR "'${ARGN}' gives '${ptxbind_FOUND}'")
      endif()
    endfunction()
    find_package(ptxbind REQUIRED)
    set(this ${ptxbind_VERSION})
    expect(1 ${this} EXACT)
    expect(0 99)
    expect(1 0.0.1...${this})
    expect(1 ${this}...<99)
    expect(0 0.0.1...<${this})
    expect(0 0.0.1...0.0.2)
    expect(1 COMPONENTS ptxbind static kernels command)
    expect(1 OPTIONAL_COMPONENTS colour)
    expect(0 COMPONENTS kernels colour)
  )");
  consumer.run({"cmake", "-B", "build", "-G", "Ninja"});
}

TEST_CASE("Make finds a moved install through pkg-config") {
  NEEDS_PROGRAMS("nvcc", "make");
  const Consumer consumer(project, shared_install());
  check_builds(consumer, {"make"}, "scale");

  consumer.write("scale.cu", "__global__ void scale(float* x, int) { x[threadIdx.x % 3] = 7; }\n");
  remove(consumer.path("include/offset.h"));
  consumer.run({"make"});
  CHECK(consumer.run({consumer.path("scale")}) == "7\n7\n7\n");
}

TEST_CASE("CMake and pkg-config find the bundled kernels") {
  NEEDS_PROGRAMS("cmake", "make");
  const Consumer consumer(project, shared_install());
  consumer.write("main.cpp", R"(
    #include <cstdio>
    #include <ptxbind/kernels.hpp>
    int main() {
      ptxbind::Buffer<float> out(1), x{2}, y{3};
      ptxbind::bundled::madd2(out, 10, x, 1, y);
      std::printf("%g\n", out.to_host()[0]);
    }
  )");
  consumer.write("CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.20)
    project(sum LANGUAGES CXX)
    find_package(ptxbind REQUIRED)
    add_executable(sum main.cpp)
    target_link_libraries(sum ptxbind::kernels)
  )");
  consumer.write(
      "Makefile",
      "sum: ; $(CXX) -std=c++20 main.cpp -o $@ $(shell pkg-config --cflags --libs ptxbind-kernels)\n");
  consumer.run({"cmake", "-B", "build", "-G", "Ninja"});
  consumer.run({"cmake", "--build", "build"});
  consumer.run({"make"});
  CHECK(consumer.run({"build/sum"}) == "23\n");
  CHECK(consumer.run({"./sum"}) == "23\n");
}
