// The kernels are compiled with the definitions that the host is, in each build system.
#include "adoption/consumer.hpp"

using namespace ptxbind::test;

namespace {

/// examples/project, with a program that prints what the macros expand to on the host and in a kernel.
class MacroPrinter : public Consumer {
 public:
  explicit MacroPrinter(const std::string& macros) : Consumer("examples/project", shared_install_as_plain()) {
    write("include/macros.h",
          "#define QUOTE(...) #__VA_ARGS__\n#define EXPAND(...) QUOTE(__VA_ARGS__)\n"
          "#define MACROS EXPAND(" +
              macros + ")\n");
    write("scale.cu", R"(
      #include "macros.h"
      __global__ void report(char* text) { memcpy(text, MACROS, sizeof MACROS); }
    )");
    write("main.cpp", R"(
      #include <cstdio>
      #include "macros.h"
      #include "scale.hpp"
      int main() {
        ptxbind::Buffer<char> text(1000);
        kernels::report(ptxbind::linear(1, 1), text);
        std::printf("%s\n%s\n", MACROS, text.to_host().data());
      }
    )");
  }

  void check_both_see(const std::string& program, const std::string& values) const {
    CHECK(run({path(program)}) == values + "\n" + values + "\n");
  }

 private:
  static const std::filesystem::path& shared_install_as_plain() {
    static const std::filesystem::path link = shared_install_as("for-definitions");
    return link;
  }
};

}  // namespace

TEST_CASE("CMake gives the kernels the host's definitions, from wherever they come") {
  NEEDS_PROGRAMS("nvcc", "cmake", "make");
  const MacroPrinter project(
      "NDEBUG IS_A IS_B IS_C IS_D IS_E IS_F IS_G IS_H IS_I IS_J IS_K GONE ONLY_CUDA TEXT");
  project.write("forced header.h", "#define IS_I 9\n");
  project.write("CMakeLists.txt", R"cmake(
    cmake_minimum_required(VERSION 3.20)
    project(scale LANGUAGES CXX)
    find_package(ptxbind REQUIRED)
    add_library(settings INTERFACE)
    target_compile_options(settings INTERFACE "SHELL:-D IS_A=1" $<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang>:-DIS_B=2>)
    add_executable(scale main.cpp)
    ptxbind_add_kernels(scale SOURCES scale.cu ARCH 75)
    add_definitions("-DIS_C -DIS_D=4")
    target_link_libraries(scale settings)
    target_include_directories(scale PRIVATE $<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/include>)
    target_compile_definitions(scale PRIVATE $<$<COMPILE_LANGUAGE:CXX,CUDA>:IS_E=5> IS_F=$<CONFIG> GONE
      $<$<COMPILE_LANGUAGE:CUDA>:ONLY_CUDA> [[TEXT="it's a, b"]])
    target_compile_options(scale PRIVATE -UGONE -Wp,-DIS_H=8 -include "${CMAKE_CURRENT_SOURCE_DIR}/forced header.h")
    set_property(TARGET scale PROPERTY COMPILE_FLAGS -DIS_J=10)
    string(APPEND CMAKE_CXX_FLAGS " -DIS_G=7")
  )cmake");
  const std::string rest = " 7 8 9 10 ";
  const std::string text = R"( GONE ONLY_CUDA "it's a, b")";

  SECTION("with several configurations") {
    project.run({"cmake", "-B", "build", "-G", "Ninja Multi-Config", "-DCMAKE_CXX_FLAGS_DEBUG=-DIS_K=11"});
    for (const char* configuration : {"Release", "Debug"})
      project.run({"cmake", "--build", "build", "--config", configuration});
    project.check_both_see("build/Release/scale", "1 1 2 1 4 5 Release" + rest + "IS_K" + text);
    project.check_both_see("build/Debug/scale", "NDEBUG 1 2 1 4 5 Debug" + rest + "11" + text);
  }
  SECTION("after a change of flags") {
    for (const std::string value : {"11", "12"}) {
      project.run({"cmake", "-B", "build", "-G", "Unix Makefiles", "-DCMAKE_BUILD_TYPE=Own",
                   "-DCMAKE_CXX_FLAGS_OWN=-DIS_K=" + value});
      project.run({"cmake", "--build", "build"});
      project.check_both_see("build/scale",
                             std::string("NDEBUG 1 2 1 4 5 Own").append(rest).append(value).append(text));
    }
  }
}

TEST_CASE("Meson gives the kernels the host's definitions") {
  NEEDS_PROGRAMS("nvcc");
  const MacroPrinter project("NDEBUG FACTOR IS_A");
  project.run({"meson", "setup", "build", "--buildtype=plain", "-Db_ndebug=if-release"},
              {"CXXFLAGS=-Wall -DIS_A=2"});
  project.run({"ninja", "-C", "build"});
  project.check_both_see("build/scale", "1 10 2");
}

TEST_CASE("Make gives the kernels the host's definitions, also when they change") {
  NEEDS_PROGRAMS("nvcc", "make");
  const MacroPrinter project("NDEBUG FACTOR IS_A");
  project.run({"make", "CXXFLAGS=-Wall -DNDEBUG"});
  project.check_both_see("scale", "1 10 IS_A");
  project.run({"make", "CPPFLAGS=-DIS_A=2"});
  project.check_both_see("scale", "NDEBUG 10 2");
}
