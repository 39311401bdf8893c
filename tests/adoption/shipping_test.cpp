// What a program needs on the machine that builds it, and on the one that runs it.
#include <sstream>

#include "adoption/consumer.hpp"

using namespace ptxbind::test;
namespace fs = std::filesystem;

namespace {

constexpr const char* madd2_main = R"(
  #include <cstdio>
  #include "madd2.hpp"
  int main() {
    ptxbind::Buffer<float> out(1), x{2}, y{3};
    kernels::madd2(ptxbind::linear(1), out, x, 10, y, 1, 1);
    std::printf("%g\n", out.to_host()[0]);
  }
)";

/// A program over the checked-in madd2 wrapper, from one compiler command.
void build_madd2(const Consumer& consumer, const std::string& package) {
  consumer.write("main.cpp", madd2_main);
  consumer.write("Makefile",
                 "madd2: ; $(CXX) -std=c++20 main.cpp madd2.cpp -o $@ $(shell pkg-config --cflags --libs " +
                     package + ")\n");
  consumer.run({"make"});
}

Words libraries_beyond_glibc(const Consumer& consumer, const std::string& program) {
  Words libraries;
  std::istringstream words(consumer.run({"objdump", "-p", program}));
  for (std::string word; words >> word;) {
    if (word != "NEEDED" || !(words >> word)) continue;
    const std::string name = word.substr(0, word.find_first_of(".-"));
    if (name != "libc" && name != "libm" && name != "libdl" && name != "libpthread" && name != "ld")
      libraries.push_back(word);
  }
  return libraries;
}

}  // namespace

TEST_CASE("checked-in wrappers build and run with no toolkit") {
  NEEDS_PROGRAMS("make");
  const Consumer consumer("ptx/generated", shared_install());
  build_madd2(consumer, "ptxbind");
  CHECK(consumer.run({"./madd2"}) == "23\n");
  const std::string headers = consumer.run(
      {"sh", "-c", "$CXX -std=c++20 -M -I\"$0\" main.cpp madd2.cpp", shared_install() / "include"});
  CHECK_THAT(headers, mentions("ptxbind/generated.hpp") && !mentions("/cuda") && !mentions("/fmt/"));
  CHECK_THAT(consumer.run({shared_install() / "bin/ptxbind", "inspect", "madd2"},
                          {"PATH=/nowhere", "CUDA_HOME=/nowhere"}),
             mentions("madd2("));
}

TEST_CASE("an install does not overwrite the libraries that 0.1.0's programs load") {
  NEEDS_PROGRAMS("make");
  for (const auto& entry : fs::directory_iterator(shared_install() / "lib"))
    CHECK_THAT(entry.path().filename().string(), !mentions(".so.0"));
}

TEST_CASE("a program linked to the static library is one file") {
  NEEDS_PROGRAMS("make", "objdump");
  const Consumer consumer("ptx/generated", shared_install());
  build_madd2(consumer, "ptxbind-static");
  CHECK(libraries_beyond_glibc(consumer, "madd2").empty());
  const std::string simulator = library_path(shared_install() / "lib");
  CHECK(consumer.run({"./madd2"}, {simulator}) == "23\n");
  CHECK_THAT(consumer.attempt({"./madd2"}, {simulator, "PTXBIND_TARGET=sm_50"}).output, mentions("sm_50"));
}

TEST_CASE("a library built with -Denvironment=false ignores PTXBIND_*") {
  NEEDS_PROGRAMS("make", "objdump");
  const fs::path prefix = install_release({"-Ddefault_library=static", "-Denvironment=false"});
  const Consumer consumer("ptx/generated", prefix);
  build_madd2(consumer, "ptxbind");
  CHECK(libraries_beyond_glibc(consumer, "madd2").empty());

  // It can reach the simulator only under the driver's own name.
  if (!on_real_gpu()) fs::create_symlink(prefix / "lib/libptxbind-sim.so", consumer.path("libcuda.so.1"));
  CHECK(consumer.run({"./madd2"}, {library_path(consumer.path()), "PTXBIND_DRIVER=/nowhere",
                                   "PTXBIND_TARGET=sm_50", "PTXBIND_PROFILE=1"}) == "23\n");
}
