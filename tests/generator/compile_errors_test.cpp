// Calls that must not compile, each beside one that must.
#include "project.hpp"

using namespace ptxbind::test;

namespace {

ptxbind::Outcome compile(const std::string& header, const std::string& body,
                         const std::string& flag = "-Wpedantic") {
  const Project project;
  project.write("call.cpp", "#include \"" + header + R"("
void call(const ptxbind::Launch& launch, ptxbind::Buffer<int>& ints, const ptxbind::Buffer<int>& constant,
          ptxbind::Buffer<float>& floats, int* host) {
  (void)launch, (void)ints, (void)constant, (void)floats, (void)host;
)" + body + "\n}\n");
  return ptxbind::run({HOST_COMPILER, "-std=c++20", "-S", "-o", "/dev/null", "-Wall", "-Wextra", "-Werror",
                       flag, "-I" + source_path("src/include"), "-I" + source_path("tests/generator/cases"),
                       "-I" + build_path("tests/generator"), project.path("call.cpp")});
}

}  // namespace

TEST_CASE("a call that would pass wrong bytes does not compile") {
  succeeds(compile("calls.hpp", "kernels::concept_(launch, ints, 1, 2, 3, 4, 5);"));
  const std::pair<const char*, const char*> calls[] = {{"wrong element type", "floats, 1, 2, 3, 4, 5"},
                                                       {"float for an integer", "ints, 1.5, 2, 3, 4, 5"},
                                                       {"wrong count", "ints, 1, 2, 3, 4"},
                                                       {"host pointer", "host, 1, 2, 3, 4, 5"},
                                                       {"dropped const", "constant, 1, 2, 3, 4, 5"}};
  for (const auto& [mistake, arguments] : calls) {
    INFO(mistake);
    CHECK_THAT(fails(compile("calls.hpp", std::string("kernels::concept_(launch, ") + arguments + ");")),
               mentions("concept_"));
  }
}

TEST_CASE("a call that fits the overloads of two headers does not pick the wrong one") {
  const std::string two = "void set(ptxbind::Int<int>); void set(ptxbind::Number<float>); ";
  CHECK_THAT(ptxbind::read_file(build_path("tests/generator/calls.hpp")), mentions("ptxbind::Number<float>"));
  succeeds(compile("calls.hpp", two + "set(1.5F);"));
  CHECK_THAT(fails(compile("calls.hpp", two + "set(1);")), mentions("ambiguous"));
}

TEST_CASE("a pointer member takes no host pointer") {
  CHECK_THAT(fails(compile("calls.hpp", "float x; kernels::Mesh mesh{}; mesh.weights = &x;")),
             mentions("DevicePointer"));
}

TEST_CASE("a member whose initial value is not known must be given") {
  succeeds(
      compile("defaults.hpp",
              "kernels::Around all{{.first = 1, .rest = {2, 3}}, 4}; kernels::Span span{.from = 1, .to = 2}; "
              "(void)all, (void)span;"));
  for (const char* body :
       {"kernels::Unknowable x{.first = 1};", "kernels::Around x;", "kernels::Span x{.from = 5};"}) {
    INFO(body);
    CHECK_THAT(
        fails(compile("defaults.hpp", std::string(body) + "(void)x;", "-Wno-missing-field-initializers")),
        mentions("Give every member a value"));
  }
}

TEST_CASE("a constructor's arguments do not pass for the members") {
  for (const char* value : {"Size{1, 2}", "Picture{{1, 2}, 3}", "Bits{1}", "Frame{{1, 2}}"}) {
    INFO(value);
    CHECK_THAT(fails(compile("defaults.hpp", std::string("(void)kernels::") + value + ';')),
               mentions("Name each member"));
  }
  CHECK_THAT(fails(compile("defaults.hpp", "(void)kernels::Size{{}, 2};")), mentions("NameEachMember"));
}

TEST_CASE("a missing instance is a compile error that says what to do") {
  CHECK_THAT(fails(compile("calls.hpp", "kernels::fluid::advect<float, 9>(launch, floats, 1.0F);")),
             mentions("--instantiate"));
}

TEST_CASE("a refused kernel's wrapper gives the reason") {
  CHECK_THAT(fails(compile("layouts.hpp", "kernels::refers(launch, floats);")), mentions("is a reference"));
  CHECK_THAT(fails(compile("calls.hpp", "kernels::pick(launch, nullptr, 1, 2);")),
             mentions("is a reference"));
}

TEST_CASE("a host header that disagrees with the device does not compile") {
  CHECK_THAT(fails(compile("particles.hpp", "", "-DHOST_DISAGREES")), mentions("Particle::position differs"));
}
